if(TARGET keel_importing)
  keel_builtin_plugin(import-rocprof EXPORTER plugin.cpp results.cpp json_file.cpp csv_files.cpp
                      csv_table.cpp)
  target_link_libraries(import-rocprof PRIVATE keel_importing)
  keel_unity_group(import-rocprof all *.cpp)
endif()
