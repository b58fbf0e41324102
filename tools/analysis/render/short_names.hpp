// Long names, made to fit. A library's kernels are a few templates, told apart by a functor or a
// number deep inside hundreds of characters, which cutting the name short would lose.
#pragma once

#include <analysis/table.hpp>
#include <map>
#include <set>

namespace keel::analysis {

/// The width to which a finding's sentences shorten a name. The page uses the same short forms, so
/// that it can find them in those sentences.
inline constexpr size_t short_name_width = 80;

/// In characters.
size_t width_of(std::string_view text);

/// Shortens names so that no two of those that it knows look the same. Where two would, each gets
/// the words in which they differ: "elementwise_kernel<FillFunctor> [double]".
class ShortNames {
public:
    /// It starts out knowing the names in this table, or in the table of kernels among these.
    explicit ShortNames(const Table* kernels = nullptr);
    explicit ShortNames(const std::vector<Table>& tables);

    /// Add all names before asking for any.
    void add(const std::string& name);

    /// For a table: as much of the name as fits.
    std::string to_fit(const std::string& name, size_t width) {
        return form_of(name, width, false);
    }
    /// For a sentence: a long template becomes "reduce_kernel<ReduceOp, sum_functor>".
    std::string gist(const std::string& name, size_t width) { return form_of(name, width, true); }

private:
    std::string form_of(const std::string& name, size_t width, bool is_gist);

    std::set<std::string> names_;
    std::map<std::pair<size_t, bool>, std::map<std::string_view, std::string>> forms_;
};

/// As `format_table`, with names that differ from the known ones too.
std::string format_table(const Table& table, size_t width, size_t max_rows, ShortNames names);

}  // namespace keel::analysis
