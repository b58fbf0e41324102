keel_add_fuzzer(trace-reader "any frames can be read, closed and sorted" reader.cpp
  CORPUS corpus RUNS 1000 MAX_BYTES 6144 LIBRARIES keel_trace keel_format)

keel_add_fuzzer(trace "any frames can be reported and exported" outputs.cpp
  CORPUS corpus RUNS 400 MAX_BYTES 32768 LIBRARIES keel_analysis_testing)
target_compile_definitions(fuzzer-trace PRIVATE EXPORTERS="${KEEL_LIB_DIR}/keel/exporters")
foreach(format perfetto jsonl chrome csv sqlite pprof folded otf2)
  if(TARGET export-${format})
    add_dependencies(fuzzer-trace export-${format})
    if(KEEL_LIBFUZZER)  # it takes the sanitizers and libstdc++ from the harness
      set_target_properties(export-${format} PROPERTIES LINK_OPTIONS "")
    endif()
  endif()
endforeach()

keel_add_fuzzer(trace-texts "any name, summary or library can be read and shown" texts.cpp
  CORPUS texts RUNS 3000 MAX_BYTES 32768 LIBRARIES keel_analysis_testing)
target_include_directories(fuzzer-trace-texts PRIVATE ${PROJECT_SOURCE_DIR}/tools/trace)
