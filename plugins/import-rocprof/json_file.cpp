// rocprofv3's JSON, from ROCm 6.2 on. A record names things by numbers, whose tables come first.
#include <base/numbers.hpp>
#include <cmath>
#include <functional>
#include <importing/json.hpp>
#include <stdexcept>
#include <unordered_map>
#include <utility>

#include "results.hpp"

namespace keel::rocprof {
namespace {

constexpr uint32_t gpu_type = 2;  // ROCPROFILER_AGENT_TYPE_GPU

struct Symbol {
    std::string name;
    std::array<uint16_t, 3> registers = Operation().registers;
    uint32_t number = 0;  ///< of its name, once a kernel has had it
};

struct Domain {
    std::string name;
    std::vector<uint32_t> operations;  ///< their names
};

/// What one process's records refer to.
struct Tables {
    std::unordered_map<uint64_t, uint32_t> agents;  ///< by handle
    std::unordered_map<uint64_t, uint32_t> counters;
    std::unordered_map<uint64_t, Symbol> symbols;
    std::deque<std::pair<uint64_t, uint32_t>> messages;  ///< of markers, by correlation
    std::unordered_map<uint64_t, uint32_t> renames;      ///< by external correlation
    std::vector<Domain> domains;
    std::map<std::string, uint64_t> left_out;  ///< by the name of their array
    uint64_t untimed = 0;
    uint32_t gpu_count = 0;
};

/// One of any table.
struct Entry {
    uint64_t id = 0;
    uint32_t type = 0;
    uint32_t logical_node = unknown;
    std::string text;
    Symbol symbol;
    Gpu gpu;
};

struct Record {
    Operation event;
    uint32_t domain = unknown;
    uint32_t operation = unknown;
    uint64_t external_id = 0;
    std::array<uint64_t, 3> agents{};  ///< the handles of its own, its source and its destination
    uint32_t gpu_event = unknown;
    bool names_stream = false;
};

class JsonReader {
public:
    JsonReader(Results& results, std::string file) : results_(results), file_(std::move(file)) {}

    Path open(Path at, size_t depth) {
        constexpr size_t depth_of_records = 5;
        if (at == path(".rocprofiler-sdk-tool")) return begin_process();
        if (is_in_records_ && depth == depth_of_records) {
            record_ = {};
            readings_.clear();
            return path("record");
        }
        switch (at) {
            case path("record.dispatch_data"):
                return path("counted");
            case path("record.dispatch_info"):
            case path("counted.dispatch_info"):
                return path("dispatch");
            case path("process.strings.buffer_records"):
                tables_.domains.emplace_back();
                return at;
            case path("process.agents"):
            case path("process.counters"):
            case path("process.kernel_symbols"):
            case path("process.strings.marker_api"):
            case path("process.strings.correlation_id.external"):
                entry_ = {};
                return at;
            default:
                return at;
        }
    }

    void key(std::string_view text, size_t depth) {
        constexpr size_t depth_of_sections = 3;
        if (depth <= depth_of_sections)
            is_in_records_ = depth == depth_of_sections && is_in_process_ &&
                             (text == "buffer_records" || text == "callback_records");
        if (is_in_records_ && depth == depth_of_sections + 1) array_ = text;
    }

    void close(Path at) {
        Names& names = results_.names;
        // clang-format off
        switch (at) {
            case path("record"): return add_record();
            case path("record.args"): return add_argument();
            case path("record.records"): readings_[reading_.first] += reading_.second; break;
            case path("process"): return end_process();
            case path("process.agents"): return add_agent();
            case path("process.counters"): tables_.counters[entry_.id] = names.number_of(entry_.text); break;
            case path("process.kernel_symbols"): tables_.symbols[entry_.id] = std::move(entry_.symbol); break;
            case path("process.strings.marker_api"):
                tables_.messages.emplace_back(entry_.id, names.number_of(entry_.text)); break;
            case path("process.strings"): std::ranges::sort(tables_.messages); break;
            case path("process.strings.correlation_id.external"):
                tables_.renames[entry_.id] = names.number_of(entry_.text); break;
            default: break;
        }
        // clang-format on
    }

    void value(Path at, std::string_view text) {
        if (is_in_records_)
            value_of_record(at, text);
        else if (is_in_process_)
            value_of_table(at, text);
    }

    /// Also for a process that the file's end cuts off.
    void end_process() {
        if (!std::exchange(is_in_process_, false)) return;
        if (tables_.untimed != 0)
            process().losses.push_back(file_ + " gives no valid time for " +
                                       std::to_string(tables_.untimed) + " of its events");
        for (const auto& [array, count] : tables_.left_out)
            process().notes.push_back("Keel does not import the " + std::to_string(count) + " " +
                                      array + " records of " + file_);
    }

private:
    Process& process() { return results_.processes.back(); }

