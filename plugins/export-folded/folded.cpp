// Folded stacks, the input of flamegraph.pl and speedscope: a line for each stack, with its frames
// from the outside in and then its nanoseconds.
#include <base/output.hpp>
#include <base/printable.hpp>
#include <exporting/exporter.hpp>
#include <exporting/stack_totals.hpp>

namespace {

using namespace keel::exporting;

constexpr const char* weights[] = {"wall", "cpu", "blocked", "gpu", nullptr};
constexpr keel_option options[] = {
    keel::option("weight", KEEL_OPTION_TEXT, R"("wall")",
                 "The time that is counted: on a core, blocked, both (wall), or launched on a GPU",
                 weights),
    keel::option("lines", KEEL_OPTION_BOOL, "true",
                 "Give each frame its file and line, where they are known"),
};

/// A semicolon separates frames and a line break stacks, so neither may be in a name.
std::string frame_name(std::string name) {
    std::ranges::replace(name, ';', ':');
    return keel::base::printable(name);
}

std::string folded(const StackTotal& total, bool with_lines) {
    std::string text = frame_name(std::string(keel::base::base_name(total.process->program)));
    if (total.stack->is_whole == 0) text.append(";").append(unknown_callers);
    for (uint32_t index = total.stack->count; index-- > 0;) {
        const keel_location& frame = *total.stack->frames[index];
        text += ";" + frame_name(with_lines && frame.line != 0 ? frame.text : function_of(frame));
    }
    return text;
}

void write_folded(keel::Host host, const keel_trace& trace, const std::string& path) {
    const std::string weight = host.option("weight").text;
    StackTotals totals(trace);
    if (weight != "gpu") totals.add_samples();
    if (weight == "gpu" || (weight == "wall" && totals.all().empty())) {
        totals.add_gpu_time();
        if (weight == "wall" && !totals.all().empty())
            host.log(KEEL_LOG_WARNING, "the trace has no samples, so these stacks have GPU time");
    }
    std::map<std::string, uint64_t> lines;
    for (const StackTotal& total : totals.all())
        if (const uint64_t ns = (weight != "blocked" ? total.running_ns : 0) +
                                (weight != "cpu" ? total.blocked_ns : 0) + total.gpu_ns)
            lines[folded(total, host.option("lines").integer != 0)] += ns;
    if (lines.empty())
        host.log(KEEL_LOG_WARNING, "the trace has no stack with " + weight + " time");
    keel::base::Output out(path);
    for (const auto& [stack, ns] : lines) {
        out << stack << ' ' << ns << '\n';
        out.drain();
    }
    out.commit();
}

}  // namespace

KEEL_BUILTIN_EXPORTER("folded", write_folded, "trace.folded", true,
                      "Folded stacks, for flamegraph.pl and speedscope", .options = options)
