#include "../../gpu/kernels.cl"

// Uses registers of every kind, in numbers that all need rounding.
kernel void registers(void) { __asm volatile("" ::: "v41", "a17", "s50"); }
