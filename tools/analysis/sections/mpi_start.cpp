// An MPI that cannot start usually ends the process from inside MPI_Init, by _exit or a signal, so
// the plugin has no chance to say so.
#include <analysis/section.hpp>
#include <string_view>

namespace keel::analysis {
namespace {

class MpiStart : public Section {
public:
    explicit MpiStart(const keel_trace& trace) : trace_(trace) {}

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return std::string_view(schema.kind) == "mpi.api";
    }

    void add(const keel_event& event) override {
        if ((event.flags & KEEL_EVENT_OPEN) != 0) last_open_ = event.name;
        ++calls_;
    }

    void end_process(uint32_t index, uint64_t /*end_ns*/) override {
        const auto ending = trace_.process(&trace_, index)->ending;
        failed_ |= calls_ == 1 && last_open_.starts_with("MPI_Init") &&
                   (ending == KEEL_ENDING_EXITED || ending == KEEL_ENDING_ABRUPT);
        calls_ = 0;
        last_open_.clear();
    }

    void finish(Results& results) override {
        if (failed_)
            results.notices.emplace_back("MPI did not start: a process ended inside MPI_Init");
    }

private:
    const keel_trace& trace_;
    bool failed_ = false;
    // Of the current process.
    uint64_t calls_ = 0;
    std::string last_open_;
};

}  // namespace

std::unique_ptr<Section> make_mpi_start(const keel_trace& trace) {
    return std::make_unique<MpiStart>(trace);
}

}  // namespace keel::analysis
