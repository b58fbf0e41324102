// Someone else's OMPT tool. It writes its own marks into every ompt_data_t, checks that they come
// back, and prints what it saw when it is finalised. It uses OpenMP 5.0's target callbacks.
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>

// The marks would be wild pointers and impossible IDs to any other reader.
static const uint64_t region_mark = 0xf00d000000000001;
static const uint64_t task_mark = 0xbeef000000000001;

static atomic_long regions, tasks, completed, targets, data_ops, submits, wrong;
static ompt_get_task_info_t get_task_info;

static void expect(const ompt_data_t* data, uint64_t value) { wrong += data->value != value; }

static void mark(ompt_data_t* data, uint64_t value) {
    expect(data, 0);
    data->value = value;
}

static void parallel_begin(ompt_data_t* task, const ompt_frame_t* frame, ompt_data_t* parallel,
                           unsigned requested, int flags, const void* code) {
    expect(task, task_mark);
    mark(parallel, region_mark);
    ++regions;
}

static void implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t* parallel, ompt_data_t* task,
                          unsigned team_size, unsigned index, int flags) {
    if (endpoint == ompt_scope_end) return expect(task, task_mark);
    if (flags & ompt_task_implicit) expect(parallel, region_mark);
    mark(task, task_mark);
}

static void task_create(ompt_data_t* creator, const ompt_frame_t* frame, ompt_data_t* task,
                        int flags, int has_dependences, const void* code) {
    ompt_data_t* current = NULL;
    get_task_info(0, NULL, &current, NULL, NULL, NULL);
    wrong += current != creator;
    expect(creator, task_mark);
    mark(task, task_mark);
    ++tasks;
}

static void task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
    expect(prior, task_mark);
    completed += status == ompt_task_complete;
}

static void task_dependence(ompt_data_t* source, ompt_data_t* sink) {
    wrong += source == sink;
    expect(source, task_mark);
}

static void target(ompt_target_t kind, ompt_scope_endpoint_t endpoint, int device,
                   ompt_data_t* task, ompt_id_t id, const void* code) {
    expect(task, task_mark);
    wrong += id == ompt_id_none;
    targets += kind == ompt_target && endpoint == ompt_scope_begin;
}

static void data_op(ompt_id_t id, ompt_id_t operation_id, ompt_target_data_op_t operation,
                    void* source, int source_device, void* destination, int destination_device,
                    size_t bytes, const void* code) {
    ++data_ops;
}

static void submit(ompt_id_t id, ompt_id_t operation_id, unsigned teams) { ++submits; }

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t* tool_data) {
    const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    get_task_info = (ompt_get_task_info_t)lookup("ompt_get_task_info");
    set(ompt_callback_parallel_begin, (ompt_callback_t)parallel_begin);
    set(ompt_callback_implicit_task, (ompt_callback_t)implicit_task);
    set(ompt_callback_task_create, (ompt_callback_t)task_create);
    set(ompt_callback_task_schedule, (ompt_callback_t)task_schedule);
    set(ompt_callback_task_dependence, (ompt_callback_t)task_dependence);
    set(ompt_callback_target, (ompt_callback_t)target);
    set(ompt_callback_target_data_op, (ompt_callback_t)data_op);
    set(ompt_callback_target_submit, (ompt_callback_t)submit);
    expect(tool_data, 7);
    return 1;
}

static void finalize(ompt_data_t* tool_data) {
    printf("guest: wrong=%ld regions=%ld tasks=%ld completed=%ld targets=%ld ops=%ld submits=%ld\n",
           wrong, regions, tasks, completed, targets, data_ops, submits);
    fflush(stdout);
}

ompt_start_tool_result_t* ompt_start_tool(unsigned version, const char* runtime) {
    static ompt_start_tool_result_t tool = {initialize, finalize, {7}};
    return &tool;
}
