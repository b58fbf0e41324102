// A line of CSV as rocprofv3 writes it, with text in quotes and numbers bare, but escaped.
#pragma once

#include <cmath>
#include <exporting/values.hpp>
#include <ranges>
#include <vector>

#include "folder.hpp"

namespace keel::csv {

/// Whether a spreadsheet could run the text as a formula. The apostrophe that prevents this is in
/// the list too, so that removing one from the front always gives the text back.
inline bool needs_apostrophe(std::string_view text) {
    if (text.empty() || (text[0] > '@' && text[0] < '\x7f')) return false;
    text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
    for (const std::string_view wide : {"＝", "＋", "－", "＠"})
        if (text.starts_with(wide)) return true;
    return !text.empty() && std::strchr("=+-@\t\r\n'", text[0]) != nullptr;
}

inline void append_quoted(base::Text& out, std::string_view text) {
    out << '"';
    if (needs_apostrophe(text)) out << '\'';
    base::append_escaped(
        out, text, [](char c) { return c == '"'; }, [&out](char) { out << "\"\""; });
    out << '"';
}

/// For a cell that many rows repeat.
inline std::string quoted_cell(std::string_view text) {
    base::Text out;
    append_quoted(out, text);
    return out.str();
}

/// `(Row(folder, file) << first << second).end()`
class Row {
public:
    Row(Folder& folder, Folder::File& file)
        : folder_(folder), file_(file), start_(file.pending.size()) {}

    /// Starts a cell, and gives the text to write it into.
    [[gnu::always_inline]] base::Text& cell() {
        return cells_++ != 0 ? file_.pending << ',' : file_.pending;
    }

    Row& operator<<(std::string_view text) {
        append_quoted(cell(), text);
        return *this;
    }
    Row& operator<<(std::integral auto number) {
        cell() << number;
        return *this;
    }
    /// With six decimals, unless that would hide a small number.
    Row& operator<<(double number) {
        constexpr size_t longest = 400;
        constexpr int fixed_decimals = 6;
        constexpr int scientific_decimals = 8;
        base::Text& out = cell();
        if (!std::isfinite(number)) return *this;
        const bool large = std::abs(number) >= 1;
        const auto form = large ? std::chars_format::fixed : std::chars_format::scientific;
        char* at = out.room(longest);
        out.grown_to(std::to_chars(at, at + longest, number, form,
                                   large ? fixed_decimals : scientific_decimals)
                         .ptr);
        return *this;
    }
    /// An empty cell stands for no value.
    Row& add_if(bool present, std::integral auto number) {
        present ? cell() << number : cell();
        return *this;
    }
    Row& add_times(const keel_event& event) {
        return (*this << event.begin_ns).add_if(!keel::is_open(event), event.end_ns);
    }

    void end() {
        file_.pending << '\n';
        folder_.grown(file_, file_.pending.size() - start_);
    }

private:
    Folder& folder_;
    Folder::File& file_;
    size_t start_;
    size_t cells_ = 0;
};

/// The words of "Kind Agent_Id Queue_Id".
inline std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words;
    for (const auto word : std::views::split(text, ' '))
        words.emplace_back(word.begin(), word.end());
    return words;
}

inline void write_header(Folder& folder, Folder::File& file,
                         const std::vector<std::string>& names) {
    Row row(folder, file);
    for (const std::string& name : names) row << name;
    row.end();
}

}  // namespace keel::csv
