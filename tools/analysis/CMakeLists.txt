find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
keel_internal_library(keel_analysis durations.cpp diff.cpp findings.cpp health.cpp html.cpp merge.cpp picture.cpp
  report.cpp report_json.cpp report_text.cpp table.cpp)
target_sources(keel_analysis PRIVATE saved_statistics.cpp)
keel_add_parts(keel_analysis sections)
keel_add_parts(keel_analysis findings)
target_include_directories(keel_analysis PUBLIC include)
target_link_libraries(keel_analysis PUBLIC keel_trace keel_plugin_support fmt::fmt nlohmann_json::nlohmann_json)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(READ page.html page)
file(CONFIGURE OUTPUT page.inc CONTENT "R\"page(@page@)page\"" @ONLY)
