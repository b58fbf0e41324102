// Calls to CUDA's runtime and driver. They come through CUPTI's callbacks rather than its records,
// so they nest in the program's ranges, and a call that never returns is in the trace.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <support/patterns.hpp>
#include <support/program_pause.hpp>

#include "events.hpp"
#include "tracer.hpp"

namespace keel::cuda_tracer {
namespace {

using support::matches_any;
using Patterns = std::vector<std::string>;

/// Room for a CUPTI that is newer than our headers; that of CUDA 13.0 has about 830 in the driver.
constexpr CUpti_CallbackId most_functions = 2048;

enum class Role : uint8_t {
    plain,
    queues_work,
    copies,  ///< queues work, and its first arguments are the destination and the source
    starts_profiler,
    stops_profiler
};

/// Which of a call's first two arguments are a stream and an event; -1 for none.
struct Handles {
    int8_t stream = -1;
    int8_t event = -1;

    [[nodiscard]] bool any() const { return stream >= 0 || event >= 0; }
};

struct Function {
    std::string name;
    std::atomic<keel_string> label = 0;  ///< interned at the first call, as most are never called
    Role role = Role::plain;
    bool recorded = false;
    bool has_stack = false;
    Handles handles;
    bool is_per_thread = false;  ///< its default stream is the thread's own
};

/// Without the suffixes for its revision and for the default stream: "cudaMemcpy_ptds_v7000".
std::string plain_name(std::string_view name) {
    name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
    return std::string(name.substr(0, name.find('_')));
}

Role role_of(const std::string& name) {
    const auto is = [&](const Patterns& patterns) { return matches_any(patterns, name.c_str()); };
    if (is({"*ProfilerStart"})) return Role::starts_profiler;
    if (is({"*ProfilerStop"})) return Role::stops_profiler;
    if (is({"cudaMemcpy", "cudaMemcpyAsync", "cuMemcpy", "cuMemcpyAsync", "cuMemcpy[HD]to[HD]*"}))
        return Role::copies;
    if (is({"*Node*"})) return Role::plain;
    return is({"*Launch*", "*Memcpy*", "*Memset*"}) ? Role::queues_work : Role::plain;
}

Handles handles_of(const std::string& name) {
    const auto is = [&](const Patterns& patterns) { return matches_any(patterns, name.c_str()); };
    if (is({"cuEventRecord*", "cudaEventRecord*"})) return {.stream = 1, .event = 0};
    if (is({"cuStreamWaitEvent", "cudaStreamWaitEvent"})) return {.stream = 0, .event = 1};
    if (is({"cuStreamSynchronize", "cudaStreamSynchronize"})) return {.stream = 0};
    if (is({"cuEventSynchronize", "cudaEventSynchronize"})) return {.event = 0};
    return {};
}

void* argument_of(const CUpti_CallbackData& call, int8_t index) {
    return static_cast<void* const*>(call.functionParams)[index];
}

/// Whether it launches, copies, allocates or waits.
bool is_default(const Function& function) {
    return function.role != Role::plain ||
           matches_any(
               {"*Synchronize", "*StreamWait*", "cudaMalloc*", "cudaFree*", "*HostAlloc",
                "*HostRegister", "*HostUnregister", "cuMemAlloc*", "cuMemFree*", "cuMemCreate",
                "cuMemRelease", "cuMemMap", "cuMemUnmap", "*MemPrefetch*", "*GraphInstantiate*"},
               function.name.c_str());
}

struct Thread {
    uint32_t tid = 0;
    uint32_t last_launch = 0;  ///< its correlation ID
    bool in_runtime = false;   ///< inside a recorded call to the runtime
};
// Any other model has the loader allocate, on the caller's stack, at each thread's first call.
constinit thread_local Thread thread [[gnu::tls_model("initial-exec")]];

class Calls {
public:
    Calls(Host host, const Cupti& cupti, Launches& launches, Timing& timing)
        : host_(host), cupti_(cupti), pause_(host), launches_(launches), timing_(timing) {
        const auto forward = [](void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                const void* call) {
            static_cast<Calls*>(self)->on_call(domain, id,
                                               *static_cast<const CUpti_CallbackData*>(call));
        };
        CUpti_SubscriberHandle subscriber = nullptr;
        cupti.check(cupti.cuptiSubscribe(&subscriber, forward, this), "start");
        pthread_atfork(nullptr, nullptr, [] { thread.tid = 0; });

        const Patterns chosen = host.list_option("api");
        const Patterns excluded = host.list_option("exclude");
        const bool with_defaults = std::ranges::count(chosen, "default") != 0;
        if (chosen != Patterns{"default"})
            if (const keel_type* type = host->declare(host.get(), &bare_api_event))
                Event<bare_api_event>::handle = type;
        for (const auto domain : {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_DRIVER_API}) {
            for (CUpti_CallbackId id = 1; id < most_functions; ++id) {
                const char* name = nullptr;
                if (cupti.cuptiGetCallbackName(domain, id, &name) != CUPTI_SUCCESS) continue;
                Function& function = function_at(domain, id);
                function.name = plain_name(name);
                function.role = role_of(function.name);
                function.has_stack = is_default(function);
                function.handles = handles_of(function.name);
                function.is_per_thread =
                    std::string_view(name).find("_ptsz") != std::string_view::npos;
                function.recorded =
                    ((with_defaults && (function.has_stack || function.handles.any())) ||
                     matches_any(chosen, function.name.c_str())) &&
                    !matches_any(excluded, function.name.c_str());
                if (function.recorded || function.role != Role::plain)
                    cupti.cuptiEnableCallback(1, subscriber, domain, id);
            }
        }
        note_unmatched(chosen);
        note_unmatched(excluded);
    }

private:
    Function& function_at(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
        return functions_[(domain == CUPTI_CB_DOMAIN_DRIVER_API ? most_functions : 0) + id];
    }

