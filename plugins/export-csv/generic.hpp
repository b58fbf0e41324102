// KIND.csv: the events of one kind from every process, with a column for each field.
#pragma once

#include <exporting/json.hpp>
#include <exporting/tracks.hpp>

#include "row.hpp"

namespace keel::csv {

class GenericFiles {
public:
    GenericFiles(const keel_trace& trace, Folder& folder)
        : trace_(trace), folder_(folder), places_(trace), layouts_(trace.schema_count) {
        for (uint32_t index = 0; index < trace.process_count; ++index) {
            const keel_process& process = *trace.process(&trace, index);
            processes_.push_back({quoted_cell(process.host) + ',' + std::to_string(process.pid),
                                  (process.rank >= 0 ? std::to_string(process.rank) : "") + ',' +
                                      quoted_cell(process.key)});
        }
    }

    /// Gives the schema's fields their columns. All schemas come before the first `write`.
    void add_schema(uint32_t type) {
        const keel_schema& schema = *trace_.schema(&trace_, type);
        Layout& layout = layouts_[type];
        layout.table = &tables_[schema.kind];
        layout.kind = quoted_cell(schema.kind);
        std::vector<std::string>& columns = layout.table->columns;
        for (uint32_t i = 0; i < schema.field_count; ++i) {
            std::string name = keel_schema_field(&schema, i)->name;
            if (std::ranges::count(common_, name) != 0) name.insert(0, "arg_");
            const auto column =
                static_cast<size_t>(std::ranges::find(columns, name) - columns.begin());
            if (column == columns.size()) columns.push_back(name);
            layout.fields.resize(columns.size(), -1);
            layout.fields[column] = static_cast<int>(i);
        }
    }

    void write(const keel_event& event) {
        const Layout& layout = layouts_[event.type];
        if (layout.table == nullptr) return;
        Row row(folder_, file_of(*layout.table, event));
        row.cell() << layout.kind;
        (row << event.name).cell() << processes_[event.process].host_and_pid;
        (row << event.tid).cell() << processes_[event.process].rank_and_key;
        const exporting::Place place = places_.of(event);
        place.name.empty() ? void(row.cell()) : void(row << place.name);
        row.add_times(event) << event.id;
        row.add_if(event.parent != 0, event.parent)
            .add_if(event.external_id != 0, event.external_id);
        for (size_t column = 0; column < layout.table->columns.size(); ++column)
            write_field(row, event, column < layout.fields.size() ? layout.fields[column] : -1);
        row.end();
    }

private:
    struct Table {
        std::vector<std::string> columns;  // the fields of all of a kind's schemas
        Folder::File* file = nullptr;
    };
    struct Layout {
        Table* table = nullptr;
        std::vector<int> fields;  // for each column, this schema's field or -1
        std::string kind;
    };
    struct ProcessCells {
        std::string host_and_pid;
        std::string rank_and_key;
    };

    /// A sink for render_value, for one value that is no list.
    struct Cell {
        Row& row;

        void null() { row.cell(); }
        void boolean(bool value) { row.cell() << (value ? "true" : "false"); }
        void integer(auto value) { row << value; }
        void real(double value) { std::isfinite(value) ? void(row.cell() << value) : null(); }
        void address(uint64_t value) { (row.cell() << '"').hex(value) << '"'; }
        void text(const char* value) { row << value; }
        void symbol(const char* value) { row << value; }
        void code(uint64_t /*address*/, const keel_location& location) { row << location.text; }
        void begin_list() {}
        void item() {}
        void end_list() {}
    };

    Folder::File& file_of(Table& table, const keel_event& event) {
        if (table.file == nullptr) {
            table.file = &folder_.add("", event.schema->kind);
            std::vector<std::string> header = common_;
            header.insert(header.end(), table.columns.begin(), table.columns.end());
            write_header(folder_, *table.file, header);
        }
        return *table.file;
    }

    void write_field(Row& row, const keel_event& event, int field_index) {
        const auto index = static_cast<uint32_t>(field_index);
        if (field_index < 0 || !keel_event_has(&event, index)) return void(row.cell());
        const keel_field& field = *keel_schema_field(event.schema, index);
        if ((field.flags & KEEL_FIELD_LIST) == 0 && field.role != KEEL_ROLE_FLAGS)
            return exporting::render_value(trace_, event, index, Cell{row});
        json_.clear();
        exporting::render_value(trace_, event, index, exporting::JsonValue{json_});
        row << json_.view();
    }

    const std::vector<std::string> common_ =
        words_of("kind name host pid tid rank process track begin_ns end_ns id parent external_id");
    const keel_trace& trace_;
    Folder& folder_;
    exporting::Places places_;
    base::TextMap<Table> tables_;
    std::vector<Layout> layouts_;
    std::vector<ProcessCells> processes_;
    base::Text json_;
};

}  // namespace keel::csv
