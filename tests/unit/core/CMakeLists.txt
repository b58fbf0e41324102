keel_add_test(config config.cpp LIBRARIES keel_config Threads::Threads)
keel_add_test(contexts contexts.cpp LIBRARIES Keel::keel Threads::Threads)
keel_add_test(pool pool.cpp waiting.cpp LIBRARIES keel_runtime keel_format Threads::Threads)
target_include_directories(test-pool PRIVATE ${PROJECT_SOURCE_DIR}/core/runtime)