    void note_unmatched(const Patterns& patterns) const {
        for (const std::string& pattern : patterns)
            if (pattern != "default" && std::ranges::none_of(functions_, [&](const Function& f) {
                    return fnmatch(pattern.c_str(), f.name.c_str(), 0) == 0;
                }))
                host_.note("no CUDA function matches \"" + pattern + "\"");
    }

    void on_call(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
        const bool is_runtime = domain == CUPTI_CB_DOMAIN_RUNTIME_API;
        if ((!is_runtime && domain != CUPTI_CB_DOMAIN_DRIVER_API) || id >= most_functions) return;
        Function& function = function_at(domain, id);
        // What the runtime asks of the driver is part of the program's call, not another one.
        const bool recorded = function.recorded && (is_runtime || !thread.in_runtime);
        const bool enters = call.callbackSite == CUPTI_API_ENTER;
        if (is_runtime && recorded) thread.in_runtime = enters;
        if (enters) return enter(function, recorded, call);

        const uint32_t result = recorded && call.functionReturnValue != nullptr
                                    ? *static_cast<const uint32_t*>(call.functionReturnValue)
                                    : 0;
        if (recorded && function.handles.any())
            end_order(function, call, result);
        else if (recorded && function.has_stack)
            Event<api_event>::end(*call.correlationData, result);
        else if (recorded)
            Event<bare_api_event>::end(*call.correlationData, result);
        if (function.role == Role::stops_profiler) set_paused(true);
    }

    void enter(Function& function, bool recorded, const CUpti_CallbackData& call) {
        if (function.role == Role::starts_profiler) set_paused(false);
        bool muted = false;
        if (recorded) {
            *call.correlationData = begin(function, call);
            muted = *call.correlationData == 0 && Event<api_event>::enabled();
        }
        if (function.role != Role::queues_work && function.role != Role::copies) return;
        // The driver's call has the number of the runtime's around it.
        if (!recorded && thread.last_launch == call.correlationId) return;
        thread.last_launch = call.correlationId;

        if (thread.tid == 0) thread.tid = static_cast<uint32_t>(syscall(SYS_gettid));
        const uint32_t wanted = muted ? 0 : wanted_work();
        if (wanted != 0 && !timing_.keep_on()) slowly(host_, [&] { timing_.switch_on(); });
        launches_.add(call.correlationId,
                      {host_->current_id(), thread.tid, wanted, function.role == Role::copies});
        if (function.role == Role::copies) {
            const auto& arguments = *static_cast<const cuMemcpy_params*>(call.functionParams);
            launches_.addresses.put(call.correlationId, {.words = {arguments.src, arguments.dst}});
        }
    }

    keel_id begin(Function& function, const CUpti_CallbackData& call) const {
        const keel_string label = label_of(function);
        if (!function.handles.any())
            return function.has_stack ? Event<api_event>::begin(label)
                                      : Event<bare_api_event>::begin(label);
        const uint64_t event =
            function.handles.event >= 0
                ? reinterpret_cast<uintptr_t>(argument_of(call, function.handles.event))
                : KEEL_NONE;
        return function.has_stack ? Event<order_event>::begin(label, event)
                                  : Event<bare_order_event>::begin(label, event);
    }

    void end_order(const Function& function, const CUpti_CallbackData& call,
                   uint32_t result) const {
        const keel_id id = *call.correlationData;
        uint32_t number = 0;
        const bool has_stream =
            id != 0 && result == 0 && function.handles.stream >= 0 &&
            cupti_.cuptiGetStreamIdEx(
                call.context, static_cast<CUstream>(argument_of(call, function.handles.stream)),
                function.is_per_thread, &number) == CUPTI_SUCCESS;
        const uint64_t stream = has_stream ? number : KEEL_NONE;
        if (function.has_stack)
            Event<order_event>::end(id, result, stream);
        else
            Event<bare_order_event>::end(id, result, stream);
    }

    keel_string label_of(Function& function) const {
        if (function.label.load(std::memory_order_acquire) == 0) [[unlikely]]
            slowly(host_, [&] { function.label = host_.intern(function.name); });
        return function.label.load(std::memory_order_relaxed);
    }

    void set_paused(bool paused) const {
        slowly(host_, [&] { pause_.set(paused); });
    }

    Host host_;
    const Cupti& cupti_;
    support::ProgramPause pause_;
    Launches& launches_;
    Timing& timing_;
    std::array<Function, size_t{2} * most_functions> functions_;
};

}  // namespace

void trace_calls(Host host, const Cupti& cupti, Launches& launches, Timing& timing) {
    new Calls(host, cupti, launches, timing);  // CUPTI holds it until the process is gone
}

}  // namespace keel::cuda_tracer
