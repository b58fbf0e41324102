find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Boost 1.81 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS code/*.cpp diff/*.cpp model/*.cpp page/*.cpp path/*.cpp render/*.cpp results/*.cpp)
keel_internal_library(keel_analysis ${sources})
keel_add_parts(keel_analysis parts)
target_include_directories(keel_analysis PUBLIC include)
target_link_libraries(keel_analysis PUBLIC keel_trace keel_base fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
                      PRIVATE Boost::headers keel_format)

keel_unity_group(keel_analysis model code/*.cpp model/*.cpp)
keel_unity_group(keel_analysis parts parts/*.cpp)
keel_unity_group(keel_analysis path path/*.cpp)
keel_unity_group(keel_analysis page page/*.cpp)
keel_unity_group(keel_analysis results diff/*.cpp render/*.cpp results/*.cpp)
# keel bandwidth links only these.
keel_unity_group(keel_analysis tables render/short_names.cpp render/table.cpp results/table.cpp)

include(page/web/Bundle.cmake)
keel_bundle_page(${CMAKE_CURRENT_BINARY_DIR}/page.inc)
