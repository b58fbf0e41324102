# keel_self_contained(TARGET VERSION_SCRIPT) makes a library fit to enter someone else's process.
# It carries its own libstdc++, since loading the system's would stop the program from loading a
# newer one later; it exports only what the script lists; and it is never unloaded.
function(keel_self_contained target version_script)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
                                             VISIBILITY_INLINES_HIDDEN ON
                                             LINK_DEPENDS ${version_script})
  if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")  # a sanitizer intercepts the shared ones
    target_link_options(${target} PRIVATE $<$<LINK_LANGUAGE:CXX>:-static-libstdc++> -static-libgcc)
  endif()
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script}
                      LINKER:-z,noseparate-code  # half as many mappings, at every start
                      LINKER:-z,now  # binding a function at its first call takes 3 KiB of stack
                      LINKER:--gc-sections,--as-needed,-z,nodelete,-z,defs)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS} -pthread)  # apart before glibc 2.34
endfunction()

# keel_add_plugin(NAME SOURCE...) builds NAME.so.
function(keel_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "")
  target_link_libraries(${name} PRIVATE Keel::sdk)
  if(CMAKE_CXX_COMPILER_LOADED)
    target_compile_features(${name} PRIVATE cxx_std_20)
  endif()
  keel_self_contained(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin.map)
endfunction()

# keel_add_shim(NAME SOURCE... [EXPORTS VERSION_SCRIPT]) builds shims/libNAME.so, a library for
# LD_PRELOAD: see keel/shim.h. A plugin in the same folder declares it as "shims/libNAME.so". It
# exports what KEEL_WRAPPER defines; a script is only needed for symbol versions.
function(keel_add_shim name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORTS" "")
  if(NOT arg_EXPORTS)
    set(arg_EXPORTS ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/shim.map)
  endif()
  get_filename_component(arg_EXPORTS ${arg_EXPORTS} ABSOLUTE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR})
  if(CMAKE_LIBRARY_OUTPUT_DIRECTORY)
    set(folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  endif()
  add_library(${name} SHARED ${arg_UNPARSED_ARGUMENTS})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}/shims)
  target_link_libraries(${name} PRIVATE Keel::sdk)
  target_compile_definitions(${name} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE=>)
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL)
  keel_self_contained(${name} ${arg_EXPORTS})
endfunction()
