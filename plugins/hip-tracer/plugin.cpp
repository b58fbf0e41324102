// Records the HIP calls that the shim passes on, and tells hsa-tracer which stream each works for.
#include <keel/ext/hsa_streams.h>
#include <keel/ext/late_start.h>

#include <atomic>
#include <bit>
#include <support/missing_shim.hpp>
#include <support/program_pause.hpp>
#include <support/shared_map.hpp>
#include <support/slow_steps.hpp>

#include "library.hpp"

namespace keel::hip {
namespace {

using support::api::load;
using support::api::Word;

constexpr const char* shim_path = "../shims/libkeel-hip.so";

/// HIP's handles for the default streams.
constexpr uint64_t null_stream = 0;
constexpr uint64_t legacy_stream = 1;
constexpr uint64_t per_thread_stream = 2;

constexpr uint32_t always_open = 1;

/// Our copy of the state that HIP keeps for each thread.
struct ThreadState {
    uint32_t device;
    uint32_t number;  ///< from 1, once it has used a default stream of its own
    uint64_t configured_stream;
    keel_hsa_stream* working_for;  ///< hsa-tracer's, from the first call on
};
constinit thread_local ThreadState thread_state [[gnu::tls_model("initial-exec")]]{};

[[gnu::always_inline]] inline keel_value value_of(const Source& source, Word word) {
    if (source.conversion == Conversion::float_to_double) [[unlikely]]
        return {.f64 = std::bit_cast<float>(static_cast<uint32_t>(word))};
    return {.u64 = source.integer_in(word)};
}

/// Stands for one thread's default stream on one device. It is odd, which no real handle is.
uint64_t per_thread_key(const ThreadState& thread) {
    constexpr int device_shift = 1;
    constexpr int thread_shift = 32;
    return uint64_t{thread.number} << thread_shift | thread.device << device_shift | 1;
}

const Function& function_of(const keel_hip_slot& slot) {
    return *static_cast<const Function*>(__atomic_load_n(&slot.function, __ATOMIC_ACQUIRE));
}

class Tracer {
public:
    explicit Tracer(Host host)
        : host_(host),
          slow_(host),
          hsa_(host.service<keel_hsa_streams>(KEEL_HSA_STREAMS_SERVICE)),
          pause_(host) {}

