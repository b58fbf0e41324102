// The lines of source around each hot line, with their times.
#pragma once

#include <analysis/html.hpp>

#include "page/call_tree.hpp"

namespace keel::analysis::page {

class Source {
public:
    /// `frames` supply the folders of files that only a finding names.
    Source(const AnalysedTrace& trace, const Frames& frames, bool with_text);

    /// The files, with the surroundings of that many hot lines in all.
    Json to_json(Names& names, size_t most_hot_lines);

private:
    using Place = std::pair<std::string, uint32_t>;  // a file and a line
    struct Line {
        std::string function;
        uint64_t self_ns = 0;
        uint64_t total_ns = 0;
        uint64_t blocked_ns = 0;
        uint64_t gpu_ns = 0;
        uint64_t weight_ns = 0;
        bool is_named = false;  ///< by a finding or the breakdown
    };
    struct Text {
        std::vector<std::string> lines;
        std::string remark;  ///< why there are none, or why they may be the wrong ones
    };

    const Text& text_of(const std::string& file);
    Json json_of(const std::string& file, const std::set<uint32_t>& hot_lines, Names& names);

    bool with_text_;
    uint64_t start_wall_ns_ = 0;  // 0 if it is not known
    std::map<Place, Line> lines_;
    std::vector<const std::pair<const Place, Line>*> hottest_;
    std::map<std::string, Text> texts_;
};

}  // namespace keel::analysis::page
