keel_builtin_plugin(markers plugin.cpp launch.cpp)
keel_builtin_shim(keel-markers shim.c EXPORTS ${CMAKE_CURRENT_SOURCE_DIR}/shim.map)
add_dependencies(markers keel-markers)

# Stand-ins for the roctx libraries, under each name that a program may ask for.
foreach(file libroctx64.so libroctx64.so.4 librocprofiler-sdk-roctx.so
             librocprofiler-sdk-roctx.so.0 librocprofiler-sdk-roctx.so.1)
  set(target stand-in-${file})
  add_library(${target} SHARED stand_in.c)
  target_link_libraries(${target} PRIVATE Keel::sdk keel-markers)
  target_link_options(${target} PRIVATE LINKER:--no-as-needed
                      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in.map)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel/roctx
                        INSTALL_RPATH $ORIGIN/../shims BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} LIBRARY DESTINATION lib/keel/roctx)
  add_dependencies(markers ${target})
endforeach()
