# Four plugins and a program, built against an installed Keel:
#   cmake -S . -B build && cmake --build build && keel run -c keel.toml -f folded -- PROGRAM
# The folder "accelerator" is a project of its own.
cmake_minimum_required(VERSION 3.17)
project(KeelExamples LANGUAGES C CXX)
find_package(Keel REQUIRED)

keel_add_plugin(usage-sampler usage-sampler.c)
keel_add_plugin(slow-events slow-events.cpp)
keel_add_plugin(export-folded export-folded.cpp)
keel_add_plugin(side-work side-work.cpp)

add_executable(own-tool own-tool.cpp)
target_link_libraries(own-tool PRIVATE Keel::keel)
target_compile_features(own-tool PRIVATE cxx_std_20)