    Path begin_process() {
        results_.processes.emplace_back();
        tables_ = {};
        is_in_process_ = true;
        return path("process");
    }

    void value_of_table(Path at, std::string_view text) {
        const auto set = [text](auto& number) { number = number_in(text, number); };
        const auto fall_back = [text](std::string& name) {
            if (name.empty()) name = text;
        };
        Gpu& gpu = entry_.gpu;
        // clang-format off
        switch (at) {
            case path("process.metadata.pid"): set(process().pid); break;
            case path("process.metadata.node.hostname"): process().host = text; break;
            case path("process.metadata.command"): fall_back(process().program); break;
            case path("process.agents.id.handle"):
            case path("process.counters.id.handle"):
            case path("process.kernel_symbols.kernel_id"):
            case path("process.strings.marker_api.key"):
            case path("process.strings.correlation_id.external.key"): set(entry_.id); break;
            case path("process.counters.name"):
            case path("process.strings.marker_api.value"):
            case path("process.strings.correlation_id.external.value"): entry_.text = text; break;
            case path("process.agents.type"): set(entry_.type); break;
            case path("process.agents.node_id"): set(gpu.node); break;
            case path("process.agents.logical_node_id"): set(entry_.logical_node); break;
            case path("process.agents.name"): fall_back(gpu.name); break;
            case path("process.agents.product_name"): if (!text.empty()) gpu.name = text; break;
            case path("process.agents.cu_count"): set(gpu.compute_units); break;
            case path("process.agents.domain"): set(gpu.pci_domain); break;
            case path("process.agents.location_id"): set(gpu.pci_location); break;
            case path("process.agents.mem_banks.size_in_bytes"):
                if (gpu.memory_bytes == KEEL_NONE) set(gpu.memory_bytes);
                break;
            case path("process.kernel_symbols.kernel_name"): fall_back(entry_.symbol.name); break;
            case path("process.kernel_symbols.formatted_kernel_name"):
                if (!text.empty()) entry_.symbol.name = text;
                break;
            case path("process.kernel_symbols.arch_vgpr_count"): set(entry_.symbol.registers[0]); break;
            case path("process.kernel_symbols.accum_vgpr_count"): set(entry_.symbol.registers[1]); break;
            case path("process.kernel_symbols.sgpr_count"): set(entry_.symbol.registers[2]); break;
            case path("process.strings.buffer_records.kind"):
                if (!tables_.domains.empty()) tables_.domains.back().name = text;
                break;
            case path("process.strings.buffer_records.operations"):
                if (!tables_.domains.empty())
                    tables_.domains.back().operations.push_back(results_.names.number_of(text));
                break;
            default: break;
        }
        // clang-format on
    }

    /// A record of counters has its kernel one level down, which is "counted" here.
    void value_of_record(Path at, std::string_view text) {
        const auto set = [text](auto& number) { number = number_in(text, number); };
        Operation& event = record_.event;
        // clang-format off
        switch (at) {
            case path("record.kind"): set(record_.domain); break;
            case path("record.operation"): set(record_.operation); break;
            case path("record.thread_id"): set(event.tid); break;
            case path("record.stream_id.handle"): set(event.stream); break;
            case path("record.correlation_id.internal"):
            case path("counted.correlation_id.internal"): set(event.correlation); break;
            case path("record.correlation_id.external"):
            case path("counted.correlation_id.external"): set(record_.external_id); break;
            case path("record.start_timestamp"):
            case path("counted.start_timestamp"): set(event.begin_ns); break;
            case path("record.end_timestamp"):
            case path("counted.end_timestamp"): set(event.end_ns); break;
            case path("dispatch.agent_id.handle"): set(record_.agents[0]); break;
            case path("dispatch.queue_id.handle"): set(event.queue); break;
            case path("dispatch.kernel_id"): set(event.kernel_id); break;
            case path("dispatch.dispatch_id"): set(event.dispatch_id); break;
            case path("dispatch.private_segment_size"): set(event.scratch_bytes); break;
            case path("dispatch.group_segment_size"): set(event.lds_bytes); break;
            case path("dispatch.workgroup_size.x"): set(event.workgroup[0]); break;
            case path("dispatch.workgroup_size.y"): set(event.workgroup[1]); break;
            case path("dispatch.workgroup_size.z"): set(event.workgroup[2]); break;
            case path("dispatch.grid_size.x"): set(event.grid[0]); break;
            case path("dispatch.grid_size.y"): set(event.grid[1]); break;
            case path("dispatch.grid_size.z"): set(event.grid[2]); break;
            case path("record.src_agent_id.handle"): set(record_.agents[1]); break;
            case path("record.dst_agent_id.handle"): set(record_.agents[2]); break;
            case path("record.bytes"): set(event.bytes); break;
            case path("record.args.name"): argument_.first = path(text); break;
            case path("record.args.value"): argument_.second = path(text); break;
            case path("record.records.counter_id.handle"): set(reading_.first); break;
            case path("record.records.value"):
                reading_.second = base::parse_number<double>(text).value_or(NAN); break;
            default: break;
        }
        // clang-format on
    }

