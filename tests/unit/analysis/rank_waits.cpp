// Messages and collectives, and the critical path across ranks, on scripted times.
#include <analysis/links.hpp>

#include "script.hpp"

using namespace script;

namespace {

constexpr uint64_t world = 1;

/// Each rank is in MPI from the start to the end of the run.
class Job {
public:
    Job(uint32_t ranks, uint64_t end_ns) : collectives_(ranks) {
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            Process& process = run.process(end_ns, rank);
            process.thread().span(0, 0, mpi, {process.name("MPI_Init")});
        }
    }

    Process& operator[](uint32_t rank) { return run.processes[rank]; }

    void work(uint32_t rank, uint64_t begin_ns, uint64_t end_ns, const std::string& name) {
        (*this)[rank].thread().span(begin_ns, end_ns, range, {(*this)[rank].name(name)});
    }
    void send(uint32_t rank, uint64_t to, uint64_t begin_ns, uint64_t end_ns, uint64_t tag = 0) {
        add(rank, begin_ns, end_ns, "MPI_Send", to, tag, KEEL_NONE);
    }
    void receive(uint32_t rank, uint64_t from, uint64_t begin_ns, uint64_t end_ns,
                 uint64_t tag = 0) {
        add(rank, begin_ns, end_ns, "MPI_Recv", from, tag, KEEL_NONE);
    }
    void reduce(uint32_t rank, uint64_t begin_ns, uint64_t end_ns) {
        add(rank, begin_ns, end_ns, "MPI_Allreduce", KEEL_NONE, KEEL_NONE, collectives_[rank]++);
    }

    Run run;

private:
    /// With an `end_ns` of UINT64_MAX the call never returns.
    void add(uint32_t rank, uint64_t begin_ns, uint64_t end_ns, const char* name, uint64_t peer,
             uint64_t tag, uint64_t sequence) {
        Process& process = (*this)[rank];
        process.thread().begin(
            begin_ns, exchange,
            {process.name(name), run.processes.size(), peer, tag, 800, world, sequence});
        process.is_killed = end_ns == UINT64_MAX;
        if (!process.is_killed) process.thread().end(end_ns);
    }

    std::vector<uint64_t> collectives_;
};

uint64_t waits_of(const Report& report, const std::string& kind) {
    return sum_of(report, "rank_waits", "wait_ns", "kind", kind);
}

/// In each of ten steps of 100 ms, the ranks take turns to be the one that works for all of it.
void add_moving_delay(Job& job, uint32_t ranks) {
    for (uint64_t step = 0; step < 10; ++step)
        for (uint32_t rank = 0; rank < ranks; ++rank) {
            const bool is_late = step % ranks == rank;
            const uint64_t done_ns = (100 * step + (is_late ? 100 : 20)) * ms;
            job.work(rank, 100 * step * ms, done_ns, is_late ? "refine" : "solve");
            job.reduce(rank, done_ns, 100 * (step + 1) * ms);
        }
}

}  // namespace

TEST_CASE("a late sender is on the path, and the transfer is told from the wait") {
    Job job(2, 100 * ms);
    job.work(1, 0, 50 * ms, "before sending");
    job.send(1, 0, 50 * ms, 51 * ms);
    job.receive(0, 1, 10 * ms, 54 * ms);
    job.work(0, 54 * ms, 100 * ms, "after receiving");
    job[1].end_ns = 99 * ms;
    const Report report = job.run.report();
    CHECK(path_named(report, "before sending") == 50 * ms);
    CHECK(path_in(report, "communicating") == 4 * ms);
    CHECK(path_named(report, "after receiving") == 46 * ms);
    CHECK(waits_of(report, "late sender") == 40 * ms);
    const Row traffic = only_row(report, "traffic");
    CHECK(traffic.integer("from_rank") == 1);
    CHECK(traffic.integer("bytes") == 800);
    CHECK(traffic.integer("transfer_ns") == 4 * ms);
    CHECK(traffic.integer("wait_ns") == 40 * ms);
}

TEST_CASE("late senders and late receivers cost the average rank's wait") {
    bool is_sender_late = true;
    SUBCASE("senders") {}
    SUBCASE("receivers") { is_sender_late = false; }
    Job job(2, 200 * ms);
    for (const uint32_t late : {0, 1}) {
        const uint64_t begin_ns = 100 * ms * late;
        const uint64_t end_ns = begin_ns + 100 * ms;
        const uint32_t sender = is_sender_late ? late : 1 - late;
        job.send(sender, 1 - sender, is_sender_late ? end_ns : begin_ns + 20 * ms, end_ns);
        job.receive(1 - sender, sender, is_sender_late ? begin_ns + 20 * ms : end_ns, end_ns);
    }
    const Report report = job.run.report();
    CHECK(waits_of(report, is_sender_late ? "late sender" : "late receiver") == 160 * ms);
    CHECK(time_found(report, is_sender_late ? "late_sender" : "late_receiver") == 80 * ms);
}

