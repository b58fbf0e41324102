include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_add_test(findings findings.cpp stalls.cpp verdicts.cpp LIBRARIES keel_gpu_testing keel_analysis_testing)
endif()

keel_add_plugin(scripted scripted.c)
set_target_properties(scripted PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
