cmake_minimum_required(VERSION 3.20)
project(Keel VERSION 0.1.0 DESCRIPTION "A plugin-based profiler for GPU and OpenMP programs"
        LANGUAGES C CXX)

option(KEEL_BUILD_TESTS "Build the tests and benchmarks" OFF)
option(KEEL_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
                    $<$<BOOL:${KEEL_WERROR}>:-Werror> -ffunction-sections -fdata-sections)

find_package(Threads REQUIRED)
include(cmake/CompileTime.cmake)
include(cmake/Layout.cmake)
include(cmake/Rocm.cmake)

add_subdirectory(sdk)
add_subdirectory(docs)
add_subdirectory(base)
keel_add_subdirectories(core)
add_subdirectory(plugins/importing)  # the importers are left out without it
keel_add_subdirectories(plugins EXCEPT importing)
keel_add_subdirectories(plugins/*)  # the analysers beside the tracers
keel_add_subdirectories(tools)
add_subdirectory(python)

if(KEEL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
