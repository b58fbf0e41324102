// The calls that stop to load GPU code. HIP's first call on a device also compiles HIP's own
// kernels, which can take longer than all the rest of a short run.
#include <keel/cpp/leaders.hpp>

#include "parts/part.hpp"

namespace keel::parts::gpu_set_up {
namespace {

using namespace column;

constexpr keel_column columns[] = {name("name", "call"), count("count", "count"),
                                   time("total_ns", "until loaded")};
constexpr keel_table tables[] = {
    table({"gpu_set_up", "Calls that loaded GPU code", columns, "total_ns", 17})};

class GpuSetUp {
public:
    static uint32_t wants(const keel_schema& schema) {
        return analysis::may_mean(schema, KEEL_MEANING_CODE_LOAD)
                   ? KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE
                   : 0;
    }

    explicit GpuSetUp(Analysis analysis) : analysis_(analysis), model_(model_of(analysis)) {}

    /// A call counts up to the end of its last load, since it may go on to wait for a copy.
    void on_event(const keel_event& event, const keel_moment& moment) {
        if (moment.meaning != KEEL_MEANING_CODE_LOAD) return;
        const auto& frames = model_.thread(moment.thread).frames();
        const auto call =
            std::ranges::find_if(frames, analysis::is_gpu_call, &analysis::Thread::Frame::meaning);
        if (call == frames.end()) return;  // the program asked for this load itself
        Counted& counted = counted_[moment.thread];
        const bool is_new = counted.call != call->id;
        const uint64_t begin_ns = is_new ? call->begin_ns : counted.until_ns;
        const uint64_t ns = analysis_.recorded_ns(begin_ns, moment.now_ns);
        if (ns == 0) return;
        counted = {call->id, moment.now_ns};
        analysis_.add_row("gpu_set_up", {model_.labels[call->label].name, is_new, ns});
        const uint32_t cause = analysis_.cause("loading");
        analysis_.claim(cause, begin_ns, moment.now_ns);
        analysis_.blame(cause, event, ns);
    }

    static void conclude(Conclusion run) {
        if (run.rows("gpu_set_up").empty()) return;
        run.checked("setting up GPUs");
        run.finding({.kind = "gpu_set_up",
                     .cause = "loading",
                     .what = "the first GPU calls are slow, because the runtime sets up the GPU "
                             "and loads its code inside them",
                     .where = leaders(run, "gpu_set_up", "name", "total_ns"),
                     .advice = "this is a one-time cost, so warm up before timing, or make the "
                               "first GPU call on another thread while the input is read",
                     .precedence = set_up});
    }

private:
    struct Counted {
        keel_id call = 0;
        uint64_t until_ns = 0;
    };

    Analysis analysis_;
    ProcessModel& model_;
    std::map<uint32_t, Counted> counted_;  // by thread
};

}  // namespace
}  // namespace keel::parts::gpu_set_up

KEEL_PART_OF_REPORT(gpu_set_up, GpuSetUp, 0)
