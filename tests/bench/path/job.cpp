// job-bench DIRECTORY RANKS STEPS: writes the trace of an MPI job that no test machine could run.
//
// In each step a rank computes, passes a message round a ring, and joins a reduction. The rank that
// computes longest changes from step to step.
#include <fstream>
#include <trace/writer.hpp>

#include "mpi-tracer/events.hpp"

using namespace keel;

namespace {

constexpr uint64_t origin_ns = 1'000'000'000'000;
constexpr uint64_t step_ns = 1'000'000;
constexpr uint64_t world = 1;

constexpr keel_field fields[] = {mpi::function_field, mpi::size_field,  mpi::peer_field,
                                 mpi::tag_field,      mpi::bytes_field, mpi::comm_field,
                                 mpi::sequence_field};

void write_rank(const char* directory, uint32_t rank, uint32_t ranks, uint64_t steps) {
    const uint64_t end_ns = origin_ns + (steps + 1) * step_ns;
    const uint32_t pid = 1000 + rank;
    const std::string host = "node" + std::to_string(rank / 64);
    trace::ProcessWriter out(directory,
                             {sizeof(keel_imported_process), pid, static_cast<int32_t>(rank), ranks,
                              host.c_str(), "job", origin_ns, end_ns},
                             rank);
    const uint32_t schema = out.declare("mpi", span("api", fields, "An MPI call"));
    const auto call = [&](keel_mpi_call function, uint64_t begin_ns, uint64_t until_ns,
                          uint64_t peer = KEEL_NONE, uint64_t sequence = KEEL_NONE) {
        const keel_value values[] = {{function}, {ranks}, {peer}, {0}, {4096}, {world}, {sequence}};
        out.begin(schema, pid, begin_ns, values, 0);
        out.end(pid, until_ns);
    };
    call(KEEL_MPI_Init, origin_ns, origin_ns + step_ns);
    for (uint64_t step = 0; step < steps; ++step) {
        const uint64_t begin_ns = origin_ns + (step + 1) * step_ns;
        const auto done_ns = [&](uint64_t of) {
            const uint64_t noise_ns = (of * 2'654'435'761 + step * 40'503) % 100'000;
            return begin_ns + (step % ranks == of ? 800'000 : 400'000) + noise_ns;
        };
        const uint64_t left = (rank + ranks - 1) % ranks;
        const uint64_t received_ns = std::max(done_ns(rank), done_ns(left)) + 5000;
        call(KEEL_MPI_Send, done_ns(rank), done_ns(rank) + 1000, (rank + 1) % ranks);
        call(KEEL_MPI_Recv, done_ns(rank) + 1200, received_ns, left);
        call(KEEL_MPI_Allreduce, received_ns + 200, begin_ns + step_ns, KEEL_NONE, step);
    }
    call(KEEL_MPI_Finalize, end_ns, end_ns);
    out.finish();
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 4) return 2;
    std::ofstream(std::filesystem::path(argv[1]) / "keel-run") << "0123abcd\n";
    const auto ranks = static_cast<uint32_t>(std::strtoul(argv[2], nullptr, 10));
    for (uint32_t rank = 0; rank < ranks; ++rank)
        write_rank(argv[1], rank, ranks, std::strtoul(argv[3], nullptr, 10));
}
