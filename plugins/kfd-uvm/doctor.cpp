#include "doctor.hpp"

#include <base/agents.hpp>
#include <cstdlib>
#include <keel/keel.hpp>
#include <optional>
#include <string_view>

#include "driver.hpp"

namespace keel::kfd {
namespace {

class DoctorChecks {
public:
    explicit DoctorChecks(const keel_checkup* sink) : sink_(sink) {}

    void run(Host host) {
        if (!check_device() || !check_streams(host)) return;
        if (driver_->reports_paging()) {
            say(KEEL_HEALTH_OK, "paging events", "KFD " + driver_->version() + " reports them");
            check_xnack();
        } else {
            say(KEEL_HEALTH_LIMITED, "paging events",
                "KFD " + driver_->version() + " reports only VM faults, throttling and resets",
                "use Linux 6.0 or later, or AMD's own amdgpu module");
        }
        say(KEEL_HEALTH_OK, "all_processes",
            may_read_all_processes() ? "available" : "needs CAP_SYS_ADMIN; nothing else does");
    }

private:
    void say(keel_health health, const char* subject, const std::string& found,
             const char* advice = nullptr) const {
        sink_->report(sink_, health, subject, found.c_str(), advice);
    }

    bool check_device() {
        try {
            driver_.emplace();
            say(KEEL_HEALTH_OK, "/dev/kfd", "opens for reading and writing");
        } catch (const std::system_error& error) {
            const int code = error.code().value();
            say(KEEL_HEALTH_BROKEN, "/dev/kfd", error.code().message(),
                code == EACCES || code == EPERM
                    ? "join the group that owns /dev/kfd, usually \"render\", and log in again"
                    : "this needs an AMD GPU and the amdgpu driver; a container also needs "
                      "--device /dev/kfd --device /dev/dri");
        }
        return driver_.has_value();
    }

    [[nodiscard]] bool check_streams(Host host) const {
        const auto* agents = host.service<keel_agents>(KEEL_AGENTS_SERVICE);
        if (agents == nullptr) throw std::runtime_error("agent-topology is not installed");
        size_t gpus = 0;
        size_t opened = 0;
        std::string cause;
        for (const keel_agent* agent : base::query_agents(*agents).agents) {
            if (!is_gpu_id(agent->gpu_id)) continue;
            ++gpus;
            try {
                (void)driver_->open_stream(static_cast<uint32_t>(agent->gpu_id), false);
                ++opened;
            } catch (const std::system_error& error) {
                cause = std::string(" (") + agent->label + ": " + error.code().message() + ")";
            }
        }
        const keel_health health = opened == 0     ? KEEL_HEALTH_BROKEN
                                   : opened < gpus ? KEEL_HEALTH_LIMITED
                                                   : KEEL_HEALTH_OK;
        say(health, "event streams",
            "open on " + std::to_string(opened) + " of " + std::to_string(gpus) + " GPUs" + cause,
            health == KEEL_HEALTH_OK ? nullptr
                                     : "each GPU needs access to its /dev/dri/renderD* device");
        return opened != 0;
    }

    // The runtime obeys HSA_XNACK=0 and =1, and else keeps the driver's default.
    void check_xnack() const {
        const char* variable = std::getenv("HSA_XNACK");
        const std::string_view asked = variable != nullptr ? variable : "";
        const bool wanted = asked == "1" || (asked != "0" && driver_->xnack_enabled());
        if (!driver_->try_enable_xnack())
            say(KEEL_HEALTH_LIMITED, "XNACK", "not supported here, so GPUs take no page faults",
                "nothing: prefetches, CPU faults, evictions and unmaps are still recorded");
        else if (wanted)
            say(KEEL_HEALTH_OK, "XNACK", "on, so GPU page faults are recorded");
        else
            say(KEEL_HEALTH_LIMITED, "XNACK", "off, so GPUs take no page faults",
                "to have pages follow the GPU's accesses, run with HSA_XNACK=1");
    }

    const keel_checkup* sink_;
    std::optional<Driver> driver_;
};

}  // namespace

constinit const keel_doctor doctor{
    sizeof(keel_doctor), [](const keel_host* host, const keel_checkup* sink) {
        if (const char* failure = failure_of([&] { DoctorChecks(sink).run(host); }))
            sink->report(sink, KEEL_HEALTH_BROKEN, "event streams", failure, nullptr);
    }};

}  // namespace keel::kfd
