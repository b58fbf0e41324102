# This folder needs nothing but the SDK, and also builds by itself against an installed Keel.
if(NOT TARGET Keel::sdk)
  cmake_minimum_required(VERSION 3.20)
  project(kokkos LANGUAGES CXX)
  find_package(Keel REQUIRED)
endif()

keel_add_plugin(kokkos plugin.cpp)
keel_add_plugin(kokkos-analysis analysis/analysis.cpp)

# What Kokkos loads. It is no shim, since only a process that starts Kokkos gets it.
add_library(keel-kokkos MODULE tool/callbacks.cpp tool/labels.cpp tool/other_tool.cpp
            tool/recorder.cpp)
target_link_libraries(keel-kokkos PRIVATE Keel::sdk)
target_include_directories(keel-kokkos PRIVATE .)
target_compile_features(keel-kokkos PRIVATE cxx_std_20)
keel_self_contained(keel-kokkos ${CMAKE_CURRENT_SOURCE_DIR}/tool/exports.map)
add_dependencies(kokkos keel-kokkos)

if(PROJECT_NAME STREQUAL "kokkos")
  set_target_properties(keel-kokkos PROPERTIES LIBRARY_OUTPUT_DIRECTORY tool)
  set(tool_folder tool)
  set(version ${Keel_VERSION})
else()
  keel_install_in(plugins kokkos)
  keel_install_in(analysers kokkos-analysis)
  keel_install_in(shims keel-kokkos)
  set_property(GLOBAL APPEND PROPERTY KEEL_ANALYSERS kokkos-analysis)
  set(tool_folder ../shims)
  set(version ${PROJECT_VERSION})
endif()
target_compile_definitions(kokkos PRIVATE KEEL_VERSION="${version}" TOOL_FOLDER="${tool_folder}")
target_compile_definitions(kokkos-analysis PRIVATE KEEL_VERSION="${version}")
