keel_add_test(sdk sdk.cpp)

foreach(variant leaky crashing noisy threaded)
  add_library(${variant} MODULE unruly.c)
  target_link_libraries(${variant} PRIVATE Keel::sdk Threads::Threads)
  target_compile_definitions(${variant} PRIVATE NAME="${variant}" IS_${variant})
  set_target_properties(${variant} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/unruly)
endforeach()
