if(NOT TARGET keel_gpusim_settings)
  return()
endif()
keel_add_fuzzer(parsers "settings and the files beside them are either understood or refused"
                fuzz.cpp CORPUS corpus RUNS 20000
                LIBRARIES keel_saved_statistics keel_config keel_gpusim_settings keel_pal_model
                          keel_demangle keel_recording_settings keel_topology)
target_sources(fuzzer-parsers PRIVATE ${PROJECT_SOURCE_DIR}/plugins/ompt/imports.cpp
                                      ${PROJECT_SOURCE_DIR}/tools/keel/program.cpp)
target_include_directories(fuzzer-parsers PRIVATE ${PROJECT_SOURCE_DIR}/plugins ${PROJECT_SOURCE_DIR}/tools)
target_compile_options(fuzzer-parsers PRIVATE -O0)
