// The model of time itself, as a table: how long each process's threads and GPUs were in each
// state.
#include "parts/part.hpp"

namespace keel::parts::states {
namespace {

using namespace column;

constexpr keel_column columns[] = {key("process"),
                                   key("process_label", "process").hidden_if_same(),
                                   key("track", "on"),
                                   count("tracks"),
                                   time("duration_ns"),
                                   time("not_recorded_ns", "not recorded").hidden_if_zero(),
                                   time("computing_ns", "computing").hidden_if_zero(),
                                   time("overhead_ns", "in runtimes").hidden_if_zero(),
                                   time("gpu_wait_ns", "GPU wait").hidden_if_zero(),
                                   time("thread_wait_ns", "thread wait").hidden_if_zero(),
                                   time("task_wait_ns", "task wait").hidden_if_zero(),
                                   time("lock_wait_ns", "lock wait").hidden_if_zero(),
                                   time("rank_wait_ns", "rank wait").hidden_if_zero(),
                                   time("system_wait_ns", "system wait").hidden_if_zero(),
                                   time("kernel_ns", "kernels").hidden_if_zero(),
                                   time("communication_ns", "communication").hidden_if_zero(),
                                   time("copy_ns", "copies").hidden_if_zero(),
                                   time("idle_ns", "idle").hidden_if_zero(),
                                   time("serial_ns")};
constexpr keel_table tables[] = {table(
    {.key = "states", .title = "States of threads and GPUs", .columns = columns, .position = 700})};

struct States : WithoutEvents {
    explicit States(Analysis analysis) : analysis_(analysis) {}

    void end_process() const {
        const ProcessModel& model = model_of(analysis_);
        for (const bool main : {true, false})
            for (const analysis::Thread& thread : model.threads)
                if (thread.is_main == main)
                    add(main ? "main thread" : "other threads", thread.timeline.times(), false,
                        main && thread.serial_ns() ? Cell(*thread.serial_ns()) : Cell());
        for (const analysis::Gpu& gpu : model.gpus)
            if (is_real_gpu(analysis_, gpu))
                add(analysis_.agent_name(gpu.agent), gpu.times, true, {});
    }

private:
    void add(const char* track, const analysis::StateTimes& times, bool is_gpu,
             Cell serial_ns) const {
        const uint64_t duration_ns = analysis_->end_ns - analysis_->begin_ns;
        if (duration_ns == 0) return;
        const std::string who = label_of(analysis_.process());
        std::vector<Cell> cells{analysis_.process().key, who, track, 1, duration_ns};
        uint64_t known_ns = 0;
        for (uint32_t state = 1; state < KEEL_STATE_COUNT; ++state) known_ns += times[state];
        cells.emplace_back(duration_ns - std::min(known_ns, duration_ns));
        for (uint32_t state = 1; state < KEEL_STATE_COUNT; ++state)
            cells.push_back((state >= KEEL_STATE_GPU_KERNEL) == is_gpu ? Cell(times[state])
                                                                       : Cell());
        cells.push_back(serial_ns);
        analysis_->add_row(analysis_.get(), "states", cells.data(),
                           static_cast<uint32_t>(cells.size()));
    }

    Analysis analysis_;
};

}  // namespace
}  // namespace keel::parts::states

KEEL_PART_OF_REPORT(states, States, KEEL_ANALYSER_EVERY_PROCESS)
