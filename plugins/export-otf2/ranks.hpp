// Which process is which MPI rank.
//
// OTF2 has one list of ranks. A trace may hold several jobs, as when a script calls mpirun twice,
// so each job gets its own stretch of that list. An index into the list is a "slot".
#pragma once

#include <algorithm>
#include <keel/cpp/trace.hpp>
#include <set>
#include <vector>

#include "mpi_functions.hpp"

namespace keel::otf2 {

class Ranks {
public:
    struct Job {
        uint32_t first_slot = 0;
        uint32_t size = 0;
    };
    struct Slot {
        uint32_t rank;
        uint32_t job;
        std::optional<uint32_t> process;  ///< empty if the rank is not in the export
    };

    /// Reads the trace once.
    explicit Ranks(const keel_trace& trace) : trace_(trace), slot_of_(trace.process_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type)
            fields_.emplace_back(*trace.schema(&trace, type));
        if (std::ranges::any_of(fields_, &mpi::Layout::is_call)) assign_slots(least_job_sizes());
    }

    [[nodiscard]] const mpi::Layout& fields(const keel_event& event) const {
        return fields_[event.type];
    }
    [[nodiscard]] const std::vector<Slot>& slots() const { return slots_; }
    [[nodiscard]] const std::vector<Job>& jobs() const { return jobs_; }
    /// Empty for a process that makes no MPI call.
    [[nodiscard]] std::optional<uint32_t> slot_of(uint32_t process) const {
        return slot_of_[process];
    }

private:
    /// Each rank costs two files, so a larger number is taken for damage.
    static constexpr uint64_t max_ranks = 1 << 20;

    [[nodiscard]] const keel_process& process(uint32_t index) const {
        return *trace_.process(&trace_, index);
    }
    /// A program that was started without a launcher is rank 0 of its own job.
    [[nodiscard]] uint32_t rank_of(uint32_t index) const {
        return static_cast<uint32_t>(std::max(process(index).rank, 0));
    }

    /// For each process, how many ranks its calls show that its job has; 0 if it makes none.
    [[nodiscard]] std::vector<uint32_t> least_job_sizes() const {
        std::vector<uint32_t> sizes(trace_.process_count);
        for_each_event(trace_, KEEL_ORDER_ANY_BEFORE_TIME, [&](const keel_event& event) {
            const mpi::Layout& fields = fields_[event.type];
            if ((!fields.is_call() && !fields.is_request()) || rank_of(event.process) >= max_ranks)
                return;
            for (const uint64_t size :
                 {rank_of(event.process) + uint64_t{1}, number_at(event, fields.peer) + 1,
                  number_at(event, fields.comm_size)})
                if (size <= max_ranks)
                    sizes[event.process] =
                        std::max(sizes[event.process], static_cast<uint32_t>(size));
        });
        return sizes;
    }

    void assign_slots(const std::vector<uint32_t>& sizes) {
        std::vector<uint32_t> callers;
        std::set<uint32_t> distinct_ranks;
        for (uint32_t index = 0; index < sizes.size(); ++index) {
            if (sizes[index] == 0) continue;
            callers.push_back(index);
            distinct_ranks.insert(rank_of(index));
        }
        std::ranges::stable_sort(callers, {},
                                 [&](uint32_t index) { return process(index).begin_ns; });

        // A new job starts when a rank repeats, or when all of the last job's ranks have ended.
        const bool has_several_jobs = distinct_ranks.size() < callers.size();
        std::set<uint32_t> taken;
        uint64_t job_end_ns = 0;
        for (const uint32_t index : callers) {
            if (jobs_.empty() || taken.contains(rank_of(index)) ||
                (has_several_jobs && process(index).begin_ns > job_end_ns)) {
                jobs_.push_back({.first_slot = static_cast<uint32_t>(slots_.size())});
                taken.clear();
                job_end_ns = 0;
            }
            taken.insert(rank_of(index));
            job_end_ns = std::max(job_end_ns, process(index).alive_ns);
            Job& job = jobs_.back();
            for (; job.size < sizes[index]; ++job.size)
                slots_.push_back({job.size, static_cast<uint32_t>(jobs_.size() - 1), {}});
            const uint32_t slot = job.first_slot + rank_of(index);
            slot_of_[index] = slot;
            slots_[slot].process = index;
        }
    }

    const keel_trace& trace_;
    std::vector<mpi::Layout> fields_;
    std::vector<std::optional<uint32_t>> slot_of_;
    std::vector<Slot> slots_;
    std::vector<Job> jobs_;
};

}  // namespace keel::otf2
