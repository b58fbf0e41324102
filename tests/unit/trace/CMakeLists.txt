keel_add_test(reader reader.cpp damage.cpp LIBRARIES keel_analysis keel_format)
target_include_directories(test-reader PRIVATE ${PROJECT_SOURCE_DIR}/tools/trace)
