// Records a part of a run. Each reason to pause is watched here and weighed by the Gate.
#include <keel/ext/late_start.h>
#include <keel/ext/launch.h>
#include <keel/ext/process.h>
#include <keel/ext/recording.h>
#include <pthread.h>
#include <sys/utsname.h>

#include <atomic>
#include <mutex>
#include <support/own_descriptors.hpp>
#include <support/own_stack.hpp>
#include <support/patterns.hpp>

#include "file_watch.hpp"
#include "gate.hpp"
#include "name_patterns.hpp"
#include "plan.hpp"
#include "settings.hpp"

namespace keel::recording {
namespace {

enum Filter : uint8_t { by_start, by_delay, by_ranges, by_kernels, by_ranks, filter_count };
constexpr const char* filter_options[filter_count] = {"start_paused", "delay", "ranges", "kernels",
                                                      "ranks"};

/// Taken before any lock of the core's. Outside the plugin's object, for the fork handlers.
constinit std::mutex mutex;
/// The matching ranges that this thread has pushed: all that a forked child inherits of them.
constinit thread_local int64_t pushed_here [[gnu::tls_model("initial-exec")]] = 0;

std::string joined(const std::vector<std::string>& items) {
    std::string text;
    for (const std::string& item : items) text.append(text.empty() ? "" : ", ").append(item);
    return text;
}

class Recording {
public:
    explicit Recording(Host host)
        : host_(host),
          settings_(host),
          range_patterns_(settings_.ranges),
          process_(host.service<keel_process_service>(KEEL_PROCESS_SERVICE)),
          gate_(host) {
        if (settings_.poll_ns != 0) every<&Recording::obey_command>(settings_.poll_ns);
        if (settings_.has_windows()) every<&Recording::follow_clock>(settings_.window_tick_ns());
        gate_.set(control::start, settings_.start_paused);
        gate_.set(control::range, watches_ranges());
        gate_.set(control::rank, !settings_.wants_rank(process_->rank()));
        follow_clock();
        pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, enter_child);
    }

    void trace_opened() {
        const std::lock_guard lock(mutex);
        replied_ = 0;  // a forked child answers for itself
        request_watch_ = {};
        if (settings_.poll_ns != 0) obey_command();
        follow_clock();
        gate_.trace_opened();
        described_ = 0;
        for (int filter = 0; filter < filter_count; ++filter)
            if (const std::string value = value_of(Filter(filter)); !value.empty())
                Event<filter_event>::instant(filter_options[filter], value.c_str());
        describe_matches();
    }

    void stop() {
        // The program may exit from a signal handler, on a thread that holds the lock.
        if (const std::unique_lock lock(mutex, std::try_to_lock); lock) gate_.close();
    }

    void set_program_paused(bool paused) {
        locked([&] { gate_.set(control::program, paused); });
    }

    [[nodiscard]] bool watches_ranges() const { return !settings_.ranges.empty(); }

    bool range_started(const char* name, keel_range_kind kind) {
        std::optional<bool> matched = range_patterns_.match(name);
        if (!matched)
            on_keel_stack([&] { matched = support::matches_any(settings_.ranges, name); });
        if (!matched.value_or(false)) return false;
        count_range(kind, 1);
        return true;
    }

    void count_range(keel_range_kind kind, int change) {
        if (kind == KEEL_RANGE_NESTED)
            pushed_here += change;
        else
            started_ranges_ += change;
        // Only the first range to open and the last to close move the gate, and take the lock.
        for (int64_t open = open_ranges_; open > 0 && open + change > 0;)
            if (open_ranges_.compare_exchange_weak(open, open + change)) return;
        locked([&] {
            // The gate opens before the count says so, as other threads then pass without the lock.
            if (change > 0) gate_.set(control::range, false);
            if ((open_ranges_ += change) == 0) gate_.set(control::range, true);
        });
    }

    bool wants_kernel(const char* name, const char* symbol) {
        if (settings_.kernels.empty()) return true;
        bool wanted = false;
        locked([&] {
            const std::string without_arguments(name, std::strcspn(name, "("));
            for (const char* text : {name, without_arguments.c_str(), symbol})
                wanted |= text != nullptr && support::matches_any(settings_.kernels, text);
            if (wanted) matched_ |= 1U << by_kernels;
        });
        return wanted;
    }

    bool take_over(void (*set_recording)(void*, int), void* user) {
        bool taken = false;
        locked([&] { taken = gate_.take_over(set_recording, user); });
        return taken;
    }

private:
    /// For work on a thread of the program's, whose stack may be small.
    template <class Body>
    void on_keel_stack(Body&& body) {
        support::on_own_stack(*process_, [&] { guarded(host_, body); });
    }

    template <class Body>
    void locked(Body&& body) {
        on_keel_stack([&] { with_lock(body); });
    }

    template <class Body>
    void with_lock(Body&& body) {
        const std::lock_guard lock(mutex);
        body();
        describe_matches();
    }

    template <void (Recording::*Tick)()>
    void every(uint64_t interval_ns) {
        const auto tick = [](void* /*user*/) {
            if (Recording* self = instance<Recording>)
                guarded(self->host_, [self] { self->with_lock([self] { (self->*Tick)(); }); });
        };
        if (process_->every(host_.get(), interval_ns, tick, nullptr) == 0)
            throw std::runtime_error("the process has no timer left");
    }

