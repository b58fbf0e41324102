// The second step of the analysis: each analyser reads the merged tables and proposes findings.
#include <algorithm>
#include <analysis/report.hpp>

#include "path/links.hpp"
#include "render/short_names.hpp"
#include "results/findings.hpp"
#include "results/health.hpp"

namespace keel::analysis {
namespace {

/// The merged tables, each sorted and filled in when it is first read.
class Tables {
public:
    explicit Tables(std::vector<MergedRows> rows)
        : rows_(std::move(rows)), finished_(rows_.size()), footers_(rows_.size()) {}

    Table& finished(size_t index) {
        if (!finished_[index]) finished_[index] = rows_[index].to_table();
        return *finished_[index];
    }
    void add_row(size_t index, std::span<const keel_cell> cells) {
        rows_[index].add(cells);  // which may point into the finished table
        finished_[index].reset();
    }
    void add_footer(size_t index, const std::string& sentence) {
        footers_[index] += (footers_[index].empty() ? "" : " ") + sentence;
    }
    void clear(size_t index) {
        rows_[index] = MergedRows(rows_[index].rules());
        finished_[index].reset();
        footers_[index].clear();
    }

    void move_to(std::vector<Table>& tables) {
        for (size_t index = 0; index < rows_.size(); ++index) {
            Table& table = finished(index);
            if ((table.flags & KEEL_TABLE_PRIVATE) != 0) continue;
            table.footer = footers_[index];
            table.hide_uninformative_columns();
            tables.push_back(std::move(table));
        }
    }

private:
    std::vector<MergedRows> rows_;
    std::vector<std::optional<Table>> finished_;
    std::vector<std::string> footers_;
};

std::string string_or_empty(const char* text) { return text != nullptr ? text : ""; }

/// What one analyser's `conclude` sees, and what it has said.
class Concluding : keel_conclusion {
public:
    Concluding(const Analysers& analysers, const Analyser& analyser, Tables& tables,
               const Report& report)
        : keel_conclusion{.size = sizeof(keel_conclusion),
                          .process_count = static_cast<uint32_t>(report.processes),
                          .host = analyser.host,
                          .recorded_ns = report.recorded_ns},
          analysers_(analysers),
          analyser_(analyser),
          tables_(tables) {
        offer_reading();
        offer_writing();
    }

    /// Returns the cause of a failure, or "".
    std::string run() {
        const char* failure =
            analyser_.service.conclude != nullptr ? analyser_.service.conclude(this) : nullptr;
        return failure != nullptr ? failure : misuse_;
    }

    std::vector<Proposal> proposals;
    std::vector<std::string> notices;
    std::vector<std::string> gaps;
    std::vector<std::string> checks;

private:
    static Concluding& of(const keel_conclusion* self) {
        return *static_cast<Concluding*>(const_cast<keel_conclusion*>(self));
    }

    template <class Body>
    static void guard(const keel_conclusion* self, Body body) noexcept {
        try {
            body(of(self));
        } catch (const std::exception& error) {
            of(self).misuse_ = error.what();
        }
    }

    /// Its own table of that key, or else the report's; null if there is none.
    const Table* find(const std::string& key) {
        for (const std::string& full_key : {analyser_.prefix + key, key})
            for (size_t index = 0; index < analysers_.tables.size(); ++index)
                if (analysers_.tables[index].blank.key == full_key) return &tables_.finished(index);
        return nullptr;
    }

    void offer_reading() {
        row_count = [](const keel_conclusion* self, const char* key) {
            uint32_t count = 0;
            guard(self, [&](Concluding& it) {
                if (const Table* table = it.find(string_or_empty(key)))
                    count = static_cast<uint32_t>(table->rows.size());
            });
            return count;
        };
        cell = [](const keel_conclusion* self, const char* key, uint32_t row, const char* column) {
            keel_cell found{};
            guard(self, [&](Concluding& it) {
                const Table* table = it.find(string_or_empty(key));
                if (table == nullptr || row >= table->rows.size()) return;
                if (const Cell* value = Row(*table, table->rows[row]).cell(string_or_empty(column)))
                    found = view_of(*value);
            });
            return found;
        };
        format = [](const keel_conclusion* self, keel_cell value, uint32_t unit) {
            const char* text = "";
            guard(self, [&](Concluding& it) {
                std::string shown = format_cell(cell_of(value), static_cast<Unit>(unit));
                if (unit == KEEL_UNIT_NAME) {
                    if (!it.names_) it.names_.emplace(it.find("kernels"));
                    shown = it.names_->gist(shown, short_name_width);
                }
                text = it.texts_.insert(std::move(shown)).first->c_str();
            });
            return text;
        };
    }

