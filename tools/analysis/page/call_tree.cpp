#include "page/call_tree.hpp"

#include <base/text.hpp>
#include <numeric>

#include "code/lines.hpp"

namespace keel::analysis::page {
namespace {

void operator+=(CallTree::Times& sum, const CallTree::Times& more) {
    sum = {sum[0] + more[0], sum[1] + more[1]};
}

Json json_of(const Frames::Frame& frame, Names& names) {
    const std::string place = std::string(base::base_name(frame.file)) +
                              (frame.line != 0 ? ":" + std::to_string(frame.line) : "");
    return {names.number_of(frame.name), names.number_of(place), frame.kind};
}

}  // namespace

uint32_t Frames::of(const keel_location& location) {
    if (const auto known = by_location_.find(&location); known != by_location_.end())
        return known->second;
    const bool is_own = location.is_own != 0;
    const bool by_file = *location.file != '\0' && (is_own || *location.module == '\0');
    const std::string_view file = by_file ? location.file : location.module;
    const bool has_line = with_lines_ && is_own && by_file;
    return by_location_[&location] =
               number_of({*location.function != '\0' ? location.function : no_name,
                          std::string(has_line ? file : base::base_name(file)),
                          has_line ? location.line : 0, is_own ? own : library});
}

uint32_t Frames::number_of(Frame frame) {
    const auto [entry, is_new] = numbers_.try_emplace(std::move(frame), all_.size());
    if (is_new) all_.push_back(&entry->first);
    return entry->second;
}

uint32_t CallTree::child(uint32_t parent, uint32_t frame) {
    const auto [entry, is_new] =
        children_.try_emplace(uint64_t{parent} << 32 | frame, nodes_.size());
    if (is_new) nodes_.push_back({parent, frame});
    return entry->second;
}

Json CallTree::to_json(const Frames& frames, Names& names, size_t most_nodes, size_t runs) const {
    std::vector<Times> totals(nodes_.size());
    for (size_t node = nodes_.size() - 1; node != root; --node) {
        totals[node] += nodes_[node].self_ns;
        totals[nodes_[node].parent] += totals[node];
    }
    // A parent has at least its child's time, and a lower number, so it comes first.
    std::vector<uint32_t> order(nodes_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t node) {
        return node == root ? UINT64_MAX : std::max(totals[node][0], totals[node][1]);
    });

    Json json{{"frames", Json::array()}, {"nodes", Json::array()}};
    std::map<uint32_t, size_t> frame_numbers;
    const auto add_node = [&](size_t parent, uint32_t frame, const Times& self_ns) {
        const auto [entry, is_new] = frame_numbers.try_emplace(frame, frame_numbers.size());
        if (is_new)
            json["frames"].push_back(
                json_of(frame < frames.all().size()
                            ? *frames.all()[frame]
                            : Frames::Frame{"(smaller calls)", "", 0, Frames::library},
                        names));
        Json& node = json["nodes"].emplace_back(Json::array({parent, entry->second}));
        for (size_t run = 0; run < runs; ++run) node.push_back(self_ns[run]);
        return json["nodes"].size();
    };
    std::map<uint32_t, size_t> kept{{root, 0}};
    std::map<size_t, Times> left_out;  // by the parent that is kept
    for (const uint32_t node : order) {
        const auto parent = kept.find(nodes_[node].parent);
        if (node == root || parent == kept.end()) continue;
        if (kept.size() <= most_nodes)
            kept[node] = add_node(parent->second, nodes_[node].frame, nodes_[node].self_ns);
        else
            left_out[parent->second] += totals[node];
    }
    for (const auto& [parent, ns] : left_out) add_node(parent, UINT32_MAX, ns);
    return json;
}

}  // namespace keel::analysis::page
