# find_package(Keel) gives Keel::sdk (the headers), Keel::keel (libkeel.so) and keel_add_plugin.
include(${CMAKE_CURRENT_LIST_DIR}/KeelTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/KeelAddPlugin.cmake)
