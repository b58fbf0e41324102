keel_builtin_plugin(export-chrome EXPORTER chrome.cpp)
