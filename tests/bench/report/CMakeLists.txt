add_executable(training-bench training.cpp)
target_link_libraries(training-bench PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
