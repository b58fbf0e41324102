# Finds keel_attach at run time, so it records only where Keel is preloaded.
add_executable(recorder recorder.cpp recorder_faults.cpp)
target_link_libraries(recorder PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(recorder PRIVATE -O1)

add_executable(static-program static_program.c)
target_link_options(static-program PRIVATE -static)

foreach(variant fine newer-major failing no-entry bad-schema misnamed lonely ping pong giver taker)
  keel_add_plugin(${variant} misfit.c)
  string(REPLACE "-" "_" macro ${variant})
  target_compile_definitions(${variant} PRIVATE NAME="${variant}" IS_${macro})
  set_target_properties(${variant} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
endforeach()

keel_foreign_program(libearly.so "${KEEL_CLANG}" early.c -g -fopenmp -shared -fPIC)
