add_executable(launcher-listener listener.c)

add_library(launcher-interrupter MODULE interrupter.c)
target_link_libraries(launcher-interrupter PRIVATE ${CMAKE_DL_LIBS})

keel_add_plugin(export-plain plain_exporter.c)
set_target_properties(export-plain PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KEEL_TEST_BIN_DIR}/exporters)
