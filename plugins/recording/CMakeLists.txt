keel_internal_library(keel_recording_settings file_watch.cpp name_patterns.cpp settings.cpp)  # tests link it too
target_link_libraries(keel_recording_settings PUBLIC keel_plugin_support)

keel_builtin_plugin(recording plugin.cpp gate.cpp plan.cpp)
target_link_libraries(recording PRIVATE keel_recording_settings)
