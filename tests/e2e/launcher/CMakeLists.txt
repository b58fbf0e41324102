keel_add_test(launcher descriptors.cpp files.cpp signals.cpp text.cpp LIBRARIES util)
