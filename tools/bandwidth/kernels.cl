// The kernels of `keel bandwidth`. They use the compiler's builtins, so they need no device
// library.
#include "pattern.h"

#define KERNEL kernel __attribute__((reqd_work_group_size(pattern_group_size, 1, 1)))

static PatternWord item_in_grid(void) {
    return (PatternWord)__builtin_amdgcn_workgroup_id_x() * pattern_group_size +
           __builtin_amdgcn_workitem_id_x();
}

// The sum proves that every word was read. It is taken over the work-group first, so that writing
// it adds next to nothing to the traffic that is measured.
KERNEL void keel_bandwidth_read(KernelArguments arguments) {
    local PatternWord shares[pattern_group_size];
    const unsigned lane = __builtin_amdgcn_workitem_id_x();
    shares[lane] = pattern_read(arguments, item_in_grid());
    for (unsigned width = pattern_group_size / 2; width > 0; width /= 2) {
        __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
        __builtin_amdgcn_s_barrier();
        __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
        if (lane < width) shares[lane] += shares[lane + width];
    }
    if (lane == 0) arguments.sums[__builtin_amdgcn_workgroup_id_x()] = shares[0];
}

KERNEL void keel_bandwidth_write(KernelArguments arguments) {
    pattern_write(arguments, item_in_grid());
}
