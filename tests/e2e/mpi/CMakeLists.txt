keel_add_test(mpi calls.cpp harmless.cpp jobs.cpp meeting.cpp table.cpp waits.cpp)
target_include_directories(test-mpi PRIVATE ${PROJECT_SOURCE_DIR}/plugins/mpi-tracer)
