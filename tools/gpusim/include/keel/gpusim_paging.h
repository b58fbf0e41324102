/* Paging on keel-gpusim. The simulator sees no load or store, so a program says what it touches.
 * The symbols are weak: they are NULL unless the program runs on the simulator. */
#ifndef KEEL_GPUSIM_PAGING_H
#define KEEL_GPUSIM_PAGING_H

#include <keel/gpusim.h>

#define KEEL_GPUSIM_CALL KEEL_GPUSIM_EXPORT __attribute__((weak))

/* For a kernel's stand-in. With XNACK, each 2 MiB block that is elsewhere faults and migrates to
 * this GPU, and the kernel lasts that much longer. Without it the GPU reads across the link. */
KEEL_GPUSIM_CALL void keel_gpusim_gpu_touch(keel_gpusim_launch*, const void* address,
                                            uint64_t bytes, int is_write);
/* Each block that is on a GPU migrates to the host. Without XNACK that evicts the queues. */
KEEL_GPUSIM_CALL void keel_gpusim_cpu_touch(const void* address, uint64_t bytes);
/* What munmap does: the GPUs that hold these pages lose them. */
KEEL_GPUSIM_CALL void keel_gpusim_cpu_unmap(const void* address, uint64_t bytes);
/* Reports an eviction on every GPU, then restores that fail, then one that succeeds. */
KEEL_GPUSIM_CALL void keel_gpusim_evict_queues(uint32_t trigger, uint32_t failed_restores);
/* Reports a reset of the first GPU. */
KEEL_GPUSIM_CALL void keel_gpusim_reset(const char* cause);

/* Writes any event to the first GPU's streams, on behalf of `pid`, or of everyone if that is 0.
 * Returns the number of streams whose FIFO had no room for it. */
KEEL_GPUSIM_CALL uint32_t keel_gpusim_smi_event(uint32_t event, int pid, const char* payload);
/* Returns how many readers of the first GPU have asked for this event and have no line to read. */
KEEL_GPUSIM_CALL uint32_t keel_gpusim_smi_idle_readers(uint32_t event);
/* While `stalled` is not 0 the FIFOs fill up, as if their readers got no processor time. */
KEEL_GPUSIM_CALL void keel_gpusim_smi_stall(int stalled);

#endif
