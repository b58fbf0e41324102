find_package(tomlplusplus REQUIRED)

# The model knows no driver, so it builds and is tested everywhere.
file(READ model/catalogue.toml catalogue)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS model/catalogue.toml)
configure_file(model/builtin_catalogue.hpp.in builtin_catalogue.hpp @ONLY)
install(FILES model/catalogue.toml DESTINATION share/keel RENAME counter-catalogue.toml)

keel_internal_library(keel_pal_model model/blocks.cpp model/catalogue.cpp model/formula.cpp
                      model/launches.cpp model/measurement.cpp model/planner.cpp)
target_include_directories(keel_pal_model PUBLIC . PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(keel_pal_model PRIVATE keel_plugin_support)
# Its headers alone: the shared library must not enter the program.
target_include_directories(keel_pal_model SYSTEM PRIVATE
  $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(model/catalogue.cpp PROPERTIES COMPILE_OPTIONS -Os)

if(NOT KEEL_HSA_INCLUDE_DIR)
  message(STATUS "pal-counters is skipped: no HSA headers")
  return()
endif()
keel_builtin_plugin(pal-counters ON_REQUEST aqlprofile.cpp collector.cpp plugin.cpp services.cpp settings.cpp
                    counter_arbiter.cpp)
target_link_libraries(pal-counters PRIVATE keel_pal_model Rocm::hsa_headers ${CMAKE_DL_LIBS})
