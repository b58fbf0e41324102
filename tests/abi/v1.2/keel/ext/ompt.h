/* Lets a subscriber attach 64 bits of its own, called a slot, to each OpenMP thread, region, task
 * and target region. A slot works as an OMPT tool's ompt_data_t does. For example, what you store
 * when a task is created is there when the task runs, on any thread. The ompt plugin provides this
 * service. */
#ifndef KEEL_EXT_OMPT_H
#define KEEL_EXT_OMPT_H

#include <keel/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KEEL_OMPT_SERVICE "keel.ompt/1"

/* The number of slots that all the subscribers of a process can reserve together. */
#define KEEL_OMPT_MAX_SLOTS 8

/* Says which ompt_data_t argument of the OMPT callback is meant. */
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
    /* Reserves a slot and returns its number. Call it in keel_plugin.start. Returns -1 if no slot
     * is left, or if the OpenMP runtime has already started. */
    int (*reserve_slot)(void);
    /* Returns the slot that belongs to one argument of the OMPT callback behind the current event,
     * or NULL if that callback has no such argument. Call it in the on_event of a
     * KEEL_SINK_CALLBACK context.
     *
     * The ompt plugin owns the slot. It has the size of an ompt_data_t, starts as 0, and is valid
     * until its thread, region or task ends. */
    uint64_t* (*data)(int slot, keel_ompt_argument);
} keel_ompt;

#ifdef __cplusplus
}
#endif
#endif
