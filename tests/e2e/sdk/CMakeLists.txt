keel_add_test(sdk manual.cpp sdk.cpp third_party.cpp)

foreach(variant leaky crashing noisy threaded)
  add_library(${variant} MODULE unruly.c)
  target_link_libraries(${variant} PRIVATE Keel::sdk Threads::Threads)
  target_compile_definitions(${variant} PRIVATE NAME="${variant}" IS_${variant})
  set_target_properties(${variant} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/unruly)
endforeach()

keel_add_plugin(careless-caller careless.c)
set_target_properties(careless-caller PROPERTIES OUTPUT_NAME careless)
add_library(mute-shim MODULE gadget.c)  # it exports nothing
target_compile_definitions(mute-shim PRIVATE NAME="mute" keel_plugin_entry=hidden_entry)
target_link_libraries(mute-shim PRIVATE Keel::sdk)
target_link_options(mute-shim PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/sdk/cmake/plugin.map)
set_target_properties(careless-caller mute-shim PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/unruly)

foreach(name gadget gizmo)
  keel_add_plugin(${name} gadget.c)
  target_compile_definitions(${name} PRIVATE NAME="${name}")
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/plugins)
endforeach()

# A test links it by pkg-config. Here it only gets the project's warnings.
add_library(watcher OBJECT watcher.c)
target_link_libraries(watcher PRIVATE Keel::sdk)