    static void enter_child() {
        mutex.unlock();
        Recording* self = instance<Recording>;
        if (self == nullptr || !self->watches_ranges()) return;
        self->locked([self] {
            self->open_ranges_ = pushed_here + self->started_ranges_;
            self->gate_.set(control::range, self->open_ranges_ == 0);
        });
    }

    void follow_clock() {
        gate_.set(control::window, !settings_.in_window(host_->now_ns() - start_ns_));
    }

    void obey_command() {
        const std::string directory = process_->directory();
        if (directory.empty()) return;
        const auto version = FileWatch::version_of(directory + "/" + control::request_file);
        const uint64_t now_ns = host_->now_ns();
        if (!request_watch_.needs_reading(version, now_ns)) return;
        std::optional<control::Message> request;
        support::with_own_descriptors(*process_, [&] {
            request = control::receive(directory, control::request_file, owner_);
        });
        if (!request) return request_watch_.read_failed(now_ns);
        if (request->serial < obeyed_ || request->serial == replied_) return;
        if (request->serial != obeyed_) gate_.set(control::command, request->held != 0);
        obeyed_ = replied_ = request->serial;

        utsname names{};
        uname(&names);
        try {
            support::with_own_descriptors(*process_, [&] {
                control::send(directory, control::reply_file(names.nodename, getpid()),
                              {obeyed_, gate_.held()});
            });
        } catch (const std::system_error& error) {  // the command tells the user of our silence
            host_.log(KEEL_LOG_INFO, error.what());
        }
    }

    /// Empty for a filter that is not in use.
    [[nodiscard]] std::string value_of(Filter filter) const {
        if (filter == by_start) return settings_.start_paused ? "true" : "";
        if (filter == by_delay)
            return settings_.delay_ns != 0 ? std::to_string(settings_.delay_ns) : "";
        return joined(filter == by_ranges    ? settings_.ranges
                      : filter == by_kernels ? settings_.kernels
                                             : settings_.ranks);
    }

    /// Only the whole trace shows that a filter matched nothing, so each process says what did.
    void describe_matches() {
        const auto passes = [&](Filter filter, bool in_use, control::Reason reason) {
            if (in_use && (gate_.held() & reason) == 0) matched_ |= 1U << filter;
        };
        passes(by_start, settings_.start_paused, control::start);
        passes(by_delay, settings_.delay_ns != 0, control::window);
        passes(by_ranges, watches_ranges(), control::range);
        passes(by_ranks, !settings_.ranks.empty(), control::rank);
        if (matched_ == described_ || !gate_.is_open()) return;
        for (int filter = 0; filter < filter_count; ++filter)
            if (((matched_ & ~described_) >> filter & 1) != 0)
                Event<match_event>::instant(filter_options[filter]);
        described_ = matched_;
    }

    Host host_;
    const Settings settings_;
    const NamePatterns range_patterns_;
    const keel_process_service* process_;
    const uint64_t start_ns_ = host_->now_ns();
    const uid_t owner_ = geteuid();  ///< before a server drops its privileges

    /// Matching ranges of either kind. It leaves and reaches 0 only under the mutex.
    std::atomic<int64_t> open_ranges_ = 0;
    std::atomic<int64_t> started_ranges_ = 0;  ///< those of them that no one thread owns

    // Under the mutex.
    Gate gate_;
    FileWatch request_watch_;
    uint64_t obeyed_ = 0;
    uint64_t replied_ = 0;
    uint32_t matched_ = 0;  ///< a bit for each Filter
    uint32_t described_ = 0;
};

constexpr keel_recording service{
    .size = sizeof(keel_recording),
    .set_program_paused = [](int paused) { instance<Recording>->set_program_paused(paused != 0); },
    .watches_ranges = []() -> int { return instance<Recording>->watches_ranges(); },
    .range_started = [](const char* name, keel_range_kind kind) -> uint64_t {
        return instance<Recording>->range_started(name, kind);
    },
    .range_ended = [](uint64_t /*token*/,
                      keel_range_kind kind) { instance<Recording>->count_range(kind, -1); },
    .wants_kernel = [](const char* name, const char* symbol) -> int {
        return instance<Recording>->wants_kernel(name, symbol);
    },
    .take_over = [](void (*set_recording)(void*, int), void* user) -> int {
        return instance<Recording>->take_over(set_recording, user);
    },
};

constexpr keel_launch_hook launch{sizeof(keel_launch_hook),
                                  [](const keel_host* host, const keel_launch* /*launch*/) {
                                      return failure_of([host] { const Settings checked(host); });
                                  }};
/// Windows count from the start of the process.
int has_no_windows(const keel_host* host) {
    return Host(host).option("delay").integer == 0 && Host(host).option("duration").integer == 0;
}
constexpr keel_late_start late_start{.size = sizeof(keel_late_start), .is_allowed = has_no_windows};
constexpr keel_service provides[] = {{KEEL_RECORDING_SERVICE, &service},
                                     {KEEL_RECORDING_PLAN_SERVICE, &plan_service},
                                     {KEEL_LAUNCH_SERVICE, &launch},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};

constexpr PluginInfo info{
    .name = "recording",
    .version = KEEL_VERSION,
    .help = "Records a part of a run: by time, range, kernel or rank, or by keel pause and resume",
    .flags = KEEL_PLUGIN_DEFAULT,
    .options = options,
    .events = events<pause_event, filter_event, match_event>,
    .provides = provides,
};

}  // namespace
}  // namespace keel::recording

KEEL_PLUGIN(keel::describe<keel::recording::Recording>(keel::recording::info))
