find_path(KEEL_PROTOZERO_INCLUDE_DIR protozero/varint.hpp)
if(NOT KEEL_PROTOZERO_INCLUDE_DIR)
  message(STATUS "Skipping export-perfetto: no protozero headers")
  return()
endif()

keel_builtin_plugin(export-perfetto EXPORTER perfetto.cpp)
target_include_directories(export-perfetto SYSTEM PRIVATE ${KEEL_PROTOZERO_INCLUDE_DIR})
