// hsa-queues: the one owner of the HSA runtime's queues, for every plugin that watches GPU work.
#include <keel/ext/agents.h>
#include <keel/ext/hooks.h>
#include <keel/ext/late_start.h>
#include <pthread.h>

#include <support/hsa_hook.hpp>

#include "doctor.hpp"
#include "hooks.hpp"
#include "start_check.hpp"

namespace keel::hsa_queues {
namespace {

constinit Clients clients;
constinit std::atomic<bool> was_hooked = false;
/// Null while the runtime is not running.
constinit std::atomic<Session*> running = nullptr;

/// The running session, unless it is that of the parent of a fork.
Session* own_session() {
    Session* session = running;
    return session != nullptr && session->is_ours() ? session : nullptr;
}

template <void (Session::*Member)()>
void tell_session() {
    if (Session* session = own_session()) (session->*Member)();
}

class HsaQueues {
public:
    explicit HsaQueues(Host host) : host_(host), slow_(host), start_check_(host) {
        const auto* hooks = host.service<keel_hooks>(KEEL_HOOKS_SERVICE);
        hooks->claim_hsa_early([](void* api) { instance<HsaQueues>->before_sdk(api); });
        hooks->claim_hsa([](void* api) { instance<HsaQueues>->on_load(api); },
                         [] { instance<HsaQueues>->slow_.run(on_unload); });
    }

    void trace_opened() {
        if (!was_hooked && !clients.all().empty()) start_check_.before_hook();
    }

    void stop() const {
        if (Session* session = own_session()) session->finish();
        if (!was_hooked && !clients.all().empty()) start_check_.without_hook();
    }

private:
    // rocprofiler-sdk moves a kernel's signal to a barrier, so it must see each packet before we
    // do. The tool that hooks the table first is the last to get each packet.
    void before_sdk(void* api) {
        if (!std::exchange(is_early_, true)) hook(api);
    }

    void on_load(void* api) {
        if (!is_early_) return hook(api);
        is_early_ = false;
        if (Session* session = running; session != nullptr && wants_packets())
            slow_.run([&] { hook_reservations(*session, api); });
    }

    static bool wants_packets() { return clients.want(&keel_hsa_client::on_submit); }

    void hook(void* api) const {
        const bool is_first = !was_hooked.exchange(true);
        if (clients.all().empty()) return;
        slow_.run([&] {
            if (is_first) {
                // Most plugins stop before we do, and subscribers want the last kernels.
                atexit(tell_session<&Session::flush>);
                pthread_atfork(nullptr, nullptr, [] {
                    if (Session* session = running) session->stop_catching_up();
                });
            }
            start_session(api);
            start_check_.after_hook();
        });
    }

    void start_session(void* api) const {
        if (hsa::table_of(api, hsa::Table::core) == nullptr ||
            hsa::amd::queue_set_priority.get(api) == nullptr)
            return host_.lost(
                KEEL_LOST_UNKNOWN,
                ("this HSA runtime's API table has a major version that Keel does not know (" +
                 std::to_string(static_cast<ApiTableVersion*>(api)->major_id) +
                 "), so no GPU work is recorded: update Keel")
                    .c_str());
        auto* session = new Session(host_, clients, api);
        if (wants_packets()) {
            hook_queues(*session, api);
            // These wait for OnLoad, since a newer SDK answers them without asking the runtime.
            if (!is_early_) hook_reservations(*session, api);
            hook_waits(*session, api);
        }
        if (wants_packets() || clients.want(&keel_hsa_client::on_code_object) ||
            clients.want(&keel_hsa_client::on_kernel) ||
            clients.want(&keel_hsa_client::on_code_object_unload))
            hook_executables(*session, api);
        running = session;
        clients.tell(&keel_hsa_client::on_runtime_start, api);
    }

    static void on_unload() {
        if (Session* session = own_session()) {
            session->shut_down();
            release_cooperative_queues();
            clients.tell(&keel_hsa_client::on_runtime_stop);
        }
        running = nullptr;
    }

    Host host_;
    support::SlowSteps slow_;
    StartCheck start_check_;
    bool is_early_ = false;  ///< the table is hooked, and OnLoad is yet to come
};

/// Calls a function of the running runtime; the result is null or 0 if there is none.
template <auto Member, class... Arguments>
auto ask_runtime(Arguments... arguments) {
    const Session* session = running.load(std::memory_order_acquire);
    using Result = decltype((session->runtime().*Member)(arguments...));
    return session != nullptr ? (session->runtime().*Member)(arguments...) : Result{};
}

constexpr keel_hsa_queues service{.size = sizeof(keel_hsa_queues),
                                  .subscribe = [](const keel_hsa_client* client) -> int {
                                      return running == nullptr && clients.add(*client);
                                  },
                                  .original_api = ask_runtime<&Runtime::api>,
                                  .agent = ask_runtime<&Runtime::agent, uint64_t>,
                                  .agent_at = ask_runtime<&Runtime::agent_at, uint32_t>,
                                  .boottime_ns = ask_runtime<&Runtime::boottime_ns, uint64_t>,
                                  .flush = tell_session<&Session::flush>,
                                  .finish = tell_session<&Session::finish>};

constexpr keel_doctor doctor{sizeof(keel_doctor), check_machine};
constexpr keel_late_start late_start{sizeof(keel_late_start), "hsa_init __tgt_register_lib"};
constexpr keel_service provides[] = {{KEEL_HSA_QUEUES_SERVICE, &service},
                                     {KEEL_DOCTOR_SERVICE, &doctor},
                                     {KEEL_LATE_START_SERVICE, &late_start},
                                     {}};
constexpr const char* needs[] = {KEEL_AGENTS_SERVICE, nullptr};

}  // namespace
}  // namespace keel::hsa_queues

KEEL_PLUGIN(keel::describe<keel::hsa_queues::HsaQueues>({
    .name = "hsa-queues",
    .version = KEEL_VERSION,
    .help = "Intercepts the queues of AMD's HSA runtime for the plugins that need them",
    .flags = KEEL_PLUGIN_STOP_LAST,
    .provides = keel::hsa_queues::provides,
    .needs = keel::hsa_queues::needs,
    .environment = keel::support::hsa_hook_variables,
}))
