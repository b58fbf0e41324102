// Records finished kernels before the program can learn that they have finished.
//
// A kernel without a signal of the program's is found by a sweep, some milliseconds after its end.
// The program learns of that end sooner, from the signal of a later packet or copy, and may then
// call _exit or exec, or be killed. So each function that shows a signal's value, and each handler
// that the runtime calls for one, first lets the session catch up. All of HIP's ways to wait or to
// ask end in one of these.
//
// Holding back the program's signal until the sweep would do too, but would delay each
// synchronisation, and all GPU work that waits for it, by the wake-up of a thread.
#include <support/shared_map.hpp>

#include "hooks.hpp"

namespace keel::hsa_queues {
namespace {

constexpr hsa::AmdSlot<uint32_t(uint32_t, hsa_signal_t*, hsa_signal_condition_t*,
                                hsa_signal_value_t*, uint64_t, hsa_wait_state_t,
                                hsa_signal_value_t*)>
    signal_wait_all{71};

Session* session;

template <auto Function, class Result, class... Arguments>
Result then_catch_up(Arguments... arguments) {
    const Result result = session->runtime()[Function](arguments...);
    session->catch_up();
    return result;
}

struct Handler {
    hsa_amd_signal_handler function;
    void* argument;
};
/// The program's handlers, each by the number that the runtime has in place of its argument.
constinit support::SharedMap<Handler> handlers;
constinit std::atomic<uint64_t> handler_count = 0;

bool call_handler(hsa_signal_value_t value, void* argument) {
    const auto number = reinterpret_cast<uintptr_t>(argument);
    const Handler handler = *handlers.find(number);
    session->catch_up();
    const bool stays = handler.function(value, handler.argument);
    if (!stays) handlers.take(number);
    return stays;
}

hsa_status_t add_handler(hsa_signal_t signal, hsa_signal_condition_t condition,
                         hsa_signal_value_t value, hsa_amd_signal_handler function,
                         void* argument) {
    const auto add = session->runtime()[hsa::amd::signal_async_handler];
    const uint64_t number = handler_count.fetch_add(1, std::memory_order_relaxed);
    if (function == nullptr || !handlers.add(number, {function, argument}))
        return add(signal, condition, value, function, argument);
    const hsa_status_t status =
        add(signal, condition, value, call_handler, reinterpret_cast<void*>(number));
    if (status != HSA_STATUS_SUCCESS) handlers.take(number);
    return status;
}

}  // namespace

void hook_waits(Session& started, void* live_api) {
    session = &started;
#define HOOK(name) hsa::core(live_api).name##_fn = then_catch_up<&CoreApiTable::name##_fn>
    HOOK(hsa_signal_load_relaxed);
    HOOK(hsa_signal_load_scacquire);
    HOOK(hsa_signal_wait_relaxed);
    HOOK(hsa_signal_wait_scacquire);
    HOOK(hsa_signal_group_wait_any_relaxed);
    HOOK(hsa_signal_group_wait_any_scacquire);
#undef HOOK
    hsa::amd::signal_wait_any.set(live_api, then_catch_up<hsa::amd::signal_wait_any>);
    signal_wait_all.set(live_api, then_catch_up<signal_wait_all>);
    hsa::amd::signal_async_handler.set(live_api, add_handler);
}

}  // namespace keel::hsa_queues
