if(TARGET keel_omp_tools)
  add_library(omp-floor MODULE floor.c)
  target_link_libraries(omp-floor PRIVATE keel_omp_tools)
endif()
