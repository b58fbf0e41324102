#include "tool.hpp"

#include <link.h>

#include <keel/cpp/plugin.hpp>
#include <set>
#include <string_view>

#include "callbacks.hpp"
#include "other_tools.hpp"
#include "relay.hpp"

namespace keel::ompt {
namespace {

struct Callback {
    ompt_callbacks_t id;
    std::string_view category;
    ompt_callback_t alone;
    ompt_callback_t shared;
};

template <ompt_callbacks_t Id, auto Ours, int... Roles>
Callback callback(std::string_view category) {
    return {Id, category, reinterpret_cast<ompt_callback_t>(Ours),
            reinterpret_cast<ompt_callback_t>(Relay<Id, Ours, Roles...>::call)};
}

void on_thread_end_alone(ompt_data_t* thread_data) {
    on_thread_end(thread_data);
    release_thread();
}

auto callbacks() {
    constexpr int thread = KEEL_OMPT_THREAD;
    constexpr int parallel = KEEL_OMPT_PARALLEL;
    constexpr int task = KEEL_OMPT_TASK;
    constexpr int other = KEEL_OMPT_OTHER_TASK;
    constexpr int target = KEEL_OMPT_TARGET;
    Callback thread_end = callback<ompt_callback_thread_end, on_thread_end, thread>("threads");
    thread_end.alone = reinterpret_cast<ompt_callback_t>(on_thread_end_alone);
    return std::array{
        callback<ompt_callback_thread_begin, on_thread_begin, thread>("threads"),
        thread_end,
        callback<ompt_callback_parallel_begin, on_parallel_begin, task, parallel>("regions"),
        callback<ompt_callback_parallel_end, on_parallel_end, parallel, task>("regions"),
        callback<ompt_callback_implicit_task, on_implicit_task, parallel, task>("regions"),
        callback<ompt_callback_cancel, on_cancel, task>("regions"),
        callback<ompt_callback_error, on_error>("regions"),
        callback<ompt_callback_work, on_work, parallel, task>("worksharing"),
        callback<ompt_callback_masked, on_masked, parallel, task>("worksharing"),
        callback<ompt_callback_reduction, on_reduction, parallel, task>("worksharing"),
        callback<ompt_callback_sync_region, on_sync_region, parallel, task>("barriers"),
        callback<ompt_callback_sync_region_wait, on_sync_region_wait, parallel, task>("barriers"),
        callback<ompt_callback_task_create, on_task_create, task, other>("tasks"),
        callback<ompt_callback_task_schedule, on_task_schedule, task, other>("tasks"),
        callback<ompt_callback_dependences, on_dependences, task>("tasks"),
        callback<ompt_callback_task_dependence, on_task_dependence, task, other>("tasks"),
        callback<ompt_callback_lock_init, on_lock_init>("locks"),
        callback<ompt_callback_lock_destroy, on_lock_destroy>("locks"),
        callback<ompt_callback_mutex_acquire, on_mutex_acquire>("locks"),
        callback<ompt_callback_mutex_acquired, on_mutex_acquired>("locks"),
        callback<ompt_callback_mutex_released, on_mutex_released>("locks"),
        callback<ompt_callback_nest_lock, on_nest_lock>("locks"),
        callback<ompt_callback_device_initialize, on_device_initialize>("targets"),
        callback<ompt_callback_device_finalize, on_device_finalize>("targets"),
        callback<ompt_callback_device_load, on_device_load>("targets"),
        callback<ompt_callback_target_emi, on_target, task, target_task, target>("targets"),
        callback<ompt_callback_target_data_op_emi, on_target_data_op, target_task, target>(
            "targets"),
        callback<ompt_callback_target_submit_emi, on_target_submit, target>("targets"),
        callback<ompt_callback_target_map, on_target_map>("targets"),
        callback<ompt_callback_dispatch, on_dispatch, parallel, task>("chunks"),
        callback<ompt_callback_flush, on_flush, thread>("flushes"),
    };
}

const keel_setting* chosen_categories = nullptr;
std::atomic<bool> started{false};
bool shares_slots = false;

bool is_chosen(std::string_view category) {
    const std::span chosen(chosen_categories->items, chosen_categories->count);
    return std::ranges::any_of(
        chosen, [category](std::string_view name) { return name == category || name == "all"; });
}

/// Switches off the events of a callback that is registered only to keep our state right.
template <const auto&... S>
void mute() {
    static constexpr keel_type off{};
    ((Event<S>::handle = &off), ...);
}

void find_runtime_code(ompt_function_lookup_t inside) {
    dl_iterate_phdr(
        [](dl_phdr_info* object, size_t, void* address) {
            for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
                const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
                if (segment.p_type != PT_LOAD ||
                    reinterpret_cast<uintptr_t>(address) - begin >= segment.p_memsz)
                    continue;
                // A runtime that is linked into the program cannot be told from the user's code.
                if (object->dlpi_name[0] != '\0') runtime_code = {begin, segment.p_memsz};
                return 1;
            }
            return 0;
        },
        reinterpret_cast<void*>(inside));
}

/// Without this, a report with no waits or no offload would read as a fact about the program.
void note_unreported(const std::set<std::string_view>& categories) {
    std::string names;
    for (const std::string_view name : categories) names.append(names.empty() ? "" : ", ") += name;
    if (names.empty()) return;
    host->note(host, ("this OpenMP runtime does not report every event of these categories, so "
                      "the trace may lack some or all of them: " +
                      names)
                         .c_str());
}

void register_callbacks(ompt_function_lookup_t lookup) {
    std::set<std::string_view> unreported;
    const auto set_callback = reinterpret_cast<ompt_set_callback_t>(lookup("ompt_set_callback"));
    for (const Callback& entry : callbacks()) {
        // Threads are always followed. Barriers need the regions, whose ends clip them, and shared
        // slots need the begin and end of all that has slots.
        const bool follows_regions = entry.id >= ompt_callback_parallel_begin &&
                                     entry.id <= ompt_callback_implicit_task &&
                                     entry.category == "regions" && is_chosen("barriers");
        recording[entry.id] =
            is_chosen(entry.category) || entry.category == "threads" || follows_regions;
        if (!recording[entry.id] && !(shares_slots && entry.id <= ompt_callback_implicit_task))
            continue;
        const ompt_set_result_t result =
            set_callback(entry.id, shares_slots ? entry.shared : entry.alone);
        // No libomp has target_map, and no report needs it.
        if (result != ompt_set_always && is_chosen(entry.category) &&
            entry.id != ompt_callback_target_map)
            unreported.insert(entry.category);
    }
    note_unreported(unreported);
}

int initialize(ompt_function_lookup_t lookup, int initial_device, ompt_data_t* other_tool) {
    on_keel_stack([lookup] {
        find_runtime_code(lookup);
        register_callbacks(lookup);
    });
    if (other_tool->ptr != nullptr)
        start_chained_tool(static_cast<ompt_start_tool_result_t*>(other_tool->ptr), lookup,
                           initial_device);
    return 1;
}

// The trace needs nothing from this, as it never comes after _exit or an exit inside a region.
void finalize(ompt_data_t* /*other_tool*/) { stop_chained_tool(); }

}  // namespace

