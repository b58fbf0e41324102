# The build tree mirrors the installed one, so Keel finds its parts the same way in both:
#   bin/keel   lib/libkeel.so   lib/keel/plugins/   lib/keel/exporters/   share/keel/
set(KEEL_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(KEEL_LIB_DIR ${PROJECT_BINARY_DIR}/lib)
set(KEEL_SHARE_DIR ${PROJECT_BINARY_DIR}/share/keel)

# Adds every folder under `parent` that has a CMakeLists.txt.
function(keel_add_subdirectories parent)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT")
  file(GLOB lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    if(NOT name IN_LIST arg_EXCEPT)
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# Builds and installs a library in lib/keel/FOLDER.
function(keel_install_in folder target)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel/${folder})
  install(TARGETS ${target} LIBRARY DESTINATION lib/keel/${folder})
endfunction()

# keel_builtin_plugin(NAME [EXPORTER | COMPANION | ON_REQUEST] SOURCE...): the SDK's keel_add_plugin, placed and installed.
# An exporter or a companion is kept apart, so that it never enters a profiled program. So
# is a plugin that is off by default, or every process would load it only to find that out.
function(keel_builtin_plugin name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXPORTER;COMPANION;ON_REQUEST" "" "")
  set(folder keel/plugins)
  if(arg_EXPORTER)
    set(folder keel/exporters)
  elseif(arg_COMPANION)
    set(folder keel/companions)
  elseif(arg_ON_REQUEST)
    set(folder keel/on-request)
  endif()
  keel_add_plugin(${name} ${arg_UNPARSED_ARGUMENTS})
  keel_precompile(${name} keel_standard_headers)
  if(arg_EXPORTER)
    target_link_libraries(${name} PRIVATE keel_exporting)
  elseif(arg_COMPANION)
    target_link_libraries(${name} PRIVATE keel_base)
  else()
    target_link_libraries(${name} PRIVATE keel_plugin_support keel_own_heap)
  endif()
  target_compile_definitions(${name} PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/${folder})
  install(TARGETS ${name} LIBRARY DESTINATION lib/${folder})
endfunction()

# keel_builtin_analyser(NAME SOURCE...): a plugin that only the keel command loads. It sees nothing but
# the SDK and base. It is built even where its tracer is not, since traces move between machines.
function(keel_builtin_analyser name)
  keel_add_plugin(${name} ${ARGN})
  keel_precompile(${name} keel_standard_headers)
  target_link_libraries(${name} PRIVATE keel_base)
  target_compile_definitions(${name} PRIVATE KEEL_VERSION="${PROJECT_VERSION}")
  keel_install_in(analysers ${name})
  set_property(GLOBAL APPEND PROPERTY KEEL_ANALYSERS ${name})
endfunction()

# A static library whose symbols stay out of the dynamic table of whatever links it.
function(keel_internal_library name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                                           VISIBILITY_INLINES_HIDDEN ON)
  keel_precompile(${name} keel_standard_headers)
endfunction()

# keel_add_parts(TARGET FOLDER): adds FOLDER/*.cpp to the target, and generates "FOLDER.inc", which
# says KEEL_PART(NAME) for each.
function(keel_add_parts target folder)
  file(GLOB parts CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  target_sources(${target} PRIVATE ${parts})
  list(TRANSFORM parts REPLACE "^.*/([^/]+)\\.cpp$" "KEEL_PART(\\1)\n")
  string(JOIN "" lines ${parts})
  file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/${folder}.inc CONTENT "${lines}")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# keel_builtin_shim(NAME SOURCE... [EXPORTS VERSION_SCRIPT]): the SDK's keel_add_shim, placed and
# installed as lib/keel/shims/libNAME.so, which a plugin declares as "../shims/libNAME.so".
function(keel_builtin_shim name)
  keel_add_shim(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_LIB_DIR}/keel/shims)
  install(TARGETS ${name} LIBRARY DESTINATION lib/keel/shims)
endfunction()
