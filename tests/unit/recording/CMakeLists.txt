keel_add_test(recording-unit watching.cpp LIBRARIES keel_recording_settings)
target_include_directories(test-recording-unit PRIVATE ${PROJECT_SOURCE_DIR}/plugins)
