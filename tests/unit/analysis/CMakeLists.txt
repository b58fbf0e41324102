# Traces with scripted times, which the tests of the HTML page use too.
add_library(keel_scripted_runs STATIC script.cpp)
target_include_directories(keel_scripted_runs PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/tools/trace)
target_link_libraries(keel_scripted_runs PUBLIC keel_testing keel_analysis_testing)
target_compile_options(keel_scripted_runs PRIVATE -O0)

keel_add_test(analysis UNITY generated_run.cpp laws.cpp gpu.cpp openmp.cpp ranks.cpp diff.cpp
              path.cpp rank_waits.cpp service.cpp storage.cpp LIBRARIES keel_scripted_runs)
target_include_directories(test-analysis PRIVATE ${PROJECT_SOURCE_DIR}/tools/analysis ${PROJECT_SOURCE_DIR}/tools/trace)
