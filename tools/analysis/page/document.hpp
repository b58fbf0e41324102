// The page as a file: its markup and script, with the data in between as JSON. web/data.js
// describes that JSON. The script puts every name into the document as text, never as markup.
#pragma once

#include <analysis/table.hpp>
#include <functional>
#include <nlohmann/json.hpp>
#include <unordered_map>

namespace keel::analysis::page {

using Json = nlohmann::json;

/// The data holds each name once and whole, and refers to it by its number. "" has number 0.
class Names {
public:
    Names() { number_of(""); }

    size_t number_of(const std::string& name);
    /// Roughly what they will take in the page.
    [[nodiscard]] size_t bytes() const { return bytes_; }
    /// A long name comes with a short form, and no two of those look the same.
    [[nodiscard]] Json to_json() const;

private:
    std::unordered_map<std::string, size_t> numbers_;
    std::vector<std::string> whole_;
    size_t bytes_ = 0;
};

/// One key of the data.
struct Section {
    const char* key;
    /// How many rows, or other things, it may hold. It is lowered if the page is too large.
    size_t budget;
    std::function<Json(Names&, size_t budget)> make;
};

std::string make_document(std::vector<Section> sections);

/// A number is its text and its value, a text is the number of a name, and the unknown is null.
Json json_of(const Cell& cell, Unit unit, Names& names);
/// Those that have rows, with at most that many of each.
Json json_of(const std::vector<Table>& tables, Names& names, size_t most_rows);
/// At most that many sentences, and then how many more there are.
Json json_of(const std::vector<std::string>& sentences, size_t most);
/// Printable, and not so long that it could fill the page.
std::string as_sentence(const std::string& text);

}  // namespace keel::analysis::page
