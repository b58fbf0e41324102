#include "contexts.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <runtime/structs.hpp>
#include <stdexcept>

#include "batches.hpp"
#include "clock.hpp"
#include "critical_section.hpp"
#include "process.hpp"
#include "thread.hpp"
#include "timers.hpp"

namespace keel::runtime {
namespace {

constinit std::array<keel_context*, KEEL_MAX_CONTEXTS> contexts{};
constinit std::atomic<uint32_t> context_count = 0;
constinit std::atomic<keel_context*> main_context = nullptr;
constinit std::atomic<uint64_t> main_started_ns = 0;
constinit std::atomic<bool> available = false;
constinit std::atomic<bool> background_thread_running = false;

bool matches_any(const std::vector<std::string>& patterns, const Type& type) {
    return std::any_of(patterns.begin(), patterns.end(), [&](const std::string& pattern) {
        return fnmatch(pattern.c_str(), type.kind.c_str(), 0) == 0 ||
               fnmatch(pattern.c_str(), (type.kind + ":" + type.name).c_str(), 0) == 0;
    });
}

void apply_filter(const keel_context& context, Type& type) {
    if ((context.include.empty() || matches_any(context.include, type)) &&
        !matches_any(context.exclude, type))
        type.wanted_by |= uint32_t{1} << context.index;
}

void update_enabled(Type& type) {
    uint32_t enabled = type.schema.shape == KEEL_SHAPE_DESCRIPTION ? trace_bit : 0;
    for (uint32_t i = 0; i < context_count; ++i) {
        const bool is_trace = contexts[i]->config.sink == KEEL_SINK_TRACE;
        if ((type.wanted_by >> i & 1) == 0) continue;
        if (contexts[i]->running)
            enabled |= is_trace ? trace_bit : subscriber_bit(i);
        else if (is_trace && !background_thread_running)
            enabled |= wake_bit;
    }
    if (!available) enabled &= ~(trace_bit | wake_bit);
    if ((enabled & trace_bit) != 0 && background_thread_running) type.ever_traced = true;
    __atomic_store_n(&type.enabled, enabled, __ATOMIC_RELEASE);
}

void set_and_update(std::atomic<bool>& flag, bool value) {
    const std::lock_guard lock(registry_mutex());
    flag = value;
    for (uint32_t i = 0; i < type_count(); ++i) update_enabled(type_at(i));
}

keel_context* add_context(const keel_host* owner, const keel_context_config& config,
                          std::vector<std::string> include, std::vector<std::string> exclude) {
    const std::lock_guard lock(registry_mutex());
    const uint32_t index = context_count;
    if (index == contexts.size()) throw std::length_error("all 30 contexts are in use");
    auto* context = new keel_context{index, config, std::move(include), std::move(exclude), owner};
    for (uint32_t i = 0; i < type_count(); ++i) apply_filter(*context, type_at(i));
    contexts[index] = context;
    context_count = index + 1;
    return context;
}

keel_context* create(const keel_host* owner, const keel_context_config* given) {
    if (given == nullptr || given->size < least_context_size)
        throw std::invalid_argument("a context needs size = sizeof(keel_context_config)");
    const keel_context_config config = adopt(given);
    if (config.sink > KEEL_SINK_BATCH) throw std::invalid_argument("a context's sink is unknown");
    if (config.sink == KEEL_SINK_CALLBACK && config.on_event == nullptr)
        throw std::invalid_argument("a callback context needs on_event");
    if (config.sink == KEEL_SINK_BATCH && config.on_batch == nullptr)
        throw std::invalid_argument("a batch context needs on_batch");
    return add_context(owner, config, strings_of(config.include), strings_of(config.exclude));
}

void flush(keel_context& context) {
    if (context.config.sink == KEEL_SINK_BATCH) {
        process().batches[context.index].deliver(context);
    } else if (context.config.sink == KEEL_SINK_TRACE) {
        if (Trace* trace = process().trace) trace->flush();
    }
}

/// Trace contexts share the stack of the trace's bit.
ExternalIds& external_ids(Thread& thread, const keel_context& context) {
    if (context.config.sink != KEEL_SINK_TRACE) return thread.cold().subscriber_ids[context.index];
    thread.restate();
    return thread.cold().trace_ids;
}

constexpr keel_contexts service{
    .size = sizeof(keel_contexts),
    .create =
        [](const keel_host* owner, const keel_context_config* config) {
            return in_critical_section([&] { return create(owner, config); });
        },
    .main = [] { return main_context.load(); },
    .start =
        [](keel_context* context) {
            if (context == main_context && !context->running) restart_watch();
            in_critical_section([&] { set_and_update(context->running, true); });
        },
    .stop =
        [](keel_context* context) {
            in_critical_section([&] { set_and_update(context->running, false); });
        },
    .is_running = [](const keel_context* context) -> int { return context->running; },
    .flush = [](keel_context* context) { in_critical_section([&] { flush(*context); }); },
    .push_external_id =
        [](keel_context* context, uint64_t id) {
            catch_and_log([&] { external_ids(this_thread(), *context).push(id); });
        },
    .pop_external_id =
        [](keel_context* context) {
            return catch_and_log([&] { return external_ids(this_thread(), *context).pop(); });
        },
    .schema_count = type_count,
    .schema = [](uint32_t type) -> const keel_schema* {
        return type < type_count() ? &type_at(type).schema : nullptr;
    },
    .string =
        [](keel_string handle) { return handle < string_count() ? string_at(handle) : nullptr; },
};

}  // namespace

const keel_contexts& contexts_service() { return service; }
keel_context& context_at(uint32_t index) { return *contexts[index]; }

void apply_filters(Type& type) {
    for (uint32_t i = 0; i < context_count; ++i) apply_filter(*contexts[i], type);
    update_enabled(type);
}

void create_main_context(const std::vector<std::string>& include,
                         const std::vector<std::string>& exclude) {
    main_context = add_context(
        nullptr, {.size = sizeof(keel_context_config), .sink = KEEL_SINK_TRACE}, include, exclude);
    set_and_update(main_context.load()->running, true);
}

void restart_watch() { main_started_ns = clock::now_ns(); }

uint64_t watched_ns() {
    const keel_context* main = main_context;
    const uint64_t since_ns = main_started_ns;
    return main != nullptr && main->running ? clock::now_ns() - since_ns : 0;
}

void set_trace_available(bool is_available) { set_and_update(available, is_available); }
void set_background_thread_running(bool running) {
    set_and_update(background_thread_running, running);
}
bool trace_available() { return available; }
bool is_background_thread_running() { return background_thread_running; }

bool has_subscriber(const keel_host* owner) {
    return std::any_of(contexts.begin(), contexts.begin() + context_count, [owner](auto* context) {
        return context->owner == owner && context->config.sink != KEEL_SINK_TRACE;
    });
}

void close_contexts(const keel_host* owner) {
    if (CriticalSection::interrupted()) return;
    close_timers(owner);
    for (uint32_t i = 0; i < context_count; ++i) {
        keel_context& context = *contexts[i];
        if (context.owner != owner || context.config.sink == KEEL_SINK_TRACE) continue;
        service.stop(&context);
        service.flush(&context);
        context.closed = true;
    }
}

}  // namespace keel::runtime
