// What `keel diff` compares of one run, and how sure each figure is.
#pragma once

#include <analysis/report.hpp>

namespace keel::analysis {

struct Estimate {
    double value;
    double error;
};

struct Figure {
    enum class Group { wall, state, named, runtime_span, other_span, column, function };

    Group group;
    Cell total;  ///< over all threads and processes
    Cell count;
    bool is_time = true;
    /// These two are elapsed time if the runs are compared by that, and else totals.
    Estimate amount = {};
    /// The amount if every instance had lasted as long as the median one: blind to a few that were
    /// preempted, which would drown a real change in the other estimate.
    std::optional<Estimate> typical = {};
    /// The elapsed time that is its own, and not that of spans inside it.
    double own_ns = 0;
};

/// By category and name.
using Figures = std::map<std::pair<std::string, std::string>, Figure>;

enum class Scale {
    totals,
    per_process,  ///< over the processes that ran side by side
    elapsed,      ///< and of each one's busiest thread or GPU
};

Figures figures_of(const Report& report, Scale scale);

/// Adds the GPU time of each operator and of each line, which compare where kernels do not. Takes
/// only what both runs know. The lines of a run without operators are those of its stacks, and are
/// added only if `with_stacks`.
void add_gpu_work(std::array<Figures*, 2> figures, std::array<const Report*, 2> reports,
                  Scale scale, bool with_stacks);

/// The models of the GPUs that a run could use, as "A and B". Empty if they are not known.
std::string gpu_models_of(const Report& report);

/// The figure of a function whose samples stand for `ns`, which may be 0.
Figure sampled_figure(double ns);

/// The sampled time of the user's functions; or, if no line is the user's, of every function.
Figures functions_of(const Report& report);

/// Whether its totals are those of the statistics plugin, which knows nothing of threads.
bool holds_statistics(const Report& report);

/// An edit moves the lines below it. So where a function has as many regions, tasks or lines as it
/// had, they are taken to be the same ones, in order.
void follow_moved_lines(Figures& before, const Figures& after);

}  // namespace keel::analysis