    /// A program uses few of the functions, so only those get a schema in its trace. Threads that
    /// race make equal ones: a lock might be held at a fork, and a child's destructors call HIP.
    void bind(const keel_hip_shim& shim, keel_hip_slot& slot, const char* entry,
              const uint32_t** gates) {
        guarded(host_, [&] {
            if (const Library* none = nullptr; library_ == nullptr)
                library_.compare_exchange_strong(none, new Library(host_, shim));
            void* none = nullptr;
            __atomic_compare_exchange_n(&slot.function, &none, library().make_function(entry),
                                        false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
            const Function& function = function_of(slot);
            const bool followed = function.role != Role::none && !function.submits();
            gates[0] = followed ? &always_open : &function.type->enabled;
            if (function.submits() && hsa_ != nullptr) {
                gates[1] = &hsa_->kernel_type()->enabled;
                gates[2] = &hsa_->copy_type()->enabled;
            }
        });
    }

    int enter(keel_hip_call& call) {
        if (library().made(call)) return KEEL_HIP_PASS;
        const Function& function = function_of(*call.slot);
        const keel_hsa_stream stream = stream_of(call, function);
        if (function.role == Role::starts_profiler) slow_.run([&] { pause_.set(false); });
        if (function.role == Role::destroys_stream) streams_.take(call.integers[0]);
        if (hsa_ != nullptr) {
            keel_hsa_stream*& own = thread_state.working_for;
            if (own == nullptr) own = hsa_->own_stream();
            const keel_hsa_stream outer = std::exchange(*own, stream);
            call.outer_stream = outer.stream;
            call.outer_device = outer.device;
        }
        call.id = 0;
        if (keel_enabled(function.type) != 0) {
            keel_value values[most_fields];
            keel_value* value = values;
#pragma GCC unroll 4
            for (const MaskedWord input : function.input_words)
                (value++)->u64 = load<Word>(&call, input.offset) & input.mask;
            for (const uint8_t input : function.signed_or_real) {
                const Source& source = function.inputs[input];
                values[input] = value_of(source, load<Word>(&call, source.offset));
            }
            if (function.stream) values[function.stream_input].u64 = stream.stream;
            call.id = keel_begin(function.type, values);
        }
        return function.stack_words;
    }

    void leave(const keel_hip_call& call) {
        const Function& function = function_of(*call.slot);
        const bool succeeded = function.returns_error && static_cast<uint32_t>(call.result) == 0;
        if (hsa_ != nullptr) *thread_state.working_for = {call.outer_stream, call.outer_device};
        if (succeeded && function.role != Role::none) follow(call, function);
        if (call.id != 0) record_end(call, function, succeeded);
        if (function.role == Role::stops_profiler) slow_.run([&] { pause_.set(true); });
    }

    void trace_opened() { has_trace_ = true; }

    void stop() const {
        if (library_ != nullptr ||
            keel_find_function(hip_signature_symbol, nullptr).function == nullptr)
            return;
        if (keel_find_function(KEEL_HIP_SHIM_MARKER, nullptr).function == nullptr)
            support::report_missing_shim(host_, "HIP", shim_path);
        else if (has_trace_)
            host_.note(
                "HIP was loaded, but none of its calls reached Keel: calls made through "
                "dlsym are not recorded, though their kernels and copies are");
    }

private:
    [[nodiscard]] const Library& library() const {
        return *library_.load(std::memory_order_acquire);
    }

    keel_hsa_stream stream_of(const keel_hip_call& call, const Function& function) {
        ThreadState& thread = thread_state;
        uint64_t handle = null_stream;
        if (function.stream)
            handle = load<uint64_t>(&call, function.stream->offset);
        else if (function.role == Role::submits_configured)
            handle = thread.configured_stream;
        else if (function.role != Role::submits_to_default)
            return {KEEL_NONE, function.role == Role::submits ? KEEL_NONE : thread.device};

        if (handle <= legacy_stream && !function.per_thread) return {0, thread.device};
        if (handle <= per_thread_stream) {
            if (thread.number == 0) thread.number = ++thread_count_;
            handle = per_thread_key(thread);
        }
        if (const keel_hsa_stream* known = streams_.find(handle)) return *known;
        const keel_hsa_stream stream = new_stream();  // or it was created through dlsym
        streams_.add(handle, stream);
        return stream;
    }

    /// From 1, in the order of creation; 0 is the null stream.
    keel_hsa_stream new_stream() { return {++stream_count_, thread_state.device}; }

    /// After a call that succeeded.
    void follow(const keel_hip_call& call, const Function& function) {
        if (function.role == Role::creates_stream) {
            streams_.replace(load<uint64_t>(load<const void*>(call.integers)), new_stream());
        } else if (function.role == Role::configures && function.stream) {
            thread_state.configured_stream = load<uint64_t>(&call, function.stream->offset);
        } else if (function.role == Role::sets_device) {
            thread_state.device = static_cast<uint32_t>(call.integers[0]);
        } else if (function.role == Role::moves_device) {
            slow_.run([&] {
                thread_state.device = library().current_device().value_or(thread_state.device);
            });
        }
    }

    [[gnu::always_inline]] keel_value output_of(const Source& source, const void* stored) const {
        const Word word = source.word_stored_at(stored);
        if (source.conversion == Conversion::none) [[likely]]
            return {.u64 = source.sign_extended(word)};
        if (source.conversion == Conversion::float_to_double) return value_of(source, word);
        const keel_hsa_stream* known = streams_.find(word);
        return {.u64 = known != nullptr ? known->stream : 0};
    }

    void record_end(const keel_hip_call& call, const Function& function, bool succeeded) const {
        keel_value values[most_fields];
        keel_value* value = values;
        for (const Source& source : function.outputs) {
            const void* stored = load<const void*>(&call, source.offset);
            *value++ =
                succeeded && stored != nullptr ? output_of(source, stored) : keel_value{KEEL_NONE};
        }
        if (function.returns_error) [[likely]]
            value->u64 = static_cast<uint32_t>(call.result);
        else if (function.result)
            value->u64 = function.result->integer_in(call.result);
        keel_end(function.type, call.id, values);
    }

    Host host_;
    support::SlowSteps slow_;
    const keel_hsa_streams* hsa_;
    support::ProgramPause pause_;
    std::atomic<const Library*> library_ = nullptr;
    /// By handle. HIP has no numbers for streams, and asking it for a stream's device would change
    /// what hipGetLastError returns.
    support::SharedMap<keel_hsa_stream> streams_;
    std::atomic<uint64_t> stream_count_ = 0;
    std::atomic<uint32_t> thread_count_ = 0;
    std::atomic<bool> has_trace_ = false;
};

constexpr keel_hip_calls calls{
    .size = sizeof(keel_hip_calls),
    .bind = [](const keel_hip_shim* shim, keel_hip_slot* slot, const char* entry,
               const uint32_t** gates) { instance<Tracer>->bind(*shim, *slot, entry, gates); },
    .enter = [](keel_hip_call* call) { return instance<Tracer>->enter(*call); },
    .leave = [](keel_hip_call* call) { instance<Tracer>->leave(*call); },
};
constexpr keel_late_start late_start{sizeof(keel_late_start), "hipApiName"};
constexpr keel_service provides[] = {
    {KEEL_HIP_SERVICE, &calls}, {KEEL_LATE_START_SERVICE, &late_start}, {}};
constexpr const char* wants[] = {KEEL_HSA_STREAMS_SERVICE, KEEL_RECORDING_SERVICE, nullptr};

/// Stands for the functions' schemas wherever a plugin's events are listed.
constexpr keel_field api_fields[] = {u64("result").at_end()};
constexpr Schema api_event =
    span("api", api_fields, "A call to the HIP runtime, named for it, with each of its arguments")
        .means(KEEL_MEANING_CALL);

constexpr keel_option options[] = {
    option("api", KEEL_OPTION_LIST, R"(["default"])",
           "Functions to record, as shell patterns; \"default\" is all but the compiler's __hip*"),
    option("exclude", KEEL_OPTION_LIST, "[]", "Functions not to record, whatever api says"),
};

constexpr PluginInfo info{
    .name = "hip-tracer",
    .version = KEEL_VERSION,
    .help = "Calls to the HIP runtime, and the stream and device of each kernel and copy",
    .prefix = "hip",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<api_event>,
    .provides = provides,
    .wants = wants,
    .shim = shim_path,
};

}  // namespace
}  // namespace keel::hip

KEEL_PLUGIN(keel::describe<keel::hip::Tracer>(keel::hip::info))
