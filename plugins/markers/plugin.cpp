// The program's own marks, ranges and counters, from roctx and from keel/markers.h.
#include <keel/ext/late_start.h>
#include <keel/ext/process.h>
#include <keel/loaded.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <keel/keel.hpp>
#include <support/keep_errno.hpp>
#include <support/missing_shim.hpp>
#include <support/program_pause.hpp>
#include <support/shared_map.hpp>

#include "launch.hpp"
#include "roctx_link.h"

namespace keel::markers {
namespace {

using support::keeping_errno;

constexpr const char* shim = "../shims/libkeel-markers.so";

constexpr keel_field name_field[] = {text("name").label()};
constexpr Schema nested_range =
    span("range", name_field, "A range from a push to its pop").means(KEEL_MEANING_RANGE);
constexpr Schema free_range =
    async_span("range", name_field, "A range from a start to its stop, on any thread")
        .means(KEEL_MEANING_RANGE);
constexpr Schema mark_event =
    instant("mark", name_field, "A moment that the program named").means(KEEL_MEANING_MARK);

constexpr keel_field counter_fields[] = {text("name").label(), f64("value").as(KEEL_ROLE_VALUE)};
constexpr Schema counter_event = counter("counter", counter_fields, "A reading of the program's");

constexpr keel_enumerator objects[] = {{KEEL_NAMED_AGENT, "hsa_agent"},
                                       {KEEL_NAMED_DEVICE, "hip_device"},
                                       {KEEL_NAMED_STREAM, "hip_stream"},
                                       {}};
constexpr keel_field object_fields[] = {text("name").label(), enumeration("object", objects),
                                        address("handle")};
constexpr Schema object_event =
    description("name", object_fields, "The program's name for an agent, a device or a stream");

struct OpenRange {
    keel_id id = 0;      ///< 0 if it was not recorded
    uint64_t token = 0;  ///< the recording service's, or 0
};

using Stack = std::vector<OpenRange>;
/// The pushed ranges, recorded or not. A pointer, so that it outlasts the program's destructors.
constinit thread_local Stack* pushed [[gnu::tls_model("initial-exec")]] = nullptr;

const char* or_empty(const char* name) { return name != nullptr ? name : ""; }

/// Whether the library calls a roctx function. GNU hash tables leave out the undefined symbols,
/// which come first.
int imports_roctx(dl_phdr_info* info, size_t /*size*/, void* /*user*/) {
    const keel_library library = keel_library_of(info);
    const uint32_t* table = library.gnu_hash != nullptr ? library.gnu_hash : library.hash;
    for (uint32_t i = 1; table != nullptr && i < table[1]; ++i)
        if (library.symbols[i].st_shndx == SHN_UNDEF &&
            std::string_view(library.names + library.symbols[i].st_name).starts_with("roctx"))
            return 1;
    return 0;
}

class Markers {
public:
    explicit Markers(Host host)
        : host_(host),
          pause_(host),
          process_(host.service<keel_process_service>(KEEL_PROCESS_SERVICE)) {
        const auto* recording = host.service<keel_recording>(KEEL_RECORDING_SERVICE);
        if (recording != nullptr && recording->watches_ranges() != 0) watcher_ = recording;
        if (pthread_key_create(&exit_key_, end_thread) != 0)
            throw std::runtime_error("the process has no thread-specific key left");
    }

    void push(const char* name) {
        Stack* stack = pushed;
        if (stack == nullptr || stack->size() == stack->capacity()) [[unlikely]] {
            keeping_errno(host_, [this] { grow_stack(); });
            stack = pushed;
            if (stack == nullptr || stack->size() == stack->capacity()) return;
        }
        // A signal handler's own push and pop must find this place taken, for as long as it is
        // used.
        stack->emplace_back();
        std::atomic_signal_fence(std::memory_order_seq_cst);
        const uint64_t token = started(name, KEEL_RANGE_NESTED);
        const keel_id id = Event<nested_range>::begin(name);
        stack->back() = {id, token};
    }

    void pop() {
        Stack* stack = pushed;
        if (stack == nullptr || stack->empty()) [[unlikely]] {
            if (!noted_extra_pop_.exchange(true))
                keeping_errno(host_, [this] {
                    host_.note("a pop with no range open on its thread was ignored");
                });
            return;
        }
        const OpenRange range = stack->back();
        std::atomic_signal_fence(std::memory_order_seq_cst);
        stack->pop_back();
        Event<nested_range>::end(range.id);
        ended(range, KEEL_RANGE_NESTED);
    }

    void start(uint64_t number, const char* name) {
        OpenRange range{.token = started(name, KEEL_RANGE_FREE)};
        if (Event<free_range>::enabled())
            range.id = Event<free_range>::emit({.phase = KEEL_PHASE_BEGIN}, name);
        if ((range.id == 0 && range.token == 0) || free_ranges_.add(number, range)) return;
        keeping_errno(host_, [this] {
            host_.lost(1, "there was no memory to keep the end of a started range");
        });
        ended(range, KEEL_RANGE_FREE);
    }

