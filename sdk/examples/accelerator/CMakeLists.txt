# A tracer, and a program with the imaginary runtime that it traces:
#   cmake -S . -B build && cmake --build build && keel run -c keel.toml -- build/toy-app
cmake_minimum_required(VERSION 3.17)
project(ToyAccelerator LANGUAGES C)
find_package(Keel REQUIRED)

keel_add_plugin(toy-tracer toy-tracer.c)

add_library(toy SHARED toy.c)
add_executable(toy-app toy-app.c)
target_link_libraries(toy-app PRIVATE toy)
target_compile_options(toy-app PRIVATE -g)
