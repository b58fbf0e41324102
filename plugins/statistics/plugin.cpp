// Keeps statistics in place of a trace.
#include <keel/ext/contexts.h>
#include <keel/ext/late_start.h>
#include <keel/ext/launch.h>
#include <keel/ext/process.h>
#include <keel/ext/recording.h>
#include <pthread.h>
#include <sys/random.h>

#include <base/replace_file.hpp>
#include <keel/keel.hpp>
#include <support/own_descriptors.hpp>
#include <utility>

#include "tallies.hpp"

namespace keel::statistics {
namespace {

constexpr keel_field file_fields[] = {text("file")};
constexpr Schema file_event =
    description("file", file_fields, "The file in the trace with this process's statistics");

constexpr keel_field text_fields[] = {text("text")};
constexpr Schema text_event = description(
    "text", text_fields, "A piece of the final statistics, if their file could not be written");

void check_options(Host host) {
    if (const int64_t names = host.option("max_names").integer; names < 1 || names > 100'000)
        throw std::invalid_argument("max_names must be from 1 to 100000");
    if (host.option("interval").integer < 10'000'000)
        throw std::invalid_argument("interval must be at least 10ms");
}

class Statistics {
public:
    explicit Statistics(Host host)
        : host_(host),
          process_(host.service<keel_process_service>(KEEL_PROCESS_SERVICE)),
          tallies_(*process_, most_names(host)) {
        const auto* contexts = host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE);
        const std::vector<const char*> include = patterns("include");
        const std::vector<const char*> exclude = patterns("exclude");
        const keel_context_config config{.size = sizeof(keel_context_config),
                                         .sink = KEEL_SINK_CALLBACK,
                                         .include = include.data(),
                                         .exclude = exclude.data(),
                                         .user = this,
                                         .on_event = on_event};
        keel_context* context = contexts->create(host.get(), &config);
        const auto tick = [](void* /*user*/) {
            if (instance<Statistics> != nullptr) instance<Statistics>->save();
        };
        if (context == nullptr ||
            process_->every(host.get(), host.option("interval").integer, tick, nullptr) == 0)
            throw std::runtime_error("the process has no context or timer left");

        // The context runs through pauses too, or it would miss the ends of kernels in flight.
        const auto set_recording = [](void* self, int recording) {
            static_cast<Statistics*>(self)->counting_ = recording != 0;
        };
        if (host.service<keel_recording>(KEEL_RECORDING_SERVICE)->take_over(set_recording, this) ==
            0)
            throw std::runtime_error("another plugin has taken the place of the trace");
        pthread_atfork(nullptr, nullptr, [] { instance<Statistics>->tallies_.forget_parent(); });
        contexts->start(context);
    }

    void trace_opened() {
        uint32_t salt = 0;  // pids repeat, across hosts and after exec
        const uint64_t origin_ns = host_->now_ns();
        if (getrandom(&salt, sizeof salt, GRND_NONBLOCK) != sizeof salt) salt = origin_ns;
        const std::string name =
            std::to_string(getpid()) + "-" + std::to_string(salt) + ".statistics";
        path_ = process_->directory() + ("/" + name);
        first_save_ns_ = origin_ns + host_.option("interval").integer / 2;
        saved_hash_ = 0;
        said_exhausted_ = false;
        Event<file_event>::instant(name.c_str());
        tallies_.set_origin(origin_ns);
        pid_ = getpid();
    }

    /// The core has closed our timer by now.
    void stop() {
        if (pid_ != getpid()) return;
        report_exhaustion();
        const std::string text = tallies_.text();
        if (write(text)) return;
        // After setuid or chroot, or with no free descriptor, only the files that Keel has open can
        // still be written. The lasting memory is no help, as it is discarded at a normal exit.
        constexpr size_t piece_bytes = 2000;
        for (size_t at = 0; at < text.size(); at += piece_bytes)
            Event<text_event>::instant(text.substr(at, piece_bytes).c_str());
    }

private:
    static uint32_t most_names(Host host) {
        check_options(host);
        return static_cast<uint32_t>(host.option("max_names").integer);
    }

    [[nodiscard]] std::vector<const char*> patterns(const char* option) const {
        const keel_setting& list = host_.option(option);
        std::vector<const char*> items(list.items, list.items + list.count);
        items.push_back(nullptr);
        return items;
    }

    static void on_event(void* user, const keel_event* event, uint64_t* slot) {
        auto& self = *static_cast<Statistics*>(user);
        Tallies& tallies = self.tallies_;
        const uint32_t shape = event->schema->shape;
        if (event->phase == KEEL_PHASE_END) {
            if (shape != KEEL_SHAPE_SPAN)
                tallies.close(*event);
            else if (*slot != 0)
                tallies.add_duration(*slot - 1, event->tid, event->begin_ns, event->end_ns);
            return;
        }
        if (shape == KEEL_SHAPE_DESCRIPTION ||
            (!self.counting_.load(std::memory_order_relaxed) &&
             std::strcmp(event->schema->kind, "recording.paused") != 0))
            return;

        const uint32_t row = tallies.count(*event);
        if (shape == KEEL_SHAPE_SPAN)
            *slot = row + 1;
        else if (event->phase == KEEL_PHASE_BEGIN)
            tallies.keep_open(*event, row);
        else if (shape == KEEL_SHAPE_ASYNC)
            tallies.add_duration(row, event->tid, event->begin_ns, event->end_ns);
    }

    /// A forked child has its parent's path until it has a trace of its own.
    void save() {
        // The timer's first tick comes at once, and a short-lived worker needs no copy.
        if (pid_ != getpid() || host_->now_ns() < first_save_ns_) return;
        report_exhaustion();
        guarded(host_, [this] { write(tallies_.text()); });
    }

    void report_exhaustion() {
        if (tallies_.exhausted() && !std::exchange(said_exhausted_, true))
            host_.lost(KEEL_LOST_UNKNOWN, "there was no memory to count them in");
    }

    /// Returns whether the file holds `text` now.
    bool write(const std::string& text) {
        const size_t hash = std::hash<std::string>()(text);
        if (hash == saved_hash_) return true;
        try {
            support::with_own_descriptors(*process_, [&] { base::replace_file(path_, text); });
        } catch (const std::system_error& error) {
            host_.log(KEEL_LOG_INFO, error.what());
            return false;
        }
        saved_hash_ = hash;
        return true;
    }

    Host host_;
    const keel_process_service* process_;
    Tallies tallies_;
    std::atomic<bool> counting_ = false;

    std::atomic<pid_t> pid_ = 0;  ///< set once the rest is ready for Keel's thread
    std::string path_;
    uint64_t first_save_ns_ = 0;
    size_t saved_hash_ = 0;
    bool said_exhausted_ = false;
};

constexpr keel_option options[] = {
    option("max_names", KEEL_OPTION_INTEGER, "1000",
           "Rows for each process; further names share one row for each kind"),
    option("interval", KEEL_OPTION_DURATION, R"("1s")",
           "How often the figures are copied to the trace, for a reader on another host"),
    option("include", KEEL_OPTION_LIST, "[]",
           "Events to count, as patterns of KIND or KIND:NAME; none means all"),
    option("exclude", KEEL_OPTION_LIST, "[]", "Events not to count, whatever include says"),
};

constexpr keel_launch_hook launch{sizeof(keel_launch_hook),
                                  [](const keel_host* host, const keel_launch* /*launch*/) {
                                      return failure_of([host] { check_options(host); });
                                  }};
constexpr keel_late_start late_start{sizeof(keel_late_start)};
constexpr keel_service provides[] = {
    {KEEL_LAUNCH_SERVICE, &launch}, {KEEL_LATE_START_SERVICE, &late_start}, {}};
constexpr const char* needs[] = {KEEL_RECORDING_SERVICE, nullptr};

constexpr PluginInfo info{
    .name = "statistics",
    .version = KEEL_VERSION,
    .help = "Counts, totals and percentiles in place of a trace, in constant memory and disk",
    .flags = KEEL_PLUGIN_STOP_LAST | KEEL_PLUGIN_BOUNDS_TRACE,
    .options = options,
    .events = events<file_event, text_event>,
    .provides = provides,
    .needs = needs,
};

}  // namespace
}  // namespace keel::statistics

KEEL_PLUGIN(keel::describe<keel::statistics::Statistics>(keel::statistics::info))
