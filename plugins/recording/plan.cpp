#include "plan.hpp"

#include <base/recording_control.hpp>

#include "settings.hpp"

namespace keel::recording {
namespace {

namespace control = base::control;

class Plan {
public:
    Plan(Host host, const char* directory, int64_t rank)
        : host_(host), settings_(host), directory_(directory), rank_(rank) {}

    keel_plan_verdict at(uint64_t age_ns) {
        read_request();
        if (request_.held != 0 || !settings_.in_window(age_ns)) return KEEL_PLAN_PAUSED;
        // A launcher that is no rank itself may be running all of them.
        if (!settings_.wants_rank(rank_))
            return rank_ >= 0 ? KEEL_PLAN_PAUSED : KEEL_PLAN_UP_TO_PROGRAM;
        const bool awaits_resume = settings_.start_paused && request_.serial == 0;
        return awaits_resume || !settings_.ranges.empty() ? KEEL_PLAN_UP_TO_PROGRAM
                                                          : KEEL_PLAN_RECORDS;
    }

private:
    void read_request() {
        const uint64_t now_ns = host_->now_ns();
        if (settings_.poll_ns == 0 || now_ns < next_read_ns_) return;
        next_read_ns_ = now_ns + settings_.poll_ns;
        const auto request = control::receive(directory_, control::request_file, geteuid());
        if (request && request->serial > request_.serial) request_ = *request;
    }

    Host host_;
    const Settings settings_;
    const std::string directory_;
    const int64_t rank_;
    uint64_t next_read_ns_ = 0;
    control::Message request_;
};

}  // namespace

constexpr keel_recording_plan plan_service{
    .size = sizeof(keel_recording_plan),
    .open =
        [](const keel_host* host, const char* directory, int64_t rank) {
            void* plan = nullptr;
            guarded(host, [&] { plan = new Plan(host, directory, rank); });
            return plan;
        },
    .at =
        [](void* plan, uint64_t age_ns) {
            uint32_t verdict = KEEL_PLAN_RECORDS;
            failure_of([&] { verdict = static_cast<Plan*>(plan)->at(age_ns); });
            return verdict;
        },
    .close = [](void* plan) { delete static_cast<Plan*>(plan); },
};

}  // namespace keel::recording
