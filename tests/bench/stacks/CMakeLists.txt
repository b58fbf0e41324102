add_library(bench-stack-cost SHARED cost.c)
target_link_libraries(bench-stack-cost PRIVATE Keel::keel ${CMAKE_DL_LIBS})
keel_foreign_program(bench-busy ${CMAKE_C_COMPILER} busy.c -O2 -g -lm)
keel_foreign_program(bench-regions "${KEEL_CLANG}" regions.c -O2 -g -fopenmp)