TEST_CASE("messages match by their tags, whatever their order") {
    Job job(2, 100 * ms);
    job.send(1, 0, 10 * ms, 10 * ms, 7);
    job.send(1, 0, 80 * ms, 80 * ms, 8);
    job.receive(0, 1, 0, 80 * ms, 8);
    job.receive(0, 1, 80 * ms, 80 * ms, 7);
    CHECK(waits_of(job.run.report(), "late sender") == 80 * ms);
}

TEST_CASE("a delay that moves from rank to rank is charged to the code that was late") {
    Job job(2, 1000 * ms);
    add_moving_delay(job, 2);
    const Report report = job.run.report();
    CHECK(path_named(report, "refine") == 1000 * ms);
    CHECK(waits_of(report, "collective") == 800 * ms);
    CHECK(time_found(report, "collective_wait") == 400 * ms);
    CHECK(time_found(report, "slow_rank") == 0);
    CHECK(only_row(report, "delays").number("late_fraction") == 0.5);
}

TEST_CASE("a delay that reaches a collective through a message is charged to where it began") {
    Job job(4, 100 * ms);
    job.send(0, 1, 99 * ms, 99 * ms);
    job.receive(1, 0, 10 * ms, 100 * ms);
    for (const auto& [rank, ns] :
         {std::pair(0, 99 * ms), {1, 100 * ms}, {2, 10 * ms}, {3, 10 * ms}})
        job.reduce(rank, ns, 100 * ms);
    const Report report = job.run.report();
    const Row delay = row_with(report, "delays", "kind", "collective");
    CHECK(delay.integer("wait_ns") == 181 * ms);
    CHECK(delay.integer("late_rank") == 0);
    CHECK(delay.number("late_fraction") == doctest::Approx(178.0 / 181));
}

TEST_CASE("ranks that take turns are serialised") {
    Job job(4, 400 * ms);
    for (uint32_t rank = 0; rank < 4; ++rank) {
        const uint64_t done_ns = 100 * ms * (rank + 1);
        if (rank != 0) job.receive(rank, rank - 1, 0, done_ns - 100 * ms);
        job.work(rank, done_ns - 100 * ms, done_ns, "sweep");
        if (rank != 3) job.send(rank, rank + 1, done_ns, done_ns);
        job.reduce(rank, done_ns, 400 * ms);
    }
    const Report report = job.run.report();
    CHECK(path_named(report, "sweep") == 400 * ms);
    CHECK(time_found(report, "serialised_ranks") == 300 * ms);
}

TEST_CASE("ranks that pass a message to and fro without leaving MPI are not serialised") {
    Job job(2, 1000 * ms);
    for (uint32_t turn = 0; turn < 10; ++turn) {
        const uint32_t sender = turn % 2;
        const uint64_t sent_ns = 100 * ms * (turn + 1);
        job[sender].thread().span(sent_ns - 100 * ms, sent_ns, mpi, {job[sender].name("MPI_Put")});
        job.send(sender, 1 - sender, sent_ns, sent_ns);
        job.receive(1 - sender, sender, sent_ns - 100 * ms, sent_ns);
    }
    CHECK(waits_of(job.run.report(), "serialised") == 0);
}

TEST_CASE("no rank is blamed for a wait whose other side is missing") {
    Job job(3, 1000 * ms);
    add_moving_delay(job, 3);
    SUBCASE("a rank's files are gone") { job.run.processes.pop_back(); }
    SUBCASE("a rank lost its events") {
        job[2].threads.clear();
        job[2].thread().span(0, 0, mpi, {job[2].name("MPI_Init")});
        job[2].thread().lose_events();
        job[2].thread().span(1000 * ms, 1000 * ms, mpi, {job[2].name("MPI_Finalize")});
        job[2].lost = 20;
    }
    const Report report = job.run.report();
    CHECK(waits_of(report, "not matched") == (6 + 7) * 80 * ms);
    CHECK(rows_of(report.tables, "delays").empty());
    CHECK(time_found(report, "collective_wait") == 0);
    CHECK(sum_of(report, "breakdown", "uncertain_ns") >= 6 * 80 * ms);
    CHECK_CONTAINS(to_text(report, 200, 10), "No rank is blamed");
}

TEST_CASE("a lost send does not shift the later messages") {
    Job job(2, 400 * ms);
    for (uint64_t step = 1; step <= 4; ++step) {
        if (step == 2)
            job[1].thread().lose_events();
        else
            job.send(1, 0, 100 * step * ms, 100 * step * ms);
        job.receive(0, 1, (100 * step - 10 * step) * ms, 100 * step * ms);
    }
    job[1].lost = 1;
    const Report report = job.run.report();
    CHECK(waits_of(report, "not matched") == 20 * ms);
    CHECK(waits_of(report, "late sender") == (10 + 30 + 40) * ms);
}

