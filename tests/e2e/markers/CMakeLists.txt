keel_add_test(markers markers.cpp)