    /// Numbers of keel/markers.h stay clear of roctx's, which count from 1.
    uint64_t start(const char* name) {
        const uint64_t number = next_number_.fetch_add(1, std::memory_order_relaxed);
        start(number, name);
        return number;
    }

    void finish(uint64_t number) {
        if (const auto range = free_ranges_.take(number)) {
            Event<free_range>::finish(range->id);
            ended(*range, KEEL_RANGE_FREE);
        }
    }

    void set_paused(uint64_t tid, int paused) {
        keeping_errno(host_, [&] {
            if (tid == 0) return pause_.set(paused != 0);
            const bool is_caller = tid == static_cast<uint64_t>(syscall(SYS_gettid));
            const bool done =
                tid <= UINT32_MAX &&
                process_->mute_thread(is_caller ? 0 : static_cast<uint32_t>(tid), paused) != 0;
            if (!done && paused != 0)
                host_.note(
                    "a request to pause another thread, before its first event, was ignored");
        });
    }

    void name_thread(const char* name) {
        keeping_errno(host_, [&] { host_->name_thread(or_empty(name)); });
    }

    void stop() const {
        const keel_search first = keel_find_function("roctxRangePushA", nullptr);
        if (first.function != nullptr && strstr(first.library.path, "libkeel-markers") != nullptr)
            return;
        if (dl_iterate_phdr(imports_roctx, nullptr) != 0)
            support::report_missing_shim(host_, "roctx", shim);
    }

private:
    void grow_stack() const {
        if (pushed == nullptr) pthread_setspecific(exit_key_, pushed = new Stack);
        pushed->reserve(2 * pushed->size() + 64);
    }

    /// Its open ranges stay open in the trace, but no longer hold a range filter open.
    static void end_thread(void* /*stack*/) {
        for (; !pushed->empty(); pushed->pop_back())
            instance<Markers>->ended(pushed->back(), KEEL_RANGE_NESTED);
        delete std::exchange(pushed, nullptr);
    }

    uint64_t started(const char* name, keel_range_kind kind) const {
        return watcher_ != nullptr ? watcher_->range_started(or_empty(name), kind) : 0;
    }
    void ended(OpenRange range, keel_range_kind kind) const {
        if (range.token != 0) watcher_->range_ended(range.token, kind);
    }

    Host host_;
    support::ProgramPause pause_;
    const keel_process_service* process_;
    const keel_recording* watcher_ = nullptr;
    pthread_key_t exit_key_{};
    support::SharedMap<OpenRange> free_ranges_;  ///< by the number that the program holds
    std::atomic<uint64_t> next_number_ = uint64_t{1} << 62;
    std::atomic<bool> noted_extra_pop_ = false;
};

constexpr keel_markers markers{
    .size = sizeof(keel_markers),
    .mark = [](const char* name) { Event<mark_event>::instant(name); },
    .range_push = [](const char* name) { instance<Markers>->push(name); },
    .range_pop = [] { instance<Markers>->pop(); },
    .range_start = [](const char* name) { return instance<Markers>->start(name); },
    .range_stop = [](uint64_t range) { instance<Markers>->finish(range); },
    .counter_set = [](const char* name,
                      double value) { Event<counter_event>::instant(name, value); },
    .name_thread = [](const char* name) { instance<Markers>->name_thread(name); },
    .set_paused = [](int paused) { instance<Markers>->set_paused(0, paused); },
};

constexpr keel_roctx roctx{
    .size = sizeof(keel_roctx),
    .markers = &markers,
    .range_start = [](uint64_t range, const char* name) { instance<Markers>->start(range, name); },
    .range_stop = markers.range_stop,
    .set_paused = [](uint64_t tid, int paused) { instance<Markers>->set_paused(tid, paused); },
    .name_object = [](keel_named object, uint64_t handle,
                      const char* name) { Event<object_event>::instant(name, object, handle); },
};

constexpr keel_launch_hook launch{sizeof(keel_launch_hook), prepare_launch};
constexpr keel_late_start late_start{sizeof(keel_late_start), "roctx roctxRangePushA"};
constexpr keel_service provides[] = {{KEEL_MARKERS_SERVICE, &markers},
                                     {KEEL_ROCTX_SERVICE, &roctx},
                                     {KEEL_LAUNCH_SERVICE, &launch},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};
constexpr const char* wants[] = {KEEL_RECORDING_SERVICE, nullptr};

constexpr keel_option options[] = {
    option("replace_roctx", KEEL_OPTION_BOOL, "false",
           "Put Keel's roctx libraries first on LD_LIBRARY_PATH, for a program that opens roctx "
           "by name"),
};

constexpr PluginInfo info{
    .name = "markers",
    .version = KEEL_VERSION,
    .help = "The program's own ranges, marks and counters, from roctx or keel/markers.h",
    .prefix = "marker",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<nested_range, free_range, mark_event, counter_event, object_event>,
    .provides = provides,
    .wants = wants,
    .shim = shim,
};

}  // namespace
}  // namespace keel::markers

KEEL_PLUGIN(keel::describe<keel::markers::Markers>(keel::markers::info))
