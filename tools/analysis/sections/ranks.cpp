// Each rank's time, split into computing and communicating, and the MPI calls by name.
//
// A rank computes unless it is in an MPI call or an RCCL or NCCL kernel; and even then, while one
// of its other kernels runs. MPI's start and shutdown are left out.
#include <algorithm>
#include <analysis/coverage.hpp>
#include <analysis/section.hpp>
#include <map>
#include <string_view>
#include <keel/cpp/values.hpp>

#include "by_name.hpp"

namespace keel::analysis {
namespace {

using keel::is_open;

/// ncclDevKernel_AllReduce_Sum_f32_RING_LL, ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t,
/// rccl_main_kernel, mscclKernel_Sum_half_LL; a template's name starts with its result type.
bool is_communication(std::string_view kernel) {
    if (kernel.starts_with("void ")) kernel.remove_prefix(5);
    return kernel.starts_with("nccl") || kernel.starts_with("rccl") || kernel.starts_with("msccl");
}

struct Times {
    std::string host;
    bool communicates = false;
    uint64_t duration_ns = 0;
    uint64_t compute_ns = 0;
    uint64_t mpi_ns = 0;
    uint64_t gpu_communication_ns = 0;
};

struct CallTotals {
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t max_ns = 0;
    Cell bytes;
};

/// Of the process that is being read.
struct Activity {
    uint64_t first_ns = UINT64_MAX;
    uint64_t last_ns = 0;
    uint64_t initialised_ns = 0;
    uint64_t finalising_ns = UINT64_MAX;
    uint64_t open_call_ns = UINT64_MAX;
    uint64_t open_communication_ns = UINT64_MAX;
    bool has_open_span = false;
    Coverage mpi;
    Coverage communication_kernels;
    Coverage other_kernels;
    Coverage any;
};

class Ranks : public Section {
public:
    explicit Ranks(const keel_trace& trace) : trace_(trace) {
        for (uint32_t i = 0; i < trace.process_count; ++i)
            has_ranks_ |= trace.process(&trace, i)->rank >= 0;
    }

    bool wants(uint32_t type, const keel_schema& schema) override {
        const std::string_view kind = schema.kind;
        types_.resize(std::max<size_t>(types_.size(), type + 1));
        types_[type] = {.is_call = kind == "mpi.api",
                        .is_kernel = schema.shape == KEEL_SHAPE_ASYNC &&
                                     (kind.ends_with(".dispatch") || kind.ends_with(".kernel")),
                        .bytes = keel_schema_find(&schema, "bytes")};
        return types_[type].is_call || (has_ranks_ && schema.shape != KEEL_SHAPE_DESCRIPTION);
    }

    void add(const keel_event& event) override {
        now_.first_ns = std::min(now_.first_ns, event.begin_ns);
        now_.last_ns = std::max(now_.last_ns, event.end_ns);
        now_.has_open_span |= is_open(event);
        const Type& type = types_[event.type];
        if (type.is_call) {
            add_call(event, type);
        } else if (type.is_kernel && is_communication(event.name)) {
            cover(now_.communication_kernels, event.begin_ns, event.end_ns);
            if (is_open(event))
                now_.open_communication_ns = std::min(now_.open_communication_ns, event.begin_ns);
        } else if (type.is_kernel) {
            cover(now_.other_kernels, event.begin_ns, event.end_ns);
        }
    }

    void end_process(uint32_t index, uint64_t end_ns) override {
        const keel_process& process = *trace_.process(&trace_, index);
        if (process.rank >= 0 && now_.first_ns != UINT64_MAX) {
            Times times = times_until(now_.has_open_span ? end_ns : now_.last_ns);
            times.host = process.host;
            add_to_rank(ranks_[static_cast<uint64_t>(process.rank)], times);
        }
        now_ = {};
    }

