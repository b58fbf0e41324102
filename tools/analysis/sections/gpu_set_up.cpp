// The HIP calls that stop to load GPU code. The first to use a device also compiles HIP's own
// kernels, which can take longer than all the rest of a short run.
#include <analysis/section.hpp>
#include <map>
#include <string_view>

namespace keel::analysis {
namespace {

class GpuSetUp : public Section {
public:
    explicit GpuSetUp(const keel_trace& trace) : is_load_(trace.schema_count) {}

    bool wants(uint32_t type, const keel_schema& schema) override {
        const std::string_view kind = schema.kind;
        is_load_[type] =
            kind == "hsa.api" && std::string_view(schema.name) == "hsa_executable_freeze";
        return is_load_[type] || kind == "hip.api";
    }

    /// A call counts up to the end of its last load, since it may go on to wait for a copy.
    void add(const keel_event& event) override {
        if (is_load_[event.type]) {
            loaded_ns_[event.parent] = event.end_ns;
        } else if (const auto load = loaded_ns_.extract(event.id)) {
            Total& total = totals_[event.name];
            ++total.count;
            total.ns += std::max(load.mapped(), event.begin_ns) - event.begin_ns;
        }
    }

    void end_process(uint32_t /*process*/, uint64_t /*end_ns*/) override { loaded_ns_.clear(); }

    void finish(Results& results) override {
        Table table{.key = "gpu_set_up",
                    .title = "HIP calls that loaded GPU code",
                    .columns = {{"name", "call", Unit::name},
                                {"count", "count", Unit::count},
                                {"total_ns", "until loaded", Unit::ns}},
                    .rank = 17};
        for (const auto& [name, total] : totals_)
            table.rows.push_back({name, total.count, total.ns});
        table.sort_by("total_ns");
        results.tables.push_back(std::move(table));
    }

private:
    struct Total {
        uint64_t count = 0;
        uint64_t ns = 0;
    };

    std::vector<bool> is_load_;
    std::map<keel_id, uint64_t> loaded_ns_;  ///< by the call that has yet to end
    std::map<std::string, Total> totals_;
};

}  // namespace

std::unique_ptr<Section> make_gpu_set_up(const keel_trace& trace) {
    return std::make_unique<GpuSetUp>(trace);
}

}  // namespace keel::analysis
