keel_add_test(launcher UNITY descriptors.cpp files.cpp signals.cpp text.cpp LIBRARIES util)
