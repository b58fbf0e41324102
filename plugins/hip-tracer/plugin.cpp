// Records the HIP calls that the shim passes on, and tells hsa-tracer which stream each works for.
#include <support/loaded.h>

#include <array>
#include <keel/keel.hpp>
#include <support/keep_errno.hpp>
#include <support/missing_shim.hpp>
#include <support/patterns.hpp>
#include <support/program_pause.hpp>

#include "function.hpp"
#include "shim_link.h"
#include "streams.hpp"

namespace keel::hip {
namespace {

using support::keeping_errno;
using Kind = Source::Kind;

constexpr const char* shim_path = "../shims/libkeel-hip.so";
/// Every HIP exports this, and nothing wraps it.
constexpr const char* hip_signature_symbol = "hipApiName";

/// HIP's handles for the default streams.
constexpr uint64_t null_stream = 0;
constexpr uint64_t legacy_stream = 1;
constexpr uint64_t per_thread_stream = 2;

constexpr keel_type never_enabled{};
constexpr uint32_t always_open = 1;

/// What HIP keeps for each thread, and we follow.
struct ThreadState {
    uint32_t device;
    uint64_t configured_stream;
    std::array<uint32_t, 256> own_streams;  ///< the numbers of its default streams, by device
};
constinit thread_local ThreadState thread_state{};

template <class T>
T load(const void* address) {
    T value;
    memcpy(&value, address, sizeof value);
    return value;
}

const void* address_of(const keel_hip_call& call, Source source) {
    return reinterpret_cast<const char*>(&call) + source.offset;
}

/// For a stream, its handle.
keel_value value_at(const void* address, Kind kind) {
    if (kind == Kind::word || kind == Kind::stream) return {.u64 = load<uint64_t>(address)};
    if (kind == Kind::u32) return {.u64 = load<uint32_t>(address)};
    if (kind == Kind::i32) return {.i64 = load<int32_t>(address)};
    if (kind == Kind::f32) return {.f64 = load<float>(address)};
    if (kind == Kind::u16) return {.u64 = load<uint16_t>(address)};
    return {.u64 = load<uint8_t>(address)};
}

bool selects(const std::string& pattern, const std::string& name) {
    if (pattern == "default") return !name.starts_with("__");
    return support::matches_any({pattern}, name.c_str());
}

const char* after(const char* text) { return text + strlen(text) + 1; }

class Tracer {
public:
    explicit Tracer(Host host)
        : host_(host),
          hsa_(host.service<keel_hsa_streams>(KEEL_HSA_STREAMS_SERVICE)),
          pause_(host) {}

    void bind(const keel_hip_shim& shim, keel_hip_slot& slot, const char* entry,
              const uint32_t** gates) {
        keeping_errno(host_, [&] {
            const std::lock_guard lock(mutex_);
            if (!connected_) connect(shim);
            if (slot.function == nullptr) slot.function = make_function(entry);
            const auto& function = *static_cast<const Function*>(slot.function);
            const bool followed = function.role != Role::none && !function.submits();
            gates[0] = followed ? &always_open : &function.type->enabled;
            if (function.submits() && hsa_ != nullptr) {
                gates[1] = &hsa_->kernel_type()->enabled;
                gates[2] = &hsa_->copy_type()->enabled;
            }
        });
    }

    int enter(keel_hip_call& call) {
        // HIP calls some of its own exports; if it jumps to one, that returns to the wrapper.
        if (keel_library_holds(&hip_, call.return_address) || call.return_address == shim_return_)
            return KEEL_HIP_PASS;
        const auto& function = *static_cast<const Function*>(call.slot->function);
        const keel_hsa_stream stream = stream_of(call, function);
        if (function.role == Role::starts_profiler)
            keeping_errno(host_, [&] { pause_.set(false); });
        if (function.role == Role::destroys_stream) forget_stream(call.integers[0]);
        if (hsa_ != nullptr) {
            const keel_hsa_stream outer = hsa_->exchange(stream);
            call.outer_stream = outer.stream;
            call.outer_device = outer.device;
        }
        call.id = 0;
        if (keel_enabled(function.type) != 0) {
            keel_value values[most_fields];
            keel_value* value = values;
            for (const Source source : function.inputs)
                *value++ = source.kind == Kind::stream
                               ? keel_value{.u64 = stream.stream}
                               : value_at(address_of(call, source), source.kind);
            call.id = keel_begin(function.type, values);
        }
        return function.stack_words;
    }

