// Stacks with their times, merged from their outermost frames.
#pragma once

#include <keel/ext/exporter.h>

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "page/document.hpp"

namespace keel::analysis::page {

class Frames {
public:
    /// A label is no function: it is a range, a kernel, or what a thread waits for.
    enum Kind : uint8_t { library, own, label };
    struct Frame {
        std::string name;
        std::string file;  ///< or else its library; with its folder only if it has a line
        uint32_t line;     ///< only for the user's own code
        Kind kind;

        auto operator<=>(const Frame&) const = default;
    };

    /// Lines and folders move from one version of a program to the next, so to compare two runs,
    /// leave them out.
    explicit Frames(bool with_lines) : with_lines_(with_lines) {}

    uint32_t of(const keel_location& location);
    uint32_t of_label(std::string_view name) {
        return number_of({std::string(name), "", 0, label});
    }
    [[nodiscard]] const std::vector<const Frame*>& all() const { return all_; }

private:
    uint32_t number_of(Frame frame);

    bool with_lines_;
    boost::unordered_flat_map<const keel_location*, uint32_t> by_location_;
    std::map<Frame, uint32_t> numbers_;
    std::vector<const Frame*> all_;
};

class CallTree {
public:
    static constexpr uint32_t root = 0;
    /// Of the run, and of the older run that it is compared with.
    using Times = std::array<uint64_t, 2>;

    uint32_t child(uint32_t parent, uint32_t frame);
    void add(uint32_t node, size_t run, uint64_t ns) { nodes_[node].self_ns[run] += ns; }

    /// The nodes with the most time. Each one's other children become one, so no time is lost.
    [[nodiscard]] Json to_json(const Frames& frames, Names& names, size_t most_nodes,
                               size_t runs) const;

private:
    struct Node {
        uint32_t parent;  ///< always a lower number
        uint32_t frame;
        Times self_ns = {};
    };

    std::vector<Node> nodes_{{root, 0}};
    boost::unordered_flat_map<uint64_t, uint32_t> children_;
};

}  // namespace keel::analysis::page
