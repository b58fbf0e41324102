# What our exporters share: #include <exporting/NAME.hpp>
add_library(keel_exporting INTERFACE)
target_include_directories(keel_exporting INTERFACE include)
target_link_libraries(keel_exporting INTERFACE keel_base)