    void leave(const keel_hip_call& call) {
        const auto& function = *static_cast<const Function*>(call.slot->function);
        const bool succeeded = function.returns_error && static_cast<uint32_t>(call.result) == 0;
        if (hsa_ != nullptr) hsa_->exchange({call.outer_stream, call.outer_device});
        if (succeeded && function.role != Role::none) follow(call, function);
        if (call.id != 0) record_end(call, function, succeeded);
        if (function.role == Role::stops_profiler) keeping_errno(host_, [&] { pause_.set(true); });
    }

    void trace_opened() { has_trace_ = true; }

    void stop() const {
        if (connected_ || keel_find_function(hip_signature_symbol, nullptr).function == nullptr)
            return;
        if (strstr(keel_find_function("hipInit", nullptr).library.path, "libkeel-hip") == nullptr)
            support::report_missing_shim(host_, "HIP", shim_path);
        else if (has_trace_)
            host_.note(
                "HIP was loaded, but none of its calls reached Keel: calls made through "
                "dlsym are not recorded, though their kernels and copies are");
    }

private:
    void connect(const keel_hip_shim& shim) {
        shim_return_ = shim.return_address;
        const keel_search found = keel_find_function(hip_signature_symbol, nullptr);
        if (found.function != nullptr) {
            hip_ = found.library;
            get_device_ =
                reinterpret_cast<int (*)(int*)>(keel_library_function(&hip_, "hipGetDevice"));
            learn_errors();
        }
        errors_.push_back({});
        include_ = host_.list_option("api");
        exclude_ = host_.list_option("exclude");
        connected_ = true;
        for (const auto* patterns : {&include_, &exclude_})
            for (const std::string& pattern : *patterns) {
                const char* entry = shim.table;
                while (*entry != '\0' && !selects(pattern, name_of(entry)))
                    entry = after(after(entry));
                if (*entry == '\0')
                    host_.note("the pattern \"" + pattern + "\" matches no HIP function");
            }
    }

    /// From this HIP, whichever release it is. hipGetErrorName neither starts it nor sets an error.
    void learn_errors() {
        constexpr int unknown = 999;
        constexpr int highest = 1100;
        const auto error_name =
            reinterpret_cast<const char* (*)(int)>(keel_library_function(&hip_, "hipGetErrorName"));
        for (int code = 0; error_name != nullptr && code <= highest; ++code)
            if (const char* name = error_name(code);
                code == unknown || strcmp(name, "hipErrorUnknown") != 0)
                errors_.push_back({static_cast<uint64_t>(code), name});
    }

    /// A program uses few of the functions, so only those get a schema in its trace.
    Function* make_function(const char* entry) {
        auto* function = new Function(entry, after(entry), errors_.data());
        const std::string name = function->schema.name;
        const auto chooses = [&](const std::string& pattern) { return selects(pattern, name); };
        if (std::ranges::any_of(include_, chooses) && std::ranges::none_of(exclude_, chooses))
            function->type = host_->declare(host_.get(), &function->schema);
        if (function->type == nullptr) function->type = &never_enabled;
        return function;
    }

