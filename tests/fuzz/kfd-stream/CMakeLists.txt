keel_add_fuzzer(kfd-stream "damaged KFD streams record the same however they are read" fuzz.cpp
                CORPUS corpus RUNS 5000 MAX_BYTES 2048 LIBRARIES keel_kfd_stream)
target_include_directories(fuzzer-kfd-stream PRIVATE ${PROJECT_SOURCE_DIR}/tests/unit/kfd-uvm)
