keel_add_test(pinned pinned.cpp)
