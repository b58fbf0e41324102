keel_add_test(kfd-stream line_test.cpp recorder_test.cpp reader_test.cpp LIBRARIES keel_kfd_stream)
