// An exporter of folded stacks, the input of flamegraph.pl and speedscope: a line for each distinct
// nesting of spans, with its self time in nanoseconds.
#include <algorithm>
#include <fstream>
#include <keel/keel.hpp>
#include <map>

namespace {

struct Frame {
    uint64_t end_ns;
    std::string stack;
};

/// A semicolon separates frames and a line break records, so neither may be in a name.
std::string frame_name(std::string name) {
    std::replace_if(
        name.begin(), name.end(), [](char c) { return c == ';' || c == '\n' || c == '\r'; }, '_');
    return name;
}

std::map<std::string, uint64_t> fold(const keel_trace& trace) {
    std::map<std::string, uint64_t> totals;
    std::map<std::pair<uint32_t, uint32_t>, std::vector<Frame>> threads;
    keel::for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) {
        if (event.schema->shape == KEEL_SHAPE_ASYNC)  // beside the threads, under its kind
            totals[frame_name(event.schema->kind) + ";" + frame_name(event.name)] += event.self_ns;
        if (event.schema->shape != KEEL_SHAPE_SPAN) return;

        const uint64_t end_ns = (event.flags & KEEL_EVENT_OPEN) != 0 ? UINT64_MAX : event.end_ns;
        std::vector<Frame>& open = threads[{event.process, event.tid}];
        while (!open.empty() && open.back().end_ns < end_ns) open.pop_back();
        open.push_back(
            {end_ns, (open.empty() ? "" : open.back().stack + ";") + frame_name(event.name)});
        totals[open.back().stack] += event.self_ns;
    });
    return totals;
}

void write_stacks(const keel_trace& trace, const std::string& path) {
    std::ofstream out(path == "-" ? "/dev/stdout" : path,
                      path == "-" ? std::ios::app : std::ios::out);
    for (const auto& [stack, ns] : fold(trace))
        if (ns != 0) out << stack << ' ' << ns << '\n';
    if (!out.flush()) throw std::runtime_error("cannot write " + path);
}

constexpr keel_exporter exporter{
    .size = sizeof(keel_exporter),
    .to_stdout = 1,
    .file_name = "trace.folded",
    .write = [](const keel_host* /*host*/, const keel_trace* trace, const char* path) {
        return keel::failure_of([&] { write_stacks(*trace, path); });
    }};
constexpr keel_service services[] = {{KEEL_EXPORTER_SERVICE("folded"), &exporter}, {}};

}  // namespace

KEEL_PLUGIN(keel::describe({.name = "export-folded",
                            .version = "1.0.0",
                            .help = "Exports folded stacks, for flame graphs",
                            .flags = KEEL_PLUGIN_OFFLINE,
                            .provides = services}))