    /// The agents are listed by node, and a CSV file names them by their logical nodes.
    void add_agent() {
        if (entry_.type != gpu_type || !is_in_process_) return;
        const auto number = static_cast<uint32_t>(
            entry_.logical_node != unknown ? entry_.logical_node : entry_.gpu.node);
        entry_.gpu.label = "GPU " + std::to_string(tables_.gpu_count++);
        tables_.agents[entry_.id] = number;
        process().gpus[number] = entry_.gpu;
    }

    /// From ROCm 7 on, a HIP call has its arguments as text.
    void add_argument() {
        if (argument_.first == path("stream")) record_.names_stream = true;
        if (argument_.first == path("event"))
            record_.gpu_event = static_cast<uint32_t>(argument_.second % unknown);
    }

    uint32_t gpu_of(uint64_t handle) const {
        const auto found = tables_.agents.find(handle);
        return found != tables_.agents.end() ? found->second : unknown;
    }

    void name_kernel(Operation& event) {
        Symbol& symbol = tables_.symbols[event.kernel_id];
        if (symbol.number == 0)
            symbol.number = results_.names.number_of_kernel(
                symbol.name.empty() ? "kernel " + std::to_string(event.kernel_id) : symbol.name);
        const auto renamed = tables_.renames.find(record_.external_id);
        event.name = renamed != tables_.renames.end() ? renamed->second : symbol.number;
        event.registers = symbol.registers;
        event.gpu = gpu_of(record_.agents[0]);
    }

    void add_call(const Domain& domain, uint32_t function) {
        Span call{record_.event, record_.names_stream ? record_.event.stream : unknown,
                  record_.gpu_event};
        call.name = function;
        if (domain.name.starts_with("MARKER_CORE")) {
            const auto message =
                std::ranges::lower_bound(tables_.messages, std::pair(call.correlation, 0U));
            if (message != tables_.messages.end() && message->first == call.correlation)
                call.name = message->second;
        }
        results_.add_call(call, domain.name, results_.names[function]);
    }

    void add_record() {
        static const Domain no_domain;
        if (tables_.domains.empty())
            throw std::runtime_error(
                "its records come before the names that they use; import the file as rocprofv3 "
                "wrote it");
        Operation& event = record_.event;
        event.process = static_cast<uint32_t>(results_.processes.size() - 1);
        const Domain& domain =
            record_.domain < tables_.domains.size() ? tables_.domains[record_.domain] : no_domain;
        const uint32_t operation =
            record_.operation < domain.operations.size() ? domain.operations[record_.operation] : 0;
        const bool is_call = array_.ends_with("_api");
        if (array_ == "counter_collection") {
            name_kernel(event);
            for (const auto& [id, sum] : readings_) {  // over the instances of its block
                event.counter = tables_.counters[id];
                event.reading = sum;
                results_.add_reading(event);
            }
        } else if (!is_call && array_ != "kernel_dispatch" && array_ != "memory_copy") {
            ++tables_.left_out[array_];
        } else if (!Results::has_valid_times(event)) {
            ++tables_.untimed;
        } else if (is_call) {
            add_call(domain, operation);
        } else if (array_ == "memory_copy") {
            results_.add_copy(event, results_.names[operation], gpu_of(record_.agents[1]),
                              gpu_of(record_.agents[2]));
        } else {
            name_kernel(event);
            event.schema = kernel;
            results_.add(event);
        }
    }

    Results& results_;
    const std::string file_;
    bool is_in_process_ = false;
    bool is_in_records_ = false;
    std::string array_;  // the key of the records
    Tables tables_;
    Entry entry_;
    Record record_;
    std::pair<Path, Path> argument_;       // the hashes of its name and its value
    std::pair<uint64_t, double> reading_;  // a counter and its value
    std::map<uint64_t, double> readings_;
};

}  // namespace

bool is_json(const Input& input) {
    constexpr size_t near_start_bytes = 64;
    return input.ahead().substr(0, near_start_bytes).find(R"("rocprofiler-sdk-tool")") !=
           std::string_view::npos;
}

void read_json_file(const std::string& path, Results& results) {
    const std::string file(base::base_name(path));
    Input input(path.c_str());
    JsonReader reader(results, file);
    std::string damage = read_json(input, reader);
    reader.end_process();
    if (const std::string of_gzip = input.fault(); !of_gzip.empty()) damage = of_gzip;
    if (damage.empty()) return;
    const auto last = std::find_if(results.processes.rbegin(), results.processes.rend(),
                                   std::mem_fn(&Process::has_events));
    if (last == results.processes.rend())
        throw std::runtime_error("it " + damage + ", and has no whole event");
    last->losses.push_back(file + " " + damage);
}

}  // namespace keel::rocprof
