add_library(keel_testing STATIC main.cpp process.cpp traces.cpp)
target_include_directories(keel_testing PUBLIC include)
target_link_libraries(keel_testing PUBLIC doctest::doctest nlohmann_json::nlohmann_json Keel::sdk)
target_compile_definitions(keel_testing PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_compile_options(keel_testing PRIVATE -O1)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS
  "KEEL_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";KEEL_BUILD_DIR=\"${PROJECT_BINARY_DIR}\"")

# Compiled as keel_add_test compiles a test program.
keel_precompiled_headers(keel_test_headers <algorithm> <chrono> <fstream> <set> <thread> <nlohmann/json.hpp> <doctest/doctest.h>)
target_link_libraries(keel_test_headers PRIVATE keel_testing)
set_target_properties(keel_test_headers PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_compile_options(keel_test_headers PRIVATE -O0 ${CMAKE_CXX_COMPILE_OPTIONS_PIE})

# For <testing/analysers.hpp>.
add_library(keel_analysis_testing INTERFACE)
target_include_directories(keel_analysis_testing INTERFACE include)
target_link_libraries(keel_analysis_testing INTERFACE keel_analysis keel_format ${CMAKE_DL_LIBS})
target_compile_definitions(keel_analysis_testing INTERFACE KEEL_ANALYSERS_DIR="${KEEL_LIB_DIR}/keel/analysers")
get_property(analysers GLOBAL PROPERTY KEEL_ANALYSERS)
add_dependencies(keel_analysis_testing ${analysers})
if(KEEL_LIBFUZZER)  # they take the sanitizers and libstdc++ from the harness
  set_target_properties(${analysers} PROPERTIES LINK_OPTIONS "")
endif()
