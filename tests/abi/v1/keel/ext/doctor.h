/* A plugin's lines in `keel doctor`. It runs in the keel command; the plugin is not started. */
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

typedef struct keel_checkup {
    uint32_t size;
    /* One line: what was checked, what was found and, unless all is well, what to do (or NULL).
     * The texts are copied. */
    void (*report)(const struct keel_checkup*, keel_health, const char* subject, const char* found,
                   const char* advice);
} keel_checkup;

typedef struct keel_doctor {
    uint32_t size;
    void (*check)(const keel_host*, const keel_checkup*);
} keel_doctor;

#ifdef __cplusplus
}
#endif
#endif
