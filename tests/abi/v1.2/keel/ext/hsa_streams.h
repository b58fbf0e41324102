/* Tells hsa-tracer which stream a thread is submitting work for. The HSA runtime knows queues but
 * not streams, so a plugin that traces a runtime above it, such as HIP, has to say. The hsa-tracer
 * plugin provides this service, and records the stream and device with each kernel, barrier and
 * copy that the thread submits. */
#ifndef KEEL_EXT_HSA_STREAMS_H
#define KEEL_EXT_HSA_STREAMS_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_HSA_STREAMS_SERVICE "keel.hsa_streams/1"

/* A stream and its device, as the program numbers them. Either may be KEEL_NONE, and on a new
 * thread both are. */
typedef struct keel_hsa_stream {
    uint64_t stream;
    uint64_t device;
} keel_hsa_stream;

typedef struct keel_hsa_streams {
    uint32_t size;
    /* Sets the calling thread's stream, and returns the previous one. Restore that when the traced
     * call ends. Any thread may call this, and it takes no lock. */
    keel_hsa_stream (*exchange)(keel_hsa_stream);
    /* These return the event types of kernels and of copies. While keel_enabled is false for both,
     * you need not set a stream. */
    const keel_type* (*kernel_type)(void);
    const keel_type* (*copy_type)(void);
    /* Returns the address at which the calling thread's stream is stored. That thread may keep the
     * address, and write to it instead of calling `exchange`. New in interface 1.2. */
    keel_hsa_stream* (*own_stream)(void);
} keel_hsa_streams;

#ifdef __cplusplus
}
#endif
#endif