TEST_CASE("no message arrives before it was sent, however the hosts' clocks differ") {
    for (const uint32_t ahead : {0, 1, 2}) {
        CAPTURE(ahead);
        Job job(3, 100 * ms);
        for (uint32_t rank = 0; rank < 3; ++rank) {
            job[rank].host = "node" + std::to_string(rank);
            job[rank].wall_clock_ahead_ns = rank == ahead ? 700 * ms : rank * 3 * ms;
        }
        for (uint32_t hop = 0; hop < 9; ++hop) {
            const uint64_t sent_ns = 10 * ms * (hop + 1);
            job.send(hop % 3, (hop + 1) % 3, sent_ns, sent_ns + us);
            job.receive((hop + 1) % 3, hop % 3, sent_ns - 5 * ms, sent_ns + 2 * us);
        }
        trace::Reader reader(job.run.directory());
        analysis::PartialReport partial =
            analysis::read_partial_report(reader, testing::installed_analysers());
        CHECK(correct_clocks(partial).excess_ns == 0);
        int messages = 0;
        for_each_message(partial, [&](analysis::CallPlace sending, analysis::CallPlace receiving) {
            CHECK(sending.ns <= receiving.ns);
            CHECK(receiving.ns <= sending.ns + 6 * us);  // a round of the ring takes that long
            ++messages;
        });
        CHECK(messages == 9);
        const Report report = job.run.report();
        CHECK(report.duration_ns <= 100 * ms + 6 * us);
        CHECK(sum_of(report, "rank_waits", "wait_ns") == 45 * ms);
    }
}

TEST_CASE("NCCL's kernels wait until the last rank's begins") {
    Run run;
    for (const uint64_t busy_ns : {20 * ms, 90 * ms}) {
        Process& process = run.process(100 * ms, std::ssize(run.processes));
        process.launch(0, 0, busy_ns, busy_ns == 90 * ms ? "long" : "short");
        process.launch(1 * ms, busy_ns, 100 * ms, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
        process.thread().span(2 * ms, 100 * ms, call, {process.name("wait")});
    }
    const Report report = run.report();
    CHECK(waits_of(report, "collective") == 70 * ms + 1);  // into the late kernel's first ns
    CHECK(path_named(report, "short") == 0);
    CHECK(path_in(report, "on the GPU") == 90 * ms);
    CHECK(path_in(report, "communicating") == 10 * ms);
}

TEST_CASE("NCCL's kernels that cannot have run together are not matched") {
    Run run;
    for (const uint64_t begin_ns : {10 * ms, 60 * ms})
        run.process(100 * ms, std::ssize(run.processes))
            .launch(0, begin_ns, begin_ns + 30 * ms, "ncclDevKernel_AllReduce");
    const Report report = run.report();
    CHECK(waits_of(report, "not matched") == 60 * ms);
    CHECK(rows_of(report.tables, "delays").empty());
}

TEST_CASE("a hung job's cycle leaves out the rank that only waits for it") {
    Job job(4, 5000 * ms);
    for (const auto& [rank, peer] : {std::pair(0, 1), {1, 2}, {2, 3}, {3, 1}})
        job.receive(rank, peer, 10 * ms, UINT64_MAX, 7);
    const Report report = job.run.report();
    CHECK(row_with(report, "blocked_ranks", "rank", "0").text("waits_for") == "rank 1");
    CHECK(
        report.findings.at(0).what ==
        "this looks like a deadlock, since ranks wait for each other in a cycle: 1 -> 2 -> 3 -> 1");
}

// The case and its figures are those of TALP's test_hybrid.py.
TEST_CASE("the efficiencies of two ranks of two threads are TALP's") {
    Job job(2, 1500 * ms);
    for (const uint32_t rank : {0, 1}) {
        const uint64_t region_ns = 500 * ms * (rank + 1);
        parallel(job[rank], 0, region_ns, [&](Thread& thread, uint64_t index) {
            thread.span(region_ns / (index + 1), region_ns, omp_wait, {last_barrier, region_code});
        });
        job.reduce(rank, region_ns + 500 * ms, 1500 * ms);
    }
    const Report report = job.run.report();
    const auto efficiency = [&](const char* name) {
        return doctest::Approx(row_with(report, "efficiency", "name", name).number("efficiency"));
    };
    CHECK(efficiency("host") == 3.25 / 6);
    CHECK(efficiency("mpi") == 1.25 / 1.5);
    CHECK(efficiency("mpi_load_balance") == 1.25 / 1.5);
    CHECK(efficiency("mpi_communication") == 1);
    CHECK(efficiency("openmp") == 0.625);
    CHECK(efficiency("openmp_serialisation") == 3.75 / 5.25);
    CHECK(efficiency("openmp_load_balance") == 5.25 / 6);
    CHECK(efficiency("openmp_scheduling") == 1);
}
