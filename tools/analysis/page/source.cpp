#include "page/source.hpp"

#include <fmt/format.h>

#include <base/read_file.hpp>
#include <base/text.hpp>
#include <sstream>

namespace keel::analysis::page {
namespace {

constexpr uint32_t lines_around = 5;
constexpr size_t largest_file = 16 << 20;
constexpr size_t longest_line = 400;

/// A trace may come from anyone, and the page goes to others. So a trace cannot have it quote just
/// any file, such as a key.
bool looks_like_source(const std::filesystem::path& file, std::string_view text) {
    constexpr std::string_view endings[] = {
        ".c",   ".h",   ".cc",  ".hh",  ".cpp", ".hpp", ".cxx", ".hxx", ".c++", ".h++", ".inc",
        ".inl", ".ipp", ".tpp", ".tcc", ".cu",  ".cuh", ".hip", ".cl",  ".f",   ".for", ".ftn",
        ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp", ".py",  ".pyx", ".rs",  ".go",  ".jl"};
    std::string ending = file.extension();
    for (char& c : ending) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return std::ranges::count(endings, ending) != 0 ||
           (text.starts_with("#!") && text.substr(0, text.find('\n')).find("python") != text.npos);
}

/// `printable` would show a tab, or the end of a line from Windows, as an escape.
std::string as_shown(std::string_view line) {
    constexpr size_t tab_width = 4;
    std::string text;
    for (const char c : line.substr(0, std::min(line.find_last_not_of('\r') + 1, longest_line)))
        text.append(c == '\t' ? tab_width - text.size() % tab_width : 1, c == '\t' ? ' ' : c);
    return printable(text) + (line.size() > longest_line + 1 ? " ..." : "");
}

/// The findings and the breakdown, in which a line appears as "heat.c:42".
std::string headlines_of(const Report& report) {
    constexpr size_t most_rows = 50;
    std::string text;
    for (const Finding& finding : report.findings) text += finding.what + " " + finding.where + " ";
    for (size_t count = 0; const Row& row : rows_of(report.tables, "breakdown"))
        if (count++ < most_rows) text += row.text("location") + " ";
    return text;
}

bool mentions(const std::string& text, const std::string& place) {
    for (size_t at = 0; (at = text.find(place, at)) != std::string::npos;)
        if (at += place.size(); std::isdigit(static_cast<unsigned char>(text[at])) == 0)
            return true;
    return false;
}

}  // namespace

Source::Source(const AnalysedTrace& trace, const Frames& frames, bool with_text)
    : with_text_(with_text) {
    if (const uint64_t boot_ns = trace.reader.clock().boot_wall_ns; boot_ns != 0)
        start_wall_ns_ = boot_ns + trace.reader.start_ns();
    // Any table may name lines, a third party's too, by having these two columns.
    for (const Table& table : trace.report.tables)
        for (const Row& row : rows_of(table)) {
            if (row.text("file").empty() || row.integer("line") == 0) continue;
            Line& line = lines_[{row.text("file"), row.integer("line")}];
            if (line.function.empty()) line.function = row.text("function");
            line.weight_ns = std::max({line.weight_ns, row.integer("total_ns"),
                                       row.integer("wait_ns"), row.integer("total_gpu_ns")});
            if (table.key != "lines") continue;
            // Each instance of a template has a row, and so may a lambda inside the line.
            line.self_ns += row.integer("self_ns");
            line.total_ns = std::max({line.total_ns, row.integer("total_ns"), line.self_ns});
            line.blocked_ns += row.integer("blocked_ns");
            line.gpu_ns += row.integer("gpu_ns");
            line.weight_ns = std::max(line.weight_ns, line.self_ns + line.blocked_ns + line.gpu_ns);
        }
    for (const Frames::Frame* frame : frames.all())
        if (frame->line != 0) lines_.try_emplace({frame->file, frame->line}, Line{frame->name});

    const std::string headlines = headlines_of(trace.report);
    for (auto& entry : lines_) {
        const auto& [file, number] = entry.first;
        entry.second.is_named =
            mentions(headlines, fmt::format("{}:{}", base::base_name(file), number));
        hottest_.push_back(&entry);
    }
    std::ranges::stable_sort(hottest_, std::greater(), [](const auto* entry) {
        return std::pair(entry->second.is_named, entry->second.weight_ns);
    });
}

const Source::Text& Source::text_of(const std::string& file) {
    const auto [entry, is_new] = texts_.try_emplace(file);
    Text& text = entry->second;
    if (!is_new) return text;
    if (!with_text_) return text = {{}, "Its text is left out, as --no-source asked."};
    if (!file.starts_with('/')) return text = {{}, "The trace does not say which folder it is in."};
    const base::FileText read = base::read_file(file, largest_file);
    if (read.fault != nullptr)
        return text = {{}, fmt::format("It could not be read for this page: {}.", read.fault)};
    if (read.text.size() > largest_file) return text = {{}, "It is larger than 16 MiB."};
    std::error_code error;
    if (!looks_like_source(std::filesystem::canonical(file, error), read.text))
        return text = {{}, "Its text is left out, since its name is not that of a source file."};

    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    std::istringstream in(
        read.text.substr(read.text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
    for (std::string line; std::getline(in, line);) text.lines.push_back(std::move(line));
    if (struct stat status{};
        start_wall_ns_ != 0 && stat(file.c_str(), &status) == 0 &&
        static_cast<uint64_t>(status.st_mtime) > start_wall_ns_ / 1'000'000'000)
        text.remark = "It was changed after the run began, so these may not be the lines that ran.";
    return text;
}

Json Source::json_of(const std::string& file, const std::set<uint32_t>& hot_lines, Names& names) {
    const Text& text = text_of(file);
    std::set<uint32_t> shown = hot_lines;
    for (const uint64_t hot : hot_lines)
        for (uint64_t number = std::max<uint64_t>(hot, lines_around + 1) - lines_around;
             number <= std::min<uint64_t>(hot + lines_around, text.lines.size()); ++number)
            shown.insert(static_cast<uint32_t>(number));

    Json lines = Json::array();
    for (const uint32_t number : shown) {
        Json& json = lines.emplace_back(Json{{"line", number}});
        if (number <= text.lines.size()) json["text"] = as_shown(text.lines[number - 1]);
        const auto known = lines_.find({file, number});
        if (known == lines_.end()) continue;
        const Line& line = known->second;
        json["function"] = names.number_of(line.function);
        for (const uint64_t ns : {line.self_ns, line.total_ns, line.blocked_ns, line.gpu_ns})
            json["times"].push_back(page::json_of(ns != 0 ? Cell(ns) : Cell(), Unit::ns, names));
    }
    return {{"file", as_sentence(file)}, {"remark", text.remark}, {"lines", std::move(lines)}};
}

Json Source::to_json(Names& names, size_t most_hot_lines) {
    std::vector<std::string> files;  // by their hottest lines
    std::map<std::string, std::set<uint32_t>> hot_lines;
    for (const auto* entry : std::span(hottest_).first(std::min(hottest_.size(), most_hot_lines))) {
        const auto& [file, number] = entry->first;
        if (!hot_lines.contains(file)) files.push_back(file);
        hot_lines[file].insert(number);
    }
    Json json{{"files", Json::array()},
              {"lines_left_out", hottest_.size() - std::min(hottest_.size(), most_hot_lines)}};
    for (const std::string& file : files)
        json["files"].push_back(json_of(file, hot_lines[file], names));
    return json;
}

}  // namespace keel::analysis::page
