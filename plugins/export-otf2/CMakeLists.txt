find_package(PkgConfig REQUIRED)
pkg_check_modules(KEEL_OTF2 IMPORTED_TARGET otf2>=3.0)
if(NOT KEEL_OTF2_FOUND)
  message(STATUS "Skipping export-otf2: it needs the OTF2 library, 3.0 or newer")
  return()
endif()

keel_builtin_plugin(export-otf2 EXPORTER otf2.cpp archive.cpp)
target_include_directories(export-otf2 SYSTEM PRIVATE ${KEEL_PROTOZERO_INCLUDE_DIR})
target_include_directories(export-otf2 PRIVATE ..)  # for the layout of mpi-tracer's events
target_link_libraries(export-otf2 PRIVATE PkgConfig::KEEL_OTF2)
