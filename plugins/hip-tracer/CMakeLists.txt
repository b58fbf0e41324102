if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  message(STATUS "Skipping hip-tracer: its wrappers are written for x86-64")
  return()
endif()
keel_builtin_plugin(hip-tracer plugin.cpp function.cpp library.cpp)

# The symbol versions of HIP's library; wrappers.S says why the shim has them too.
set(versions 4.2 4.3 4.4 4.5 5.0 5.1 5.2 5.3 5.5 5.6 6.0 6.1 6.2 6.4 6.5 7.1 7.2)
set(nodes "")
foreach(version IN LISTS versions)
  string(APPEND nodes "hip_${version} { };\n")
endforeach()
configure_file(shim.map.in shim.map @ONLY)
list(JOIN versions "," versions)

keel_builtin_shim(keel-hip shim.c wrappers.S EXPORTS ${CMAKE_CURRENT_BINARY_DIR}/shim.map)
set_source_files_properties(wrappers.S PROPERTIES LANGUAGE C COMPILE_OPTIONS -xassembler-with-cpp
                            COMPILE_DEFINITIONS HIP_VERSIONS=${versions})
add_dependencies(hip-tracer keel-hip)
