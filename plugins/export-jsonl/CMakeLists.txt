keel_builtin_plugin(export-jsonl EXPORTER jsonl.cpp)
