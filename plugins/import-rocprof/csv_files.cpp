// rocprofv3's CSV files, and those of `rocpd convert`. Each version has other columns, so they go
// by name, and a file's kind by its columns.
#include <base/numbers.hpp>
#include <importing/importer.hpp>
#include <importing/json.hpp>
#include <optional>

#include "csv_table.hpp"
#include "results.hpp"

namespace keel::rocprof {
namespace {

/// In the order of reading: the files that name their process come before those that do not.
enum class Content { agents, calls, counters, kernels, copies, other };

Content content_of(const CsvTable& table) {
    const auto has = [&](const char* name) { return table.column(name) >= 0; };
    if (has("agent_type") && has("node_id")) return Content::agents;
    if (has("counter_name") && has("counter_value") && has("kernel_name")) return Content::counters;
    if (!has("start_timestamp") || !has("end_timestamp")) return Content::other;
    if (has("domain") && has("function")) return Content::calls;
    if (has("kernel_name") && has("agent_id")) return Content::kernels;
    return has("direction") && has("source_agent_id") && has("destination_agent_id")
               ? Content::copies
               : Content::other;
}

struct BadRow : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// A file's columns, each -1 if the file lacks it.
struct Columns {
    const CsvTable& table;

    [[nodiscard]] int at(const char* title, const char* older_title = nullptr) const {
        const int index = table.column(title);
        return index >= 0 || older_title == nullptr ? index : table.column(older_title);
    }

    int guid = at("guid");
    int pid = at("process_id");
    int tid = at("thread_id");
    int correlation = at("correlation_id");
    int begin = at("start_timestamp");
    int end = at("end_timestamp");
    int domain = at("domain");
    int name = at("function", "kernel_name");
    int agent = at("agent_id");
    int queue = at("queue_id");
    int stream = at("stream_id");
    int dispatch_id = at("dispatch_id");
    int kernel_id = at("kernel_id");
    int lds = at("lds_block_size", "group_segment_size");
    int scratch = at("scratch_size", "private_segment_size");
    std::array<int, 3> registers{at("vgpr_count"), at("accum_vgpr_count"), at("sgpr_count")};
    std::array<int, 3> grid{at("grid_size_x", "grid_size"), at("grid_size_y"), at("grid_size_z")};
    std::array<int, 3> workgroup{at("workgroup_size_x", "workgroup_size"), at("workgroup_size_y"),
                                 at("workgroup_size_z")};
    int counter = at("counter_name");
    int value = at("counter_value");
    int direction = at("direction");
    int source = at("source_agent_id");
    int destination = at("destination_agent_id");
};

/// Leaves `number` as it is if the file lacks the column, or the cell is empty.
template <class Number>
void read_cell(const CsvTable& table, int column, Number& number) {
    std::string_view text = table[column];
    if (text.empty()) return;
    if (text.ends_with(".0")) text.remove_suffix(2);  // as pandas writes a column with a gap
    if (const auto parsed = base::parse_number<Number>(text))
        return static_cast<void>(number = *parsed);
    const bool is_rounded = text.find("E+") != text.npos || text.find("e+") != text.npos;
    throw BadRow("its " + table.name_of(column) + " is \"" + std::string(text.substr(0, 40)) +
                 (is_rounded ? "\", as a spreadsheet rounds it" : "\", which is no plain number"));
}

class CsvReader {
public:
    explicit CsvReader(Results& results) : results_(results) {}

