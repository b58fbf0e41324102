#include "companions.hpp"

#include <keel/ext/recording.h>
#include <sys/eventfd.h>

#include <base/threads.hpp>
#include <config/job.hpp>
#include <keel/cpp/plugin.hpp>

#include "samples_file.hpp"

namespace keel::cli {
namespace {

uint64_t ns_of(const timeval& time) {
    return static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 +
           static_cast<uint64_t>(time.tv_usec) * 1000;
}

/// Asks the plugin that weighs pauses, if one is on.
class RecordingPlan {
public:
    RecordingPlan(const Setup& setup, const std::string& directory, int64_t rank) {
        for (const loader::Plugin* plugin : setup.plugins.selected())
            if (const void* table = plugin->service_table(KEEL_RECORDING_PLAN_SERVICE);
                table && !plan_) {
                service_ = static_cast<const keel_recording_plan*>(table);
                plan_ = service_->open(plugin->host(), directory.c_str(), rank);
            }
    }
    ~RecordingPlan() {
        if (plan_ != nullptr) service_->close(plan_);
    }
    RecordingPlan(const RecordingPlan&) = delete;
    RecordingPlan& operator=(const RecordingPlan&) = delete;

    [[nodiscard]] uint32_t at(uint64_t age_ns) const {
        return plan_ != nullptr ? service_->at(plan_, age_ns) : uint32_t{KEEL_PLAN_RECORDS};
    }

private:
    const keel_recording_plan* service_ = nullptr;
    void* plan_ = nullptr;
};

}  // namespace

class Companions::Watch : keel_watch {
public:
    Watch(const Setup& setup, const loader::Plugin& plugin, const SamplesFile::Options& options,
          pid_t program)
        : keel_watch{.size = sizeof(keel_watch), .pid = static_cast<uint32_t>(program)},
          plugin_(plugin),
          plan_(setup, options.directory, options.rank),
          file_(options) {
        end_descriptor = end_.descriptor();
        offer_describing();
        offer_sampling();
        thread_ = base::start_thread("keel-companion", [this] {
            const auto& service =
                *static_cast<const keel_companion*>(plugin_.service_table(KEEL_COMPANION_SERVICE));
            if (const char* cause = service.run(plugin_.host(), this)) failure_ = cause;
        });
    }

    /// Returns a notice if the companion failed.
    std::string finish(const format::UsageMeta& usage) {
        eventfd_write(end_descriptor, 1);
        thread_.join();
        guard(this, [&](Watch& self) { self.file_.finish(usage); });
        return failure_.empty() ? "" : "the plugin " + plugin_.name() + " stopped: " + failure_;
    }

private:
    template <class Body>
    static void guard(const keel_watch* watch, Body body) noexcept {
        auto& self = *static_cast<Watch*>(const_cast<keel_watch*>(watch));
        try {
            body(self);
        } catch (const std::exception& error) {
            self.failure_ = error.what();
        }
    }

    /// A forked child keeps its parent's windows, and a new program starts its own.
    [[nodiscard]] uint32_t plan_for(uint32_t number, uint64_t time_ns) const {
        const format::SampledProcessMeta* origin = &file_.process(number);
        while (origin->parent != 0 &&
               file_.process(static_cast<uint32_t>(origin->parent)).program == origin->program)
            origin = &file_.process(static_cast<uint32_t>(origin->parent));
        return plan_.at(time_ns - std::min(time_ns, origin->begin_ns));
    }

    void offer_describing() {
        add_process = [](const keel_watch* watch, const keel_watched_process* process) {
            uint32_t number = 0;
            guard(watch, [&](Watch& self) { number = self.file_.add_process(*process); });
            return number;
        };
        describe_thread = [](const keel_watch* watch, uint32_t process, uint32_t tid,
                             const char* name, const char* cores) {
            guard(watch,
                  [&](Watch& self) { self.file_.describe_thread({process, tid, name, cores}); });
        };
        lost = [](const keel_watch* watch, uint64_t samples, const char* cause) {
            guard(watch, [&](Watch& self) { self.file_.add_loss(cause, samples); });
        };
        note = [](const keel_watch* watch, const char* message) {
            guard(watch, [&](Watch& self) { self.file_.add_note(message); });
        };
    }

    void offer_sampling() {
        wants_samples = [](const keel_watch* watch, uint32_t process, uint64_t time_ns) {
            int wanted = 0;
            guard(watch, [&](Watch& self) {
                self.file_.flush_if_due(time_ns);
                wanted = self.plan_for(process, time_ns) != KEEL_PLAN_PAUSED;
            });
            return wanted;
        };
        add_sample = [](const keel_watch* watch, const keel_new_sample* sample) {
            guard(watch, [&](Watch& self) {
                const uint32_t plan = self.plan_for(sample->process, sample->time_ns);
                if (plan != KEEL_PLAN_PAUSED)
                    self.file_.add_sample(*sample, plan == KEEL_PLAN_UP_TO_PROGRAM);
                self.file_.flush_if_due(sample->time_ns);
            });
        };
    }

    const loader::Plugin& plugin_;
    const RecordingPlan plan_;
    SamplesFile file_;
    base::OpenFile end_{eventfd(0, EFD_CLOEXEC)};
    base::Thread thread_;
    std::string failure_;
};

Companions::Companions(const Setup& setup, std::filesystem::path directory,
                       std::vector<std::string>& notices)
    : setup_(setup), directory_(std::move(directory)), notices_(notices) {
    getrlimit(RLIMIT_NOFILE, &inherited_file_limit_);
}

Companions::~Companions() = default;

void Companions::program_started(pid_t program) noexcept {
    // A companion may keep files open for each thread. The program already has its own limit.
    const rlimit highest{inherited_file_limit_.rlim_max, inherited_file_limit_.rlim_max};
    setrlimit(RLIMIT_NOFILE, &highest);
    const config::Options& buffer = setup_.settings.buffer;
    for (const loader::Plugin* plugin : setup_.plugins.selected()) {
        if (plugin->service_table(KEEL_COMPANION_SERVICE) == nullptr) continue;
        try {
            const SamplesFile::Options options{
                directory_, config::current_job().rank,
                buffer["when_full"].text == "overwrite"
                    ? static_cast<uint64_t>(buffer["size"].view.integer)
                    : 0,
                static_cast<uint64_t>(setup_.settings.output["keep_free"].view.integer)};
            watches_.reserve(watches_.size() + 1);
            watches_.push_back(std::make_unique<Watch>(setup_, *plugin, options, program));
        } catch (const std::exception& error) {
            notices_.push_back("the plugin " + plugin->name() + " did not start: " + error.what());
        }
    }
}

void Companions::program_ended(const rusage& usage) noexcept {
    constexpr uint64_t bytes_per_kib = 1024;
    format::UsageMeta used{ns_of(usage.ru_utime), ns_of(usage.ru_stime),
                           static_cast<uint64_t>(usage.ru_maxrss) * bytes_per_kib};
    for (const auto& watch : watches_)
        if (std::string notice = watch->finish(std::exchange(used, {})); !notice.empty())
            notices_.push_back(std::move(notice));
    watches_.clear();
    setrlimit(RLIMIT_NOFILE, &inherited_file_limit_);  // the next pass inherits it
}

}  // namespace keel::cli
