add_test(NAME "skips: CI fails on a test that could have run, and only then"
         COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/test_check_skips.py)
