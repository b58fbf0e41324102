if(NOT TARGET Rocm::hsa_headers)
  message(STATUS "hsa-tracer is left out: it needs the HSA runtime's headers")
  return()
endif()

# The names of enum values come from the headers, and the compiler supplies the values.
set(enumerators "")
foreach(header hsa.h hsa_ext_amd.h hsa_ext_image.h hsa_ext_finalize.h)
  set(path ${KEEL_HSA_INCLUDE_DIR}/hsa/${header})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(STRINGS ${path} lines REGEX "^ *HSA_[A-Z0-9_]+ *= *([0-9(]|$)")
  foreach(line IN LISTS lines)
    if(line MATCHES "^ *(HSA_[A-Z0-9_]+) *=")
      string(APPEND enumerators " X(${CMAKE_MATCH_1})")
    endif()
  endforeach()
endforeach()
file(CONFIGURE OUTPUT hsa_enumerators.hpp CONTENT "#define KEEL_HSA_ENUMERATORS(X)@enumerators@\n"
     @ONLY)

keel_builtin_plugin(hsa-tracer api.cpp api_schema.cpp copies.cpp copy_queues.cpp copy_watcher.cpp
                    dispatches.cpp memory.cpp plugin.cpp scratch.cpp)
target_include_directories(hsa-tracer PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(hsa-tracer PRIVATE Rocm::hsa_headers Threads::Threads)
