keel_add_test(analysis script.cpp generated_run.cpp laws.cpp gpu.cpp openmp.cpp ranks.cpp diff.cpp
              path.cpp rank_waits.cpp service.cpp storage.cpp LIBRARIES keel_analysis_testing)
target_include_directories(test-analysis PRIVATE ${PROJECT_SOURCE_DIR}/tools/analysis ${PROJECT_SOURCE_DIR}/tools/trace)
