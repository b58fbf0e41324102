#include "export_links.hpp"

#include <analysis/links.hpp>

namespace keel::cli {
namespace {

/// It has a reader of its own, so that an export's passes and their progress are left alone.
struct Analysed {
    Analysed(const std::string& directory, const trace::Cut& cut, const trace::OwnCode& border,
             analysis::Analysers all)
        : analysers(std::move(all)), partial(analysers) {
        trace::Reader reader(directory, cut);
        reader.set_own_code(border);
        partial = analysis::read_partial_report(reader, analysers);
    }

    analysis::Analysers analysers;
    analysis::PartialReport partial;
};

bool has_ranks_on_several_hosts(const keel_trace& trace) {
    std::set<std::string_view> hosts;
    for (uint32_t index = 0; index < trace.process_count; ++index)
        if (const keel_process* process = trace.process(&trace, index); process->rank >= 0)
            hosts.insert(process->host);
    return hosts.size() > 1;
}

void list_messages(const Analysed& analysed, const keel_trace& trace,
                   const std::function<bool(const keel_message&)>& visit) {
    std::unordered_map<std::string_view, uint32_t> indices;
    for (uint32_t index = 0; index < trace.process_count; ++index)
        indices[trace.process(&trace, index)->key] = index;
    bool goes_on = true;
    for_each_message(analysed.partial, [&](analysis::CallPlace from, analysis::CallPlace to) {
        // A trace that is still being written may have gained processes.
        if (goes_on && indices.contains(from.process) && indices.contains(to.process))
            goes_on = visit({sizeof(keel_message), indices[from.process], from.tid,
                             indices[to.process], to.tid, 0, from.ns, to.ns});
    });
}

}  // namespace

std::unique_ptr<trace::Reader> with_links(std::unique_ptr<trace::Reader> reader, trace::Cut cut,
                                          const trace::OwnCode& border,
                                          const AnalyserSource& analysers) {
    const std::string directory = reader->view().directory;
    if (has_ranks_on_several_hosts(reader->view())) {
        Analysed whole(directory, {.ranks = cut.ranks}, border, analysers());
        cut.host_offsets_ns = analysis::correct_clocks(whole.partial).offsets_ns;
        if (!cut.host_offsets_ns.empty()) reader = std::make_unique<trace::Reader>(directory, cut);
    }
    reader->set_own_code(border);
    const auto analysed =
        [=, known = std::make_shared<std::optional<Analysed>>()]() -> const Analysed& {
        return *known ? **known : known->emplace(directory, cut, border, analysers());
    };
    reader->set_links(
        {.messages = [analysed, &trace = reader->view()](
                         const auto& visit) { list_messages(analysed(), trace, visit); },
         .path =
             [analysed](const auto& visit) {
                 bool goes_on = true;
                 for_each_path_step(analysed().partial, [&](const keel_path_step& step) {
                     goes_on = goes_on && visit(step);
                 });
             }});
    return reader;
}

}  // namespace keel::cli
