keel_add_test(settings settings.cpp)
