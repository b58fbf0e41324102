// The rows of one of rocprofv3's CSV files. rocprofv3 puts quotes around a text and does not
// escape those inside it, so a general CSV reader splits a marker such as `say "a", "b"`. Only one
// column can hold such a text, and here it gets whatever the others leave.
#pragma once

#include <importing/input.hpp>
#include <vector>

namespace keel::rocprof {

class CsvTable {
public:
    /// Takes the header, which may follow a few other lines. If there is none, it has no columns.
    explicit CsvTable(importing::Input& input);

    /// The index of the column, or -1. `name` is in lower case.
    [[nodiscard]] int column(std::string_view name) const;

    /// Moves to the next row that is not empty. False at the end.
    bool next();
    /// False if the row lacks some columns.
    [[nodiscard]] bool is_whole() const { return is_whole_; }
    /// Empty for column -1.
    std::string_view operator[](int index) const { return index >= 0 ? cells_[index] : ""; }
    [[nodiscard]] const std::string& name_of(int index) const { return names_[index]; }
    [[nodiscard]] size_t line_number() const { return line_number_; }

private:
    bool read_line();
    bool read_header();
    bool split();
    std::string_view unquoted(std::string_view cell);

    importing::Input& input_;
    char separator_ = ',';
    std::vector<std::string> names_;
    size_t text_column_ = 0;
    std::string header_;
    std::string line_;
    size_t line_number_ = 0;
    std::vector<std::string_view> cells_;
    std::string text_;  // of the text column, if it had doubled quotes
    bool is_whole_ = false;
};

}  // namespace keel::rocprof
