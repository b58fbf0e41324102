keel_add_test(mpi calls.cpp harmless.cpp jobs.cpp meeting.cpp)