void choose_categories(const keel_setting& categories) {
    chosen_categories = &categories;
    records_frames = is_chosen("frames");
    if (!is_chosen("threads")) mute<schema::thread, schema::async_thread>();
    if (!is_chosen("regions"))
        mute<schema::parallel, schema::parallel_with_frame, schema::implicit_task,
             schema::initial_task, schema::async_initial_task>();
}

void* start_tool(unsigned omp_version, const char* runtime_version, keel_ompt_start_tool next) {
    static ompt_start_tool_result_t tool{initialize, finalize, {}};
    // OMP_TOOL_LIBRARIES may name Keel too.
    static std::atomic<bool> searching{false};
    if (searching.exchange(true)) return nullptr;
    ompt_start_tool_result_t* other = nullptr;
    guarded(host, [&] { other = find_other_tool(omp_version, runtime_version, next); });
    searching = false;

    if (!started.exchange(true)) {
        tool.tool_data.ptr = other;
        shares_slots = close_reservations() || other != nullptr;
    } else if (other != nullptr || tool.tool_data.ptr != nullptr) {
        host->note(host,
                   "a second OpenMP runtime started beside another OMPT tool; Keel traces only the "
                   "first runtime");
        return other;
    }
    return &tool;
}

bool tool_was_started() { return started; }

ompt_callback_t relay_for(ompt_callbacks_t id) {
    for (const Callback& entry : callbacks())
        if (entry.id == id) return entry.shared;
    return nullptr;
}

}  // namespace keel::ompt
