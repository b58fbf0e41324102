if(NOT TARGET import-torch)
  return()
endif()
keel_add_fuzzer(import "any file is refused, or imported as nested spans" fuzz.cpp
  CORPUS corpus RUNS 4000 LIBRARIES keel_analysis_testing)
target_compile_definitions(fuzzer-import PRIVATE TORCH="$<TARGET_FILE:import-torch>"
                                                 ROCPROF="$<TARGET_FILE:import-rocprof>")
add_dependencies(fuzzer-import import-torch import-rocprof)
if(KEEL_LIBFUZZER)  # they take the sanitizers and libstdc++ from the harness
  set_target_properties(import-torch import-rocprof PROPERTIES LINK_OPTIONS "")
endif()
