keel_builtin_plugin(recording plugin.cpp gate.cpp settings.cpp)
