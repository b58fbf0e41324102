# v1/ and v1.2/ are frozen copies of the C headers of interface versions 1.0 and 1.2, and must never
# change. "longer" stands for a later version: today's headers, with a member added to the end of
# each struct that a plugin fills in.
set(longer ${CMAKE_CURRENT_BINARY_DIR}/longer)
foreach(header schema record plugin)
  set(source ${PROJECT_SOURCE_DIR}/sdk/include/keel/${header}.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX REPLACE "} (keel_(field|schema|option|occurrence|plugin));" "uint64_t later[3];\n} \\1;" text "${text}")
  string(REPLACE "KEEL_INTERFACE_MINOR " "KEEL_INTERFACE_MINOR 9 + " text "${text}")
  file(CONFIGURE OUTPUT ${longer}/keel/${header}.h CONTENT "${text}" @ONLY)
endforeach()

foreach(name frozen longer)
  add_library(${name} MODULE plugin.c)
  target_compile_definitions(${name} PRIVATE NAME="${name}")
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
endforeach()
target_include_directories(frozen PRIVATE v1)
target_include_directories(longer PRIVATE ${longer})

keel_add_test(abi abi.cpp)