    void finish(Results& results) override {
        Table ranks{.key = "ranks",
                    .title = "Ranks, by compute time",
                    .columns = {{"rank", "rank"},
                                {"host", "host"},
                                {"duration_ns", "duration", Unit::ns},
                                {"compute_ns", "compute", Unit::ns},
                                {"mpi_ns", "MPI", Unit::ns},
                                {"gpu_communication_ns", "GPU communication", Unit::ns}},
                    .rank = 2,
                    .in_summary = true};
        for (const auto& [rank, times] : ranks_)
            ranks.rows.push_back({rank, times.host, times.duration_ns, times.compute_ns,
                                  times.mpi_ns, times.gpu_communication_ns});
        ranks.sort_by("compute_ns");
        results.tables.push_back(std::move(ranks));

        Table calls{.key = "mpi_calls",
                    .title = "MPI calls",
                    .columns = {{"name", "name", Unit::name},
                                {"count", "count", Unit::count},
                                {"total_ns", "total", Unit::ns},
                                {"max_ns", "max", Unit::ns},
                                {"bytes", "bytes", Unit::bytes}},
                    .rank = 50,
                    .in_summary = true};
        for (const auto& [name, totals] : calls_)
            calls.rows.push_back(
                {name, totals.count, totals.total_ns, totals.max_ns, totals.bytes});
        calls.sort_by("total_ns");
        results.tables.push_back(std::move(calls));
    }

private:
    struct Type {
        bool is_call = false;
        bool is_kernel = false;
        int bytes = -1;
    };

    void cover(Coverage& coverage, uint64_t begin_ns, uint64_t end_ns) {
        if (begin_ns >= end_ns) return;
        coverage.add(begin_ns, end_ns);
        now_.any.add(begin_ns, end_ns);
    }

    void add_call(const keel_event& event, const Type& type) {
        const std::string_view name = event.name;
        CallTotals& totals = calls_[event.name];
        ++totals.count;
        totals.total_ns += event.end_ns - event.begin_ns;
        totals.max_ns = std::max(totals.max_ns, event.end_ns - event.begin_ns);
        if (type.bytes >= 0 && keel_event_has(&event, static_cast<uint32_t>(type.bytes))) {
            if (totals.bytes.index() == 0) totals.bytes = uint64_t{0};
            std::get<uint64_t>(totals.bytes) += event.values[type.bytes].u64;
        }

        if (name.starts_with("MPI_Init")) {
            now_.initialised_ns = is_open(event) ? UINT64_MAX : event.end_ns;
        } else if (name == "MPI_Finalize") {
            now_.finalising_ns = event.begin_ns;
        } else if (is_open(event)) {
            now_.open_call_ns = std::min(now_.open_call_ns, event.begin_ns);
        } else {
            cover(now_.mpi, event.begin_ns, event.end_ns);
        }
    }

    Times times_until(uint64_t end_ns) {
        end_ns = std::min(std::max(end_ns, now_.last_ns), now_.finalising_ns);
        cover(now_.mpi, now_.open_call_ns, end_ns);
        cover(now_.communication_kernels, now_.open_communication_ns, end_ns);
        Times times;
        times.duration_ns = end_ns - std::min(end_ns, std::max(now_.first_ns, now_.initialised_ns));
        times.mpi_ns = now_.mpi.total_ns();
        times.gpu_communication_ns = now_.communication_kernels.total_ns();
        times.communicates = now_.initialised_ns + times.mpi_ns + times.gpu_communication_ns != 0;
        const uint64_t any_ns = now_.any.total_ns();
        const uint64_t waiting_ns = any_ns - std::min(any_ns, now_.other_kernels.total_ns());
        times.compute_ns = times.duration_ns - std::min(times.duration_ns, waiting_ns);
        return times;
    }

    /// Programs that communicate run one after another. Others, such as data loaders, run beside
    /// them, and stand for the rank only if there is nothing else.
    static void add_to_rank(Times& rank, const Times& process) {
        if (rank.communicates && process.communicates) {
            rank.duration_ns += process.duration_ns;
            rank.compute_ns += process.compute_ns;
            rank.mpi_ns += process.mpi_ns;
            rank.gpu_communication_ns += process.gpu_communication_ns;
        } else if (process.communicates ||
                   (!rank.communicates && process.duration_ns >= rank.duration_ns)) {
            rank = process;
        }
    }

    const keel_trace& trace_;
    bool has_ranks_ = false;
    std::vector<Type> types_;
    Activity now_;
    std::map<uint64_t, Times> ranks_;
    ByName<CallTotals> calls_;
};

}  // namespace

std::unique_ptr<Section> make_ranks(const keel_trace& trace) {
    return std::make_unique<Ranks>(trace);
}

}  // namespace keel::analysis
