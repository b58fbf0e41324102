keel_add_test(export timelines.cpp tables.cpp)
target_include_directories(test-export PRIVATE ${PROJECT_SOURCE_DIR}/tests/programs/export)

keel_add_test(export-large large.cpp)
target_include_directories(test-export-large PRIVATE ${PROJECT_SOURCE_DIR}/tests/programs/export)
