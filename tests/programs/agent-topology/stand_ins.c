/* Preloaded into `keel bandwidth` on the simulator, which runs no GPU code: the kernels' own loops,
 * on the host. With SPOIL set, every kernel and copy leaves out the end of its buffer. */
#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <keel/gpusim.h>
#include <stdlib.h>

#include "pattern.h"

static KernelArguments arguments_of(keel_gpusim_launch* launch, int is_write) {
    KernelArguments arguments = *(const KernelArguments*)launch->arguments;
    launch->duration_ns =
        launch->access_ns(launch, arguments.data, arguments.pairs * sizeof(PatternPair), is_write);
    arguments.data = launch->host_address(arguments.data);
    arguments.sums = launch->host_address(arguments.sums);
    if (getenv("SPOIL") != NULL) --arguments.pairs;
    return arguments;
}

KEEL_GPUSIM_KERNEL(keel_bandwidth_read, launch) {
    const KernelArguments arguments = arguments_of(launch, 0);
    for (uint64_t group = 0; group < launch->items / pattern_group_size; ++group) {
        PatternWord sum = 0;
        for (uint64_t lane = 0; lane < pattern_group_size; ++lane)
            sum += pattern_read(arguments, group * pattern_group_size + lane);
        arguments.sums[group] = sum;
    }
}

KEEL_GPUSIM_KERNEL(keel_bandwidth_write, launch) {
    const KernelArguments arguments = arguments_of(launch, 1);
    for (uint64_t item = 0; item < launch->items; ++item) pattern_write(arguments, item);
}

hsa_status_t hsa_amd_memory_async_copy(void* target, hsa_agent_t target_agent, const void* source,
                                       hsa_agent_t source_agent, size_t size, uint32_t wait_count,
                                       const hsa_signal_t* waits, hsa_signal_t done) {
    __typeof__(hsa_amd_memory_async_copy)* copy =
        dlsym(dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD), __func__);
    return copy(target, target_agent, source, source_agent, getenv("SPOIL") ? size - 16 : size,
                wait_count, waits, done);
}
