keel_add_test(core recording.cpp launcher.cpp reentry.cpp)
