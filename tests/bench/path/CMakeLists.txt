add_executable(job-bench job.cpp)
target_include_directories(job-bench PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(job-bench PRIVATE keel_trace)
