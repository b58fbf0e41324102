#include "csv_table.hpp"

#include <algorithm>
#include <cctype>

namespace keel::rocprof {
namespace {

std::string_view trimmed(std::string_view text, std::string_view dull) {
    while (!text.empty() && dull.find(text.front()) != dull.npos) text.remove_prefix(1);
    while (!text.empty() && dull.find(text.back()) != dull.npos) text.remove_suffix(1);
    return text;
}

std::string_view plain(std::string_view cell) {
    const auto is_dull = [](char letter) { return letter == '"' || letter == ' '; };
    while (!cell.empty() && is_dull(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && is_dull(cell.back())) cell.remove_suffix(1);
    return cell;
}

bool is_same_name(std::string_view name, std::string_view lower) {
    return std::ranges::equal(name, lower, {},
                              [](unsigned char letter) { return std::tolower(letter); });
}

}  // namespace

CsvTable::CsvTable(importing::Input& input) : input_(input) {
    constexpr size_t most_lines_above = 16;
    while (line_number_ <= most_lines_above && read_line())
        if (read_header()) return;
    names_.clear();
}

bool CsvTable::read_line() {
    line_.clear();
    ++line_number_;
    return input_.append_line(line_);
}

bool CsvTable::read_header() {
    const size_t first = line_.find_first_of(",;\t|");
    if (first == std::string::npos) return false;
    separator_ = line_[first];
    header_ = line_;
    names_.clear();
    for (size_t at = 0; at <= line_.size();) {
        const size_t end = std::min(line_.find(separator_, at), line_.size());
        names_.emplace_back(plain(std::string_view(line_).substr(at, end - at)));
        at = end + 1;
    }
    cells_.resize(names_.size());
    const int text = std::max({column("kernel_name"), column("function"), column("product_name")});
    text_column_ = text >= 0 ? static_cast<size_t>(text) : names_.size() - 1;
    return column("correlation_id") >= 0 || column("agent_type") >= 0;
}

int CsvTable::column(std::string_view name) const {
    const auto found = std::ranges::find_if(
        names_, [name](const std::string& each) { return is_same_name(each, name); });
    return found != names_.end() ? static_cast<int>(found - names_.begin()) : -1;
}

/// A spreadsheet, like Keel's own export, doubles the quotes inside a text.
std::string_view CsvTable::unquoted(std::string_view cell) {
    cell = trimmed(cell, " ");
    if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return cell;
    cell = cell.substr(1, cell.size() - 2);
    if (cell.find('"') == cell.npos) return cell;
    text_.clear();
    for (size_t at = 0; at < cell.size(); ++at) {
        if (cell[at] == '"' && (++at == cell.size() || cell[at] != '"')) return cell;
        text_ += cell[at];
    }
    return text_;
}

bool CsvTable::split() {
    std::string_view rest = line_;
    // A spreadsheet may quote a number that has the separator in it, as in "1,024".
    for (size_t index = 0; index < text_column_; ++index) {
        const size_t end = rest.find(separator_, rest.starts_with('"') ? rest.find('"', 1) : 0);
        if (end == rest.npos) return false;
        cells_[index] = plain(rest.substr(0, end));
        rest.remove_prefix(end + 1);
    }
    for (size_t index = cells_.size() - 1; index > text_column_; --index) {
        const bool is_quoted = rest.size() >= 2 && rest.back() == '"';
        const size_t end =
            rest.rfind(separator_, is_quoted ? rest.rfind('"', rest.size() - 2) : rest.npos);
        if (end == rest.npos) return false;
        cells_[index] = plain(rest.substr(end + 1));
        rest.remove_suffix(rest.size() - end);
    }
    rest = trimmed(rest, " ");
    cells_[text_column_] = unquoted(rest);
    // In a row that is cut short, the commas of a kernel's parameters would pass for separators.
    return !rest.starts_with('"') || (rest.size() >= 2 && rest.ends_with('"'));
}

bool CsvTable::next() {
    constexpr size_t most_lines_of_text = 64;
    // Files that were joined with cat repeat the header.
    do {
        if (!read_line()) return false;
    } while (trimmed(line_, " \t,;\"\x1a").empty() || line_ == header_);
    is_whole_ = split();
    // A marker's message may go on in the next lines, which then do not begin as a row does.
    if (is_whole_ || plain(line_).substr(0, 64).find("MARKER") == std::string::npos) return true;
    for (size_t count = 1; !is_whole_ && count < most_lines_of_text && !input_.is_at_end() &&
                           !input_.ahead().starts_with("\"MARKER");
         ++count, ++line_number_) {
        input_.append_line(line_ += '\n');
        is_whole_ = split();
    }
    return true;
}

}  // namespace keel::rocprof
