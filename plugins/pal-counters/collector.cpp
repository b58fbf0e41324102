#include "collector.hpp"

#include <base/numbers.hpp>
#include <cstdlib>
#include <support/patterns.hpp>

#include "events.hpp"

namespace keel::pal {

Collector::Collector(Host host)
    : host_(host),
      process_(*host.service<keel_process_service>(KEEL_PROCESS_SERVICE)),
      settings_(host),
      queues_(*host.service<keel_hsa_queues>(KEEL_HSA_QUEUES_SERVICE)) {
    if (settings_.counters.empty()) return;
    if (const char* pass = getenv("KEEL_PASS"); pass != nullptr && settings_.rerun)
        fixed_pass_ = base::parse_number(pass);

    const keel_hsa_client client{
        .size = sizeof(keel_hsa_client),
        .user = this,
        .data_bytes = sizeof(DispatchState),
        .on_runtime_stop =
            [](void* user) {
                auto& self = *static_cast<Collector*>(user);
                guarded(self.host_, [&] { self.runtime_stops(); });
            },
        .on_submit = [](void* user, const keel_hsa_dispatch* dispatch, void* data,
                        const keel_hsa_inserter* inserter) -> int {
            auto& self = *static_cast<Collector*>(user);
            bool wrapped = false;
            guarded(self.host_, [&] {
                wrapped = self.submit(*dispatch, *static_cast<DispatchState*>(data), *inserter);
            });
            return wrapped;
        },
        .on_complete =
            [](void* user, const keel_hsa_dispatch* dispatch, void* data,
               const keel_hsa_completion* completion) {
                auto& self = *static_cast<Collector*>(user);
                guarded(self.host_, [&] {
                    self.complete(*dispatch, *static_cast<DispatchState*>(data), *completion);
                });
            }};
    if (!queues_.subscribe(&client)) throw std::runtime_error("the HSA runtime already runs");
}

void Collector::stop() {
    if (!settings_.counters.empty()) queues_.finish();
}

Collector::Queue& Collector::queue_of(const keel_hsa_queue& queue) {
    for (Queue* known = newest_queue_; known != nullptr; known = known->older)
        if (known->number == queue.number) return *known;
    Queue* added = nullptr;
    support::on_own_stack(process_, [&] {
        const std::lock_guard lock(mutex_);
        newest_queue_ = added = new Queue{queue.number, newest_queue_, gpu_of(*queue.agent)};
    });
    return *added;
}

const Collector::Kernel& Collector::kernel_of(Queue& queue, const keel_hsa_kernel& kernel) {
    const keel_string name = kernel.interned_name;
    if (const auto known = queue.kernels.find(name); known != queue.kernels.end())
        return known->second;
    support::on_own_stack(process_, [&] {
        const bool chosen =
            settings_.kernels.empty() || support::matches_any(settings_.kernels, kernel.name);
        const std::lock_guard lock(mutex_);
        queue.kernels[name] = {chosen, &launches_[name], &queue.gpu.counted_launches[name]};
    });
    return queue.kernels.at(name);
}

Collector::Gpu& Collector::gpu_of(const keel_hsa_agent& agent) {
    const auto [entry, is_new] = gpus_.try_emplace(agent.handle);
    Gpu& gpu = entry->second;
    if (!is_new) return gpu;
    try {
        set_up(gpu, agent);
    } catch (const std::exception& error) {
        gpu.passes.clear();
        host_.note(std::string("nothing is counted on ") + agent.name + ": " + error.what());
    }
    return gpu;
}

void Collector::set_up(Gpu& gpu, const keel_hsa_agent& agent) {
    if (library_is_stale_)
        throw std::runtime_error(
            "the program started the HSA runtime again, which aqlprofile does not survive");
    if (!catalogue_) catalogue_ = load_catalogue(settings_.catalogue);

    // Events follow the silicon, whatever HSA_OVERRIDE_GFX_VERSION makes the runtime call it.
    const std::vector<const keel_agent*> nodes = visible_gpus(host_);
    const auto node = std::find_if(nodes.begin(), nodes.end(), [&](const keel_agent* candidate) {
        return candidate->node_id == agent.node_id;
    });
    if (node == nodes.end()) throw std::runtime_error("it is not in the kernel's topology");
    const Chip* known = catalogue_->find((*node)->name);
    if (known == nullptr) throw std::runtime_error(not_in_catalogue((*node)->name, *catalogue_));

    if (!library_) library_.emplace(queues_);
    const Chip chip = library_->fitted(*known, {agent.handle});
    Plan plan = make_plan(settings_.counters, settings_.target(chip, *node));
    for (const Refusal& refusal : plan.refusals) host_.note(refusal.message());
    const std::optional<std::string> power = unstable_power_state(chip, **node);
    if (power)
        host_.note(
            std::string("the power state of ") + agent.name + " is \"" + *power +
            "\", in which some counters stand still, so a count of 0 is shown as not counted; " +
            power_advice);
    for (Pass& pass : plan.passes) {
        auto& in_use = gpu.passes.emplace_back(
            new PassInUse{Profile(*library_, {agent.handle}, std::move(pass), !power)});
        for (const Measurement& measurement : in_use->profile.pass())
            in_use->names.push_back(host_.intern(measurement.name));
    }
    if (settings_.rerun && !fixed_pass_ && gpu.passes.size() > 1)
        host_.note("only `keel run` reruns a program, so the passes rotate over launches instead");
    gpu.arbiter = new CounterArbiter(queues_.original_api());
    describe(gpu, agent);
}

void Collector::describe(const Gpu& gpu, const keel_hsa_agent& agent) const {
    const keel_string library = host_.intern(library_->identity());
    for (size_t pass = 0; pass < gpu.passes.size(); ++pass)
        for (const Measurement& measurement : gpu.passes[pass]->profile.pass())
            Event<plan_event>::instant(
                At{.parent = KEEL_PARENT_NONE}, host_.intern(measurement.name), agent.node_id,
                host_.intern(agent.name), host_.intern(measurement.unit),
                host_.intern(measurement.description), pass, gpu.passes.size(), library);
}

bool Collector::submit(const keel_hsa_dispatch& dispatch, DispatchState& state,
                       const keel_hsa_inserter& inserter) {
    Queue& queue = queue_of(*dispatch.queue);
    const Kernel& kernel = kernel_of(queue, *dispatch.kernel);
    state = {.launch = ++*kernel.launches};

    const Gpu& gpu = queue.gpu;
    if (gpu.passes.empty() || !Event<count_event>::enabled()) return false;
    if (kernel.chosen && settings_.launches.contains(state.launch)) {
        state.pass = fixed_pass_.value_or((*kernel.counted_launches)++) % gpu.passes.size();
        state.counted = gpu.passes[state.pass].get();
    } else if (!settings_.exclusive) {
        return false;
    }

    if (queue.arbiter_queue == nullptr)
        support::on_own_stack(process_, [&] { queue.arbiter_queue = &gpu.arbiter->add_queue(); });
    state.arbiter_queue = queue.arbiter_queue;
    const auto turn = CounterArbiter::packets(*state.arbiter_queue, state.counted != nullptr);
    if (state.counted == nullptr)
        return inserter.insert(&inserter, turn.data(), std::size(turn), nullptr, 0);

    const Profile& profile = state.counted->profile;
    const Packet before[] = {turn[0], turn[1], profile.start()};
    const bool inserted =
        inserter.insert(&inserter, before, std::size(before), profile.finish().data(),
                        static_cast<uint32_t>(profile.finish().size()));
    if (!inserted) host_.lost(profile.pass().size(), "other plugins left no room around a kernel");
    return inserted;
}

void Collector::complete(const keel_hsa_dispatch& dispatch, const DispatchState& state,
                         const keel_hsa_completion& completion) {
    CounterArbiter& arbiter = *state.arbiter_queue->arbiter;
    if (!completion.finished && !completion.untimed) {
        arbiter.abandon(*state.arbiter_queue);
        if (state.counted != nullptr)
            host_.lost(state.counted->names.size(), "a counted kernel had not finished");
        const std::lock_guard lock(mutex_);
        packets_left_ = true;
        return;
    }
    // The next kernel writes the buffer, but not the readings: completions never overlap.
    const bool stood_still = state.counted != nullptr && !state.counted->profile.collect();
    arbiter.release(*state.arbiter_queue);
    if (stood_still && !std::exchange(told_of_standstill_, true))
        host_.note(
            "the GPU's counters stood still during some kernels, whose values are shown as not "
            "counted; check the GPU's power state, and that no other profiler uses it");
    if (state.counted != nullptr) record(dispatch, state, completion.begin_ns);
}

void Collector::record(const keel_hsa_dispatch& dispatch, const DispatchState& state,
                       uint64_t time_ns) const {
    const Occurrence when{
        .parent = dispatch.id, .begin_ns = time_ns, .end_ns = time_ns, .tid = dispatch.tid};
    const Profile& profile = state.counted->profile;
    for (size_t i = 0; i < profile.pass().size(); ++i) {
        const Measurement& measurement = profile.pass()[i];
        const auto emit = [&] < const auto & schema > (keel_value value) {
            Event<schema>::emit(when, state.counted->names[i], value,
                                dispatch.queue->agent->node_id, dispatch.kernel->interned_name,
                                state.launch, state.pass);
        };
        if (measurement.is_count()) {
            emit.operator()<count_event>(
                {.u64 = measurement.count(profile.readings(i)).value_or(KEEL_NONE)});
        } else {
            const std::optional<double> value = measurement.value(profile.readings(i));
            emit.operator()<metric_event>(value ? keel_value{.f64 = *value}
                                                : keel_value{.u64 = KEEL_NONE});
        }
    }
}

void Collector::runtime_stops() {
    const std::lock_guard lock(mutex_);
    for (auto& [handle, gpu] : gpus_) {
        if (packets_left_) {  // they may still use the buffers and signals
            for (auto& pass : gpu.passes) std::ignore = pass.release();
        } else if (gpu.arbiter != nullptr) {
            gpu.arbiter->destroy_signals();
        }
    }
    gpus_.clear();
    // The library never forgets the agents of the runtime's first run.
    library_is_stale_ = library_.has_value();
}

}  // namespace keel::pal
