keel_builtin_plugin(export-folded EXPORTER folded.cpp)