    void read(const std::string& path) {
        Input input(path.c_str());
        CsvTable table(input);
        const Content content = content_of(table);
        const Columns columns{table};
        file_ = base::base_name(path);
        usual_process_.reset();
        last_process_.reset();
        uint64_t bad_rows = 0;
        std::string first_fault;
        while (table.next()) {
            try {
                if (!table.is_whole()) throw BadRow("it is cut short, or lacks columns");
                add_row(table, columns, content);
            } catch (const BadRow& fault) {
                if (bad_rows++ == 0)
                    first_fault =
                        "line " + std::to_string(table.line_number()) + ": " + fault.what();
            }
        }
        if (content == Content::copies && last_process_)
            results_.processes[*last_process_].notes.emplace_back(
                "rocprofv3's CSV files do not give the sizes of copies");
        std::string damage = input.fault();
        if (damage.empty() && bad_rows != 0)
            damage = bad_rows == 1 ? "has a row that cannot be read, at " + first_fault
                                   : "has " + std::to_string(bad_rows) +
                                         " rows that cannot be read, the first at " + first_fault;
        if (damage.empty()) return;
        if (!last_process_) throw std::runtime_error("it " + damage);
        results_.processes[*last_process_].losses.push_back(file_ + " " + damage);
    }

private:
    uint32_t process_named(const std::string& key, uint32_t pid) {
        const auto [entry, is_new] = processes_.try_emplace(key, results_.processes.size());
        if (is_new) results_.processes.emplace_back();
        Process& process = results_.processes[entry->second];
        if (process.pid == 0) process.pid = pid;
        return entry->second;
    }

    /// A file of kernels or copies does not name its process. rocprofv3 starts its name with the
    /// pid, unless it is told otherwise. If the other files are of several processes, then these
    /// were not written together.
    uint32_t process_of(const CsvTable& table, const Columns& columns, uint32_t tid) {
        uint32_t pid = 0;
        read_cell(table, columns.pid, pid);
        const std::string_view key = table[columns.guid >= 0 ? columns.guid : columns.pid];
        if (usual_process_ && key == usual_key_) return *usual_process_;
        usual_key_ = key;
        if (pid == 0) pid = number_in(file_, tid);
        if (!key.empty()) return *(usual_process_ = process_named(usual_key_, pid));
        if (processes_.size() == 1) return *(usual_process_ = 0);
        usual_process_ = process_named(file_, pid);
        if (processes_.size() > 1)
            results_.processes.back().notes.push_back(
                "the files beside " + file_ +
                " are of several processes, so it is imported as one of its own");
        return *usual_process_;
    }

    /// "Agent 4" is a logical node or, with --agent-index absolute, a node. "GPU 0" counts only
    /// GPUs. Before ROCm 6.4 it is a bare number.
    uint32_t gpu_of(std::string_view text, std::string_view guid, Process& process) {
        if (text.starts_with("CPU")) return unknown;
        const std::optional<uint32_t> number =
            base::parse_number<uint32_t>(text.substr(text.rfind(' ') + 1));
        if (!number) return unknown;
        const bool counts_gpus = text.starts_with("GPU");
        if (!counts_gpus && process.gpus.contains(*number)) return *number;
        const std::map<uint32_t, Gpu>& listed = listed_[std::string(guid)];
        auto found = counts_gpus ? listed.end() : listed.find(*number);
        if (found == listed.end())
            found = std::ranges::find_if(listed, [&](const auto& entry) {
                return counts_gpus ? entry.second.label == text : entry.second.node == *number;
            });
        if (found != listed.end()) return process.gpus.insert(*found).first->first;
        if (!counts_gpus) process.gpus[*number].label = "Agent " + std::to_string(*number);
        return *number;
    }

    void add_agent(const CsvTable& table, const Columns& columns) {
        if (table[columns.at("agent_type")] != "GPU") return;
        std::map<uint32_t, Gpu>& listed = listed_[std::string(table[columns.guid])];
        Gpu gpu{"GPU " + std::to_string(listed.size()),
                std::string(table[columns.at("product_name")])};
        if (gpu.name.empty()) gpu.name = table[columns.at("name")];
        read_cell(table, columns.at("node_id"), gpu.node);
        read_cell(table, columns.at("cu_count"), gpu.compute_units);
        read_cell(table, columns.domain, gpu.pci_domain);
        read_cell(table, columns.at("location_id"), gpu.pci_location);
        auto number = static_cast<uint32_t>(gpu.node);
        read_cell(table, columns.at("logical_node_id"), number);
        listed.emplace(number, gpu);
    }

