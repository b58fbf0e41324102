/* Helps a plugin that traces an accelerator. It gives each device a number, and converts the
 * device's clock to the trace's. docs/accelerators.md is the guide.
 *
 * Keel provides this service from interface 1.2, and any thread may call any function. */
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
    /* If the device's counter wraps, its width in bits, and otherwise 0. Convert each reading of
     * such a counter before half of its period has passed. */
    uint32_t bits;
    /* The counter's rate. It is needed only with `bits`, and may be rough, since Keel measures the
     * true rate. */
    uint64_t ticks_per_second;
    /* Returns the present value of the device's counter. Keel calls it inside new_clock and to_ns,
     * on their caller's thread, and never on two threads at once. */
    uint64_t (*read)(void* user);
    void* user;
} keel_device_clock_config;

typedef struct keel_devices {
    uint32_t size;
    /* Returns a device number for KEEL_ROLE_AGENT fields, which no other plugin of this process
     * has. To name the device, record a KEEL_SHAPE_DESCRIPTION event in
     * keel_plugin.trace_opened. */
    uint64_t (*new_agent)(void);

    /* Slow. Makes a clock for one device. Call it before the device starts the work that you will
     * time, and again if the counter is reset. Keel copies the config and owns the clock, which is
     * valid until the process ends. If the config is wrong, it prints a message and returns
     * NULL. */
    keel_device_clock* (*new_clock)(const keel_device_clock_config*);
    /* Converts a reading of the device's counter to nanoseconds for keel_occurrence. It keeps the
     * order of readings, and takes no lock.
     *
     * To follow the device's drift, it reads both clocks again when `ticks` is later than its last
     * measurement. It does that often at first, and later at most every 50 ms. */
    uint64_t (*to_ns)(keel_device_clock*, uint64_t ticks);
} keel_devices;

#ifdef __cplusplus
}
#endif
#endif
