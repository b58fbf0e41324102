// The data of the flame graphs: time on a core, time spent waiting, and launched GPU time.
#pragma once

#include "page/call_tree.hpp"
#include "page/processes.hpp"

namespace keel::analysis::page {

class Flames : public Collector {
public:
    Flames(trace::Reader& reader, bool compares) : reader_(&reader), frames_(!compares) {}

    /// What is collected from now on belongs to the older run of a comparison.
    void begin_older_run(trace::Reader& reader) {
        reader_ = &reader;
        run_ = 1;
    }

    [[nodiscard]] const Frames& frames() const { return frames_; }
    [[nodiscard]] Json to_json(Names& names, size_t most_nodes) const;

private:
    void on_event(const keel_event& event, uint32_t meaning) override;
    void on_operation(const Gpu& gpu, const Operation& operation,
                      const LaunchRanges& ranges) override;
    void on_samples(const trace::SampledProcess& sampled, const trace::Samples& samples,
                    const std::vector<BlamedSample>& blamed_samples) override;
    void end_process() override;

    uint32_t node_of(CallTree& tree, const keel_stack* stack);
    uint32_t node_of_range(uint32_t range);

    trace::Reader* reader_;
    size_t run_ = 0;
    Frames frames_;
    CallTree cpu_;
    CallTree waiting_;
    CallTree gpu_;
    // Of the process that is being read.
    boost::unordered_flat_map<uint32_t, std::map<std::string, uint64_t, std::less<>>> waits_;
    /// By stack, range and label.
    boost::unordered_flat_map<std::tuple<const keel_stack*, uint32_t, uint32_t>, uint32_t>
        launch_nodes_;
};

}  // namespace keel::analysis::page
