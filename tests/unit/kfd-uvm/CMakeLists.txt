keel_add_test(kfd-stream attribution_test.cpp line_test.cpp reader_test.cpp recorder_test.cpp
              LIBRARIES keel_kfd_stream)
target_include_directories(test-kfd-stream PRIVATE ${PROJECT_SOURCE_DIR}/plugins/kfd-uvm)
