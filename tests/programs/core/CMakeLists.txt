# Finds keel_attach at run time, so it records only where Keel is preloaded.
add_executable(recorder recorder.cpp)
target_link_libraries(recorder PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(recorder PRIVATE -O1)

foreach(variant fine newer-major failing no-entry bad-schema misnamed lonely ping pong giver taker
                farewell library)
  keel_add_plugin(${variant} misfit.c)
  string(REPLACE "-" "_" macro ${variant})
  target_compile_definitions(${variant} PRIVATE NAME="${variant}" IS_${macro})
  set_target_properties(${variant} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
endforeach()

foreach(name late-starter early-starter)
  add_executable(${name} late_starter.c)
  target_link_libraries(${name} PRIVATE Keel::sdk ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE LINKER:--enable-new-dtags,-rpath,${KEEL_TEST_BIN_DIR}/plugins)
endforeach()
target_compile_definitions(early-starter PRIVATE HAS_MARKERS)

add_executable(reenter reenter.c)
target_link_libraries(reenter PRIVATE Keel::sdk ${CMAKE_DL_LIBS})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
keel_add_plugin(careless careless.c)
keel_add_plugin(file-user careless.c)
keel_add_shim(careless-shim careless.c)
target_compile_definitions(careless PRIVATE PLUGIN=0)
target_compile_definitions(file-user PRIVATE PLUGIN=1)
target_compile_definitions(careless-shim PRIVATE IS_SHIM)
