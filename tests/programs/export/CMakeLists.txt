add_executable(export-events events.cpp)
target_link_libraries(export-events PRIVATE Keel::sdk Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(export-events PRIVATE -g -O0)
set_target_properties(export-events PROPERTIES ENABLE_EXPORTS ON)

keel_foreign_program(export-openmp "${KEEL_CLANG}" openmp.c -g -O1 -fopenmp)
find_program(KEEL_MPICC_openmpi mpicc.openmpi)
keel_foreign_program(export-hybrid "${KEEL_MPICC_openmpi}" hybrid.c -g -O1 -fopenmp)

add_executable(export-markers markers.c)
target_link_libraries(export-markers PRIVATE Keel::sdk ${CMAKE_DL_LIBS})

include(${PROJECT_SOURCE_DIR}/tests/gpu/Gpu.cmake)
if(KEEL_GPU_TESTS)
  keel_hip_program(export-resources resources.hip)
endif()
