if(TARGET keel_importing)
  keel_builtin_plugin(import-torch EXPORTER plugin.cpp parser.cpp places.cpp)
  target_link_libraries(import-torch PRIVATE keel_importing)
endif()
