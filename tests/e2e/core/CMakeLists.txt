keel_add_test(core recording.cpp late_start.cpp launcher.cpp reentry.cpp)
