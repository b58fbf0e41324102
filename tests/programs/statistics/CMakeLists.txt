add_executable(statistics-work work.c)
target_link_libraries(statistics-work PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(statistics-work PRIVATE LINKER:-z,now)  # lazy binding takes stack of its own
