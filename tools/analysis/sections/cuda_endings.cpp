// CUPTI hands over the GPU's work in batches, the last of them at exit. A process that never got
// there lacks that batch, and nothing in its trace says how large it was.
#include <fmt/format.h>

#include <analysis/section.hpp>
#include <base/text.hpp>
#include <utility>

namespace keel::analysis {
namespace {

class CudaEndings : public Section {
public:
    explicit CudaEndings(const keel_trace& trace) : trace_(trace) {
        for (uint32_t i = 0; i < trace.process_count; ++i) any_ |= was_cut_off(i);
    }

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return any_ && std::string_view(schema.kind).starts_with("cuda.");
    }

    void add(const keel_event& /*event*/) override { used_cuda_ = true; }

    void end_process(uint32_t index, uint64_t /*end_ns*/) override {
        if (!std::exchange(used_cuda_, false) || !was_cut_off(index)) return;
        const keel_process& process = *trace_.process(&trace_, index);
        const std::string who = process.rank >= 0
                                    ? fmt::format("rank {}", process.rank)
                                    : std::string(base::base_name(process.program));
        gaps_.push_back(fmt::format(
            "{} (pid {}) used CUDA and did not exit (killed, crashed, _exit or exec), so its last "
            "kernels and copies may be missing: CUPTI had not handed them over",
            who, process.pid));
    }

    void finish(Results& results) override {
        results.gaps.insert(results.gaps.end(), gaps_.begin(), gaps_.end());
    }

private:
    [[nodiscard]] bool was_cut_off(uint32_t process) const {
        return trace_.process(&trace_, process)->ending == KEEL_ENDING_ABRUPT;
    }

    const keel_trace& trace_;
    bool any_ = false;
    bool used_cuda_ = false;
    std::vector<std::string> gaps_;
};

}  // namespace

std::unique_ptr<Section> make_cuda_endings(const keel_trace& trace) {
    return std::make_unique<CudaEndings>(trace);
}

}  // namespace keel::analysis
