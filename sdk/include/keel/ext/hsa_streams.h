/* The HSA runtime knows queues but not streams. A plugin that traces a runtime above it, such as
 * HIP, uses this service to say which stream a thread is working for. The hsa-tracer plugin
 * provides it, and puts the numbers on each kernel, barrier and copy that the thread submits. */
#ifndef KEEL_EXT_HSA_STREAMS_H
#define KEEL_EXT_HSA_STREAMS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HSA_STREAMS_SERVICE "keel.hsa_streams/1"

/* As the program numbers them. Either may be KEEL_NONE, as both are on a new thread. */
typedef struct keel_hsa_stream {
    uint64_t stream;
    uint64_t device;
} keel_hsa_stream;

typedef struct keel_hsa_streams {
    uint32_t size;
    /* Sets the calling thread's stream and returns the previous one, to be put back when the call
     * ends. Any thread; it takes no lock. */
    keel_hsa_stream (*exchange)(keel_hsa_stream);
    /* The events of kernels and of copies. While neither is enabled, a stream need not be set. */
    const keel_type* (*kernel_type)(void);
    const keel_type* (*copy_type)(void);
    /* Where the calling thread's stream is kept. That thread may keep the address and use it in
     * place of `exchange`. New in interface 1.2. */
    keel_hsa_stream* (*own_stream)(void);
} keel_hsa_streams;

#ifdef __cplusplus
}
#endif
#endif
