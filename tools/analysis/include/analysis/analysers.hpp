// The analysers that make a report: Keel's own parts, and the plugins that provide
// "keel.analysis/1".
#pragma once

#include <analysis/table.hpp>
#include <deque>
#include <optional>

namespace keel::analysis {

/// A keel_table that has been checked.
struct TableRules {
    /// What a column's rule refers to, by index.
    struct Sources {
        size_t of = 0;
        std::optional<size_t> over;
        double percentile = 0;
    };

    Table blank;          ///< its key has the prefix
    std::string own_key;  ///< as its analyser names it
    size_t analyser = 0;
    std::vector<Sources> sources;
    std::vector<size_t> given;  ///< the columns that a new row has cells for
    std::optional<size_t> sort_by;
    std::optional<size_t> durations;
    std::optional<size_t> limited;
};

struct Analyser {
    std::string name;
    std::string prefix;  ///< with its dot, or empty
    const keel_host* host;
    keel_analyser service;
    std::vector<size_t> tables;
};

class Analysers {
public:
    /// Keel's own parts, which know events only by their meanings.
    Analysers();

    /// One that is malformed, or whose keys are taken, is left out and named in `problems`.
    void add(const std::string& name, const std::string& prefix, const keel_host* host,
             const keel_analyser* service);

    /// The index of one of the analyser's tables. Throws std::invalid_argument if it has none such.
    [[nodiscard]] size_t table_of(const Analyser& analyser, const char* own_key) const;

    std::vector<Analyser> all;
    std::deque<TableRules> tables;
    std::vector<std::string> problems;

private:
    void adopt(const std::string& name, const std::string& prefix, const keel_host* host,
               const keel_analyser* service);
};

}  // namespace keel::analysis
