/* For a plugin that traces an accelerator: numbers for its devices, and their clocks on the
 * trace's. Keel provides this service from interface 1.2. Any thread may call any function. */
#ifndef KEEL_EXT_DEVICES_H
#define KEEL_EXT_DEVICES_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_DEVICES_SERVICE "keel.devices/1"

typedef struct keel_device_clock keel_device_clock;

typedef struct keel_device_clock_config {
    uint32_t size;
    /* The width of a counter that wraps, or 0 if it does not. Convert such a counter's readings
     * within half of its period. */
    uint32_t bits;
    /* Only needed with `bits`, and only roughly: Keel measures the true rate. */
    uint64_t ticks_per_second;
    /* Returns the device's counter now. It is called inside new_clock and to_ns, on their thread,
     * and never on two at once. */
    uint64_t (*read)(void* user);
    void* user;
} keel_device_clock_config;

typedef struct keel_devices {
    uint32_t size;
    /* A value for KEEL_ROLE_AGENT fields that no other plugin of this process has. Give the device
     * its name with a KEEL_SHAPE_DESCRIPTION, in keel_plugin.trace_opened. */
    uint64_t (*new_agent)(void);

    /* Slow. Make it before the device starts the work that you will time, and make another if the
     * counter is reset. It lasts for good. NULL, with a message, if the config is wrong. */
    keel_device_clock* (*new_clock)(const keel_device_clock_config*);
    /* The time of a reading that the device took, for keel_occurrence. It follows the device's
     * drift, by reading both clocks again whenever `ticks` is past what it has measured: in the
     * long run, every 50 ms at most. It keeps the order of readings, and takes no lock. */
    uint64_t (*to_ns)(keel_device_clock*, uint64_t ticks);
} keel_devices;

#ifdef __cplusplus
}
#endif
#endif
