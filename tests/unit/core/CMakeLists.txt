keel_add_test(config config.cpp LIBRARIES keel_config)
keel_add_test(contexts contexts.cpp LIBRARIES Keel::keel Threads::Threads)
keel_add_test(reader reader.cpp LIBRARIES keel_analysis keel_format)
target_include_directories(test-reader PRIVATE ${PROJECT_SOURCE_DIR}/tools/trace)
