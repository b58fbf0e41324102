// The page's timeline: the critical path, and then a group of tracks for each process.
#pragma once

#include "page/finding_stretches.hpp"
#include "page/tracks.hpp"

namespace keel::analysis::page {

class TimelineRows : Collector {
public:
    /// Takes its own pass over the processes that it shows. `focus` is by finding.
    TimelineRows(const AnalysedTrace& trace, const std::vector<Process>& processes,
                 const std::vector<Focus>& focus);

    Json to_json(Names& names, size_t most_items);

private:
    /// Tracks appear in the order of these, then by their GPU or thread, and then by their part.
    enum Place : uint8_t { findings, gpus, main_thread, other_threads, async_spans };
    /// A GPU's streams follow its states.
    enum Part : uint64_t { states, samples, spans, first_stream, other_streams = UINT64_MAX };
    using Key = std::tuple<Place, uint64_t, uint64_t>;
    struct Group {
        std::map<Key, Track*> tracks;  ///< null for one that is left out
        size_t threads = 0;
        std::map<uint64_t, size_t> streams;  ///< by GPU
        std::map<uint32_t, bool> has_room;   ///< by thread
    };

    void on_event(const keel_event& event, uint32_t meaning) override;
    void on_state(const keel_stretch& stretch) override;
    void on_operation(const Gpu& gpu, const Operation& operation,
                      const LaunchRanges& ranges) override;
    void on_samples(const trace::SampledProcess& sampled, const trace::Samples& all,
                    const std::vector<BlamedSample>& blamed_samples) override;

    void add_finding(size_t number, const Process& where, Stretch when);
    Track* thread_track(uint32_t tid, Part part);
    Track* gpu_track(uint64_t agent, uint64_t part);
    [[nodiscard]] std::string thread_name(uint32_t tid) const;
    const std::string& line_at(const keel_stack* stack);

    const AnalysedTrace& trace_;
    const std::vector<Focus>& focus_;
    Tracks tracks_;
    Track& path_;
    std::map<const Process*, Group> groups_;
    size_t threads_in_group_ = 0;
    size_t processes_left_out_ = 0;
    std::unordered_map<const keel_stack*, std::string> lines_;
};

}  // namespace keel::analysis::page