    /// A file of counters has only the whole size of a grid and of a workgroup.
    static void read_launch(const CsvTable& table, const Columns& columns, Operation& event) {
        read_cell(table, columns.queue, event.queue);
        read_cell(table, columns.dispatch_id, event.dispatch_id);
        read_cell(table, columns.kernel_id, event.kernel_id);
        read_cell(table, columns.lds, event.lds_bytes);
        read_cell(table, columns.scratch, event.scratch_bytes);
        for (size_t index = 0; index < event.grid.size(); ++index) {
            if (index != 0) event.grid[index] = event.workgroup[index] = 1;
            read_cell(table, columns.registers[index], event.registers[index]);
            read_cell(table, columns.grid[index], event.grid[index]);
            read_cell(table, columns.workgroup[index], event.workgroup[index]);
        }
    }

    void add_row(const CsvTable& table, const Columns& columns, Content content) {
        if (content == Content::agents) return add_agent(table, columns);
        // A spreadsheet's row of totals has numbers where they belong, and nothing else.
        for (const int column : {columns.agent, columns.direction, columns.counter, columns.value})
            if (column >= 0 && table[column].empty())
                throw BadRow("it has no " + table.name_of(column));
        if (content == Content::calls && table[columns.domain].find("_API") == std::string::npos)
            throw BadRow("its Domain is none of rocprofv3's");
        Operation event;
        read_cell(table, columns.begin, event.begin_ns);
        read_cell(table, columns.end, event.end_ns);
        read_cell(table, columns.tid, event.tid);
        read_cell(table, columns.correlation, event.correlation);
        read_cell(table, columns.stream, event.stream);
        if (content == Content::kernels || content == Content::counters)
            read_launch(table, columns, event);
        read_cell(table, columns.value, event.reading);
        if (content != Content::counters && !Results::has_valid_times(event))
            throw BadRow("it has no valid begin and end");
        last_process_ = event.process = process_of(table, columns, event.tid);

        const auto gpu_in = [&](int column) {
            return gpu_of(table[column], table[columns.guid], results_.processes[event.process]);
        };
        if (content == Content::calls) {
            event.name = results_.names.number_of(table[columns.name]);
            return results_.add_call({event}, table[columns.domain], "");
        }
        if (content == Content::copies)
            return results_.add_copy(event, table[columns.direction], gpu_in(columns.source),
                                     gpu_in(columns.destination));
        event.name = results_.names.number_of_kernel(table[columns.name]);
        event.gpu = gpu_in(columns.agent);
        event.schema = kernel;
        if (content == Content::kernels) return results_.add(event);
        event.counter = results_.names.number_of(table[columns.counter]);
        results_.add_reading(event);
    }

    Results& results_;
    std::map<std::string, std::map<uint32_t, Gpu>> listed_;  // by GUID and logical node
    std::map<std::string, uint32_t> processes_;              // by GUID, pid or file
    // Of the file that is being read.
    std::string file_;
    std::string usual_key_;
    std::optional<uint32_t> usual_process_;  // that has this key
    std::optional<uint32_t> last_process_;   // that got a row
};

}  // namespace

bool is_csv(Input& input) { return content_of(CsvTable(input)) != Content::other; }

void read_csv_files(const std::vector<std::string>& paths, Results& results) {
    std::multimap<Content, std::string> in_order;
    for (const std::string& path : paths)
        with_file(path, [&] {
            Input input(path.c_str());
            const Content content = content_of(CsvTable(input));
            if (content == Content::other)
                throw std::runtime_error("it has no header of rocprofv3's");
            in_order.emplace(content, path);
        });
    CsvReader reader(results);
    for (const auto& entry : in_order) with_file(entry.second, [&] { reader.read(entry.second); });
    if (results.processes.empty() || results.has_events() || !in_order.contains(Content::counters))
        return;
    throw std::runtime_error(in_order.find(Content::counters)->second +
                             ": its counters have no times; import it with the kernel_trace file "
                             "of the same run, which --kernel-trace adds");
}

}  // namespace keel::rocprof