    void offer_writing() {
        add_row = [](const keel_conclusion* self, const char* key, const keel_cell* cells,
                     uint32_t count) {
            guard(self, [&](Concluding& it) {
                it.tables_.add_row(it.analysers_.table_of(it.analyser_, key), {cells, count});
            });
        };
        footer = [](const keel_conclusion* self, const char* key, const char* sentence) {
            guard(self, [&](Concluding& it) {
                it.tables_.add_footer(it.analysers_.table_of(it.analyser_, key),
                                      string_or_empty(sentence));
            });
        };
        notice = [](const keel_conclusion* self, const char* sentence) {
            guard(self, [&](Concluding& it) { it.notices.push_back(string_or_empty(sentence)); });
        };
        gap = [](const keel_conclusion* self, const char* sentence) {
            guard(self, [&](Concluding& it) { it.gaps.push_back(string_or_empty(sentence)); });
        };
        checked = [](const keel_conclusion* self, const char* what) {
            guard(self, [&](Concluding& it) { it.checks.push_back(string_or_empty(what)); });
        };
        finding = [](const keel_conclusion* self, const keel_finding* found) {
            guard(self, [&](Concluding& it) { it.propose(found); });
        };
    }

    void propose(const keel_finding* found) {
        if (found == nullptr || found->size < sizeof *found ||
            string_or_empty(found->kind).empty() || string_or_empty(found->what).empty())
            throw std::invalid_argument("a finding needs its size, a kind and a sentence");
        proposals.push_back({{analyser_.prefix + found->kind,
                              found->time_ns,
                              found->what,
                              string_or_empty(found->where),
                              string_or_empty(found->advice),
                              {},
                              analyser_.name + "/" + string_or_empty(found->cause),
                              found->cause_is_prefix != 0},
                             found->precedence,
                             found->least_share,
                             found->line_intro != nullptr
                                 ? std::optional<std::string>(found->line_intro)
                                 : std::nullopt,
                             found->time_is_limit != 0});
    }

    const Analysers& analysers_;
    const Analyser& analyser_;
    Tables& tables_;
    std::string misuse_;
    std::set<std::string> texts_;
    std::optional<ShortNames> names_;
};

template <class T>
void append(std::vector<T>& items, const std::vector<T>& more) {
    items.insert(items.end(), more.begin(), more.end());
}

}  // namespace

Report conclude_in_place(PartialReport& partial, const Analysers& analysers) {
    const ClockCorrection clocks = correct_clocks(partial);
    Report report = describe_run(partial, clocks);
    report.clock_offsets_ns = clocks.offsets_ns;
    add_path_rows(partial, analysers);
    append(report.notices, analysers.problems);
    Tables tables(std::move(partial.tables));
    std::vector<Proposal> proposals;
    for (const Analyser& analyser : analysers.all) {
        Concluding concluding(analysers, analyser, tables, report);
        const auto broken = partial.broken_analysers.find(analyser.name);
        const std::string failure =
            broken != partial.broken_analysers.end() ? broken->second : concluding.run();
        if (!failure.empty()) {
            report.notices.push_back("the analyser " + analyser.name +
                                     " failed, so its tables and findings are missing: " + failure);
            for (const size_t index : analyser.tables) tables.clear(index);
            continue;
        }
        append(proposals, concluding.proposals);
        append(report.notices, concluding.notices);
        append(report.gaps, concluding.gaps);
        append(report.checked, concluding.checks);
    }
    tables.move_to(report.tables);
    std::ranges::stable_sort(report.tables, {}, &Table::position);
    report.findings = choose_findings(std::move(proposals), partial, report);
    return report;
}

}  // namespace keel::analysis
