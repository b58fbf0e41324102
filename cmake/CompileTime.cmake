# Keeping the build short. Most of a file's compile time goes into parsing headers and instantiating
# the same templates as its neighbours, so targets share that work in two ways:
#
#   keel_unity_group(keel_trace symbols symbols.cpp symbols_unit.cpp)  # compiled as one file
#   keel_precompile(keel_trace keel_standard_headers)                  # reuses parsed headers
#
# Neither shows in compile_commands.json, which lists every source alone, as clang-tidy and editors
# need it. The target "each-source" compiles those commands.
option(KEEL_UNITY_BUILD "Compile groups of sources as one file; OFF rebuilds less after an edit" ON)

add_custom_target(each-source)

# keel_precompiled_headers(NAME HEADER...): a target whose only job is to compile these headers.
function(keel_precompiled_headers name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_precompile_headers(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

# keel_precompile(TARGET HEADERS): the target's C++ sources reuse those precompiled headers, unless
# they have an -O or -m option that the headers were not compiled with.
function(keel_precompile target headers)
  set_target_properties(${target} PROPERTIES KEEL_PRECOMPILED_HEADERS ${headers})
  _keel_finish_later(${target})
endfunction()

# keel_unity_group(TARGET GROUP PATTERN...): compiles the matching sources of the target as one
# file. They must not use the same file-local name. A source with options of its own stays alone.
function(keel_unity_group target group)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${KEEL_UNITY_BUILD} UNITY_BUILD_MODE GROUP)
  # GCC takes each included source for a header, in which file-local types would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  _keel_finish_later(${target})
endfunction()

# The rest waits for the end of the target's CMakeLists.txt, when its sources and options are known.
function(_keel_finish_later target)
  get_target_property(is_listed ${target} EXPORT_COMPILE_COMMANDS)
  if(is_listed)
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    cmake_language(EVAL CODE "cmake_language(DEFER CALL _keel_list_each_source ${target})
                              cmake_language(DEFER CALL _keel_reuse_headers ${target})")
  endif()
endfunction()

# Adds a plain copy of the target, which is not built by default, for compile_commands.json.
function(_keel_list_each_source target)
  set(copy each-source-${target})
  add_library(${copy} OBJECT EXCLUDE_FROM_ALL)
  foreach(property SOURCES INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${copy} PROPERTY ${property} "${value}")
  endforeach()
  add_dependencies(each-source ${copy})
endfunction()

function(_keel_reuse_headers target)
  get_target_property(headers ${target} KEEL_PRECOMPILED_HEADERS)
  if(NOT headers)
    return()
  endif()
  get_property(wanted TARGET ${headers} PROPERTY COMPILE_OPTIONS)
  list(FILTER wanted INCLUDE REGEX "^-[Om]")
  get_property(target_options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  foreach(source IN LISTS sources)
    get_property(options SOURCE ${source} PROPERTY COMPILE_OPTIONS)
    list(PREPEND options ${target_options})
    list(FILTER options INCLUDE REGEX "^-[Om]")
    if(source MATCHES "\\.cpp$" AND "${options}" STREQUAL "${wanted}")
      set(is_used TRUE)
    else()
      set_source_files_properties(${source} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
  endforeach()
  if(is_used)
    target_precompile_headers(${target} REUSE_FROM ${headers})
    # After any other mismatch GCC reads the headers as text, which is only slower.
    target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    # With precompiled headers, GCC 12 reports overflows inside std::string that it does not report
    # for the same code without them. The target each-source still has these warnings.
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      target_compile_options(${target} PRIVATE -Wno-array-bounds -Wno-restrict
                             -Wno-stringop-overflow -Wno-stringop-overread)
    endif()
  endif()
endfunction()

# For libraries with hidden symbols. <iostream> is left out, since it adds a constructor to each file.
keel_precompiled_headers(keel_standard_headers
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <cmath> <condition_variable> <cstdint>
  <cstdio> <cstdlib> <cstring> <deque> <filesystem> <functional> <map> <memory> <mutex> <optional>
  <set> <span> <stdexcept> <string> <string_view> <system_error> <thread> <unordered_map> <utility>
  <vector>)
set_target_properties(keel_standard_headers PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                       VISIBILITY_INLINES_HIDDEN ON)
