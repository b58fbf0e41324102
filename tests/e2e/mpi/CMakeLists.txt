keel_add_test(mpi calls.cpp jobs.cpp meeting.cpp)