    keel_hsa_stream stream_of(const keel_hip_call& call, const Function& function) {
        ThreadState& thread = thread_state;
        uint64_t handle = null_stream;
        if (function.stream)
            handle = load<uint64_t>(address_of(call, *function.stream));
        else if (function.role == Role::submits_configured)
            handle = thread.configured_stream;
        else if (function.role != Role::submits_to_default)
            return {KEEL_NONE, function.role == Role::submits ? KEEL_NONE : thread.device};

        if (handle <= legacy_stream && !function.per_thread) return {0, thread.device};
        if (handle <= per_thread_stream) {
            uint32_t& number = thread.own_streams[thread.device % thread.own_streams.size()];
            if (number == 0) number = static_cast<uint32_t>(streams_.new_number());
            return {number, thread.device};
        }
        const keel_hsa_stream known = streams_.find(handle);
        return known.stream != 0 ? known : add_stream(handle);  // it was created through dlsym
    }

    [[gnu::noinline]] keel_hsa_stream add_stream(uint64_t handle) {
        const keel_hsa_stream stream{streams_.new_number(), thread_state.device};
        keeping_errno(host_, [&] { streams_.set(handle, stream); });
        return stream;
    }

    [[gnu::noinline]] void forget_stream(uint64_t handle) {
        if (handle > per_thread_stream) keeping_errno(host_, [&] { streams_.set(handle, {}); });
    }

    /// After a call that succeeded.
    void follow(const keel_hip_call& call, const Function& function) {
        if (function.role == Role::creates_stream) {
            add_stream(load<uint64_t>(load<const void*>(call.integers)));
        } else if (function.role == Role::configures && function.stream) {
            thread_state.configured_stream = load<uint64_t>(address_of(call, *function.stream));
        } else if (function.role == Role::sets_device) {
            thread_state.device = static_cast<uint32_t>(call.integers[0]);
        } else if (function.role == Role::moves_device && get_device_ != nullptr) {
            // One success more leaves hipGetLastError as the program's own success left it.
            keeping_errno(host_, [&] {
                if (int device = 0; get_device_(&device) == 0)
                    thread_state.device = static_cast<uint32_t>(device);
            });
        }
    }

    void record_end(const keel_hip_call& call, const Function& function, bool succeeded) const {
        keel_value values[most_fields];
        keel_value* value = values;
        for (const Source source : function.outputs) {
            const void* stored = load<const void*>(address_of(call, source));
            if (!succeeded || stored == nullptr)
                value->u64 = KEEL_NONE;
            else if (source.kind == Kind::stream)
                value->u64 = streams_.find(load<uint64_t>(stored)).stream;
            else
                *value = value_at(stored, source.kind);
            ++value;
        }
        if (function.result) *value = value_at(&call.result, function.result->kind);
        keel_end(function.type, call.id, values);
    }

    Host host_;
    const keel_hsa_streams* hsa_;
    support::ProgramPause pause_;
    Streams streams_;
    std::atomic<bool> has_trace_ = false;

    // Set by the first `bind`, with `mutex_` held.
    std::mutex mutex_;
    std::atomic<bool> connected_ = false;
    keel_library hip_{};
    const void* shim_return_ = nullptr;
    int (*get_device_)(int*) = nullptr;
    std::vector<keel_enumerator> errors_;
    std::vector<std::string> include_;
    std::vector<std::string> exclude_;
};

constexpr keel_hip_calls calls{
    .size = sizeof(keel_hip_calls),
    .bind = [](const keel_hip_shim* shim, keel_hip_slot* slot, const char* entry,
               const uint32_t** gates) { instance<Tracer>->bind(*shim, *slot, entry, gates); },
    .enter = [](keel_hip_call* call) { return instance<Tracer>->enter(*call); },
    .leave = [](keel_hip_call* call) { instance<Tracer>->leave(*call); },
};
constexpr keel_service provides[] = {{KEEL_HIP_SERVICE, &calls}, {}};
constexpr const char* wants[] = {KEEL_HSA_STREAMS_SERVICE, KEEL_RECORDING_SERVICE, nullptr};

/// Stands for the functions' schemas wherever a plugin's events are listed.
constexpr keel_field api_fields[] = {u64("result").at_end()};
constexpr Schema api_event =
    span("api", api_fields, "A call to the HIP runtime, named for it, with each of its arguments");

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
