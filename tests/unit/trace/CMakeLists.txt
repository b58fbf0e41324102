keel_add_test(reader reader.cpp damage.cpp LIBRARIES keel_analysis_testing keel_saved_statistics)
target_include_directories(test-reader PRIVATE ${PROJECT_SOURCE_DIR}/tools/trace)
