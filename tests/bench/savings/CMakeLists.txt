keel_foreign_program(bench-loops "${KEEL_CLANG}" loops.c -O1 -g -fopenmp)
