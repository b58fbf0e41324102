keel_add_test(config config.cpp LIBRARIES keel_config Threads::Threads)
keel_add_test(contexts contexts.cpp LIBRARIES Keel::keel Threads::Threads)
