/* An OpenMP runtime that has no callback for waits, and that offloads one kernel and one copy. It
 * prints the numbers that the tool gave those, and the stack that its callbacks used. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdio.h>
#include <string.h>

#include "stack_use.h"

static ompt_callback_t callbacks[64];

static ompt_set_result_t set_callback(ompt_callbacks_t id, ompt_callback_t callback) {
    if (id == ompt_callback_sync_region_wait) return ompt_set_never;
    callbacks[id] = callback;
    return ompt_set_always;
}

static ompt_interface_fn_t lookup(const char* name) {
    return strcmp(name, "ompt_set_callback") == 0 ? (ompt_interface_fn_t)set_callback : NULL;
}

#define CALL(name, ...) \
    MEASURE(most, ((ompt_callback_##name##_t)callbacks[ompt_callback_##name])(__VA_ARGS__))

int main(void) {
    typedef ompt_start_tool_result_t* (*start_tool)(unsigned, const char*);
    ompt_start_tool_result_t* tool =
        ((start_tool)dlsym(RTLD_DEFAULT, "ompt_start_tool"))(0, "other");
    tool->initialize(lookup, 0, &tool->tool_data);

    size_t most = 0;
    ompt_data_t thread = {0}, region = {0}, task = {0}, worker = {0}, target = {0};
    ompt_id_t kernel = 0, copy = 0;
    CALL(thread_begin, ompt_thread_initial, &thread);
    CALL(parallel_begin, &task, NULL, &region, 2, (int)ompt_parallel_team, (void*)main);
    CALL(implicit_task, ompt_scope_begin, &region, &worker, 2, 1, ompt_task_implicit);
    CALL(target_emi, ompt_target, ompt_scope_begin, 0, &worker, NULL, &target, (void*)printf);
    CALL(target_submit_emi, ompt_scope_beginend, &target, &kernel, 1);
    CALL(target_data_op_emi, ompt_scope_beginend, NULL, &target, &copy, ompt_target_data_alloc,
         NULL, 0, NULL, 0, 8, NULL);
    printf(" kernel=%d copy=%d stack=%zu\n", (int)kernel, (int)copy, most);
    return 0;
}
