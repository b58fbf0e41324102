if(NOT TARGET import-torch)
  return()
endif()
keel_add_fuzzer(import "any profile is refused, or imported as nested spans" fuzz.cpp
  CORPUS corpus RUNS 3000 LIBRARIES keel_analysis_testing)
target_compile_definitions(fuzzer-import PRIVATE IMPORTER="$<TARGET_FILE:import-torch>")
if(KEEL_LIBFUZZER)  # it takes the sanitizers and libstdc++ from the harness
  set_target_properties(import-torch PROPERTIES LINK_OPTIONS "")
endif()
