find_package(SQLite3 QUIET)
if(NOT SQLite3_FOUND)
  message(STATUS "Skipping export-sqlite: no SQLite headers")
  return()
endif()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tables.sql views.sql)
file(READ tables.sql tables)
file(READ views.sql views)
file(CONFIGURE OUTPUT sql.hpp @ONLY CONTENT [[
constexpr const char* tables_sql = R"sql(@tables@)sql";
constexpr const char* views_sql = R"sql(@views@)sql";
]])

keel_builtin_plugin(export-sqlite EXPORTER sqlite.cpp)
target_include_directories(export-sqlite PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(export-sqlite PRIVATE SQLite::SQLite3)
