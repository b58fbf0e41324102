keel_builtin_plugin(export-csv EXPORTER csv.cpp)
