/* Slots of a subscriber's own in OpenMP's threads, regions, tasks and target regions. They serve as
 * the ompt_data_t of an OMPT tool does: what is stored when a task is created is there when the
 * task runs, on whichever thread. The ompt plugin provides this service. */
#ifndef KEEL_EXT_OMPT_H
#define KEEL_EXT_OMPT_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_OMPT_SERVICE "keel.ompt/1"

/* Among all the subscribers of a process. */
#define KEEL_OMPT_MAX_SLOTS 8

/* The ompt_data_t arguments of an OMPT callback. */
typedef enum keel_ompt_argument {
    KEEL_OMPT_THREAD = 0,   /* the calling thread, in every callback */
    KEEL_OMPT_PARALLEL = 1, /* parallel_data */
    /* task_data, encountering_task_data, prior_task_data or src_task_data */
    KEEL_OMPT_TASK = 2,
    KEEL_OMPT_OTHER_TASK = 3, /* new_task_data, next_task_data or sink_task_data */
    KEEL_OMPT_TARGET = 4      /* target_data */
} keel_ompt_argument;

typedef struct keel_ompt {
    uint32_t size;
    /* Call in keel_plugin.start. Returns the number of a slot, or -1 if none is left or the OpenMP
     * runtime has already started. */
    int (*reserve_slot)(void);
    /* Call in the on_event of a KEEL_SINK_CALLBACK context. Returns the slot in an argument of the
     * OMPT callback that raised the event, or NULL if it has no such argument. A slot has the size
     * of an ompt_data_t and starts as 0. It lasts until its thread, region or task ends. */
    uint64_t* (*data)(int slot, keel_ompt_argument);
} keel_ompt;

#ifdef __cplusplus
}
#endif
#endif
