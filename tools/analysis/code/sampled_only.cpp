#include "code/sampled_only.hpp"

#include <base/text.hpp>

#include "code/general_claims.hpp"
#include "path/trail_builder.hpp"

namespace keel::analysis {
namespace {

using trace::Stretch;

/// Such a process has no record of its pauses, but has samples whenever it was not paused.
std::vector<Stretch> recorded_by(const trace::Samples& samples, Stretch life) {
    const Stretch first_moment{life.begin_ns, life.begin_ns + 1};
    const Stretch last_moment{life.end_ns - 1, life.end_ns};
    uint64_t usual_ns = 0;
    std::vector<Stretch> covered{first_moment, last_moment};
    for (const trace::Sample& sample : samples) {
        covered.push_back(
            {std::max(life.begin_ns, sample.time_ns - std::min(sample.time_ns, sample.weight_ns)),
             sample.time_ns});
        usual_ns += sample.weight_ns / samples.size();
    }
    std::vector<Stretch> recorded =
        union_of(std::move(covered), std::max<uint64_t>(4 * usual_ns, 40'000'000));
    std::erase(recorded, first_moment);
    std::erase(recorded, last_moment);
    return recorded;
}

}  // namespace

trace::SharedPauses shared_pauses(const PartialReport& whole) {
    std::vector<trace::RecordedLife> lives;
    lives.reserve(whole.processes.size());
    for (const ProcessFacts& process : whole.processes)
        lives.push_back({process.life, process.recorded});
    return trace::SharedPauses(lives);
}

void add_sampled_only(trace::Reader& reader, const Analysers& analysers, PartialReport& whole) {
    const trace::SharedPauses pauses = shared_pauses(whole);
    Profile profile;
    PartialReport partial(analysers);
    const PartTables rows(partial, analysers);
    const auto store =
        whole.trails.empty() ? make_trail_store(reader.view().directory) : whole.trails[0]->store;
    const auto& processes = reader.sampled_processes();
    for (uint32_t index = 0; index < processes.size(); ++index) {
        const trace::SampledProcess& process = processes[index];
        trace::Samples samples = process.traced ? trace::Samples() : reader.samples_of(index);
        pauses.remove_from(samples);
        profile.add_samples(process, samples, rows);
        if (samples.empty() || !process.is_main_process) continue;

        const std::vector<BlamedSample> blamed_samples =
            blamed_samples_of(reader, process, samples);
        claim_for_samples(blamed_samples, {}, process.view.rank, rows);
        const Stretch life{std::max(process.life.begin_ns, reader.cut().from_ns),
                           std::min(process.life.end_ns, reader.cut().to_ns)};
        partial.main_processes.push_back({std::string(base::base_name(process.program)),
                                          process.host, life,
                                          without(recorded_by(samples, life), pauses.pauses())});
        partial.begin_ns = std::min(partial.begin_ns, life.begin_ns);
        TrailBuilder trail(store, store->blocks, process.view);
        trail.add_samples({}, blamed_samples);
        partial.trails.push_back(trail.finish(life, partial.main_processes.back().recorded));
    }
    profile.finish(rows);
    whole.add(std::move(partial));
}

}  // namespace keel::analysis
