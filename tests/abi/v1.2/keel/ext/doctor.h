/* Lets a plugin add its own checks to `keel doctor`. It runs in the keel command, on one thread,
 * and the plugin's `start` is not called there. */
#ifndef KEEL_EXT_DOCTOR_H
#define KEEL_EXT_DOCTOR_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_DOCTOR_SERVICE "keel.doctor/1"

typedef enum keel_health {
    KEEL_HEALTH_OK = 0,
    KEEL_HEALTH_LIMITED = 1, /* the plugin works, but records less */
    KEEL_HEALTH_BROKEN = 2   /* the plugin cannot record anything on this machine */
} keel_health;

/* Keel owns this struct, which is valid during `check`. */
typedef struct keel_checkup {
    uint32_t size;
    /* Prints one line. `subject` is what was checked, `found` is the result, and `advice` says what
     * to do about a problem, or is NULL. Keel copies the texts. */
    void (*report)(const struct keel_checkup*, keel_health, const char* subject, const char* found,
                   const char* advice);
} keel_checkup;

typedef struct keel_doctor {
    uint32_t size;
    /* Checks this machine, and calls `report` once for each result. */
    void (*check)(const keel_host*, const keel_checkup*);
} keel_doctor;

#ifdef __cplusplus
}
#endif
#endif
