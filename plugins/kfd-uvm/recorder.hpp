// Turns the bytes of the GPUs' streams into events. One thread at a time.
#pragma once

#include <vector>

#include "bandwidth.hpp"
#include "pending.hpp"

namespace keel::kfd {

struct Gpu {
    uint32_t gpu_id = 0;
    uint64_t agent = 0;
};

struct Machine {
    std::vector<Gpu> gpus;  ///< one stream each
    uint64_t host_agent = 0;
    uint64_t page_bytes = 4096;
    /// Set if the streams carry every process's events; else they are all this process's, whatever
    /// pid the driver knows it by.
    std::optional<uint32_t> own_pid = {};
};

class Recorder {
public:
    Recorder(Host host, Machine machine);

    /// Takes what one read of the stream of `Machine::gpus[gpu]` returned at `read_ns`.
    void add(size_t gpu, std::string_view bytes, uint64_t read_ns);
    /// Records what `add` held back. Call when no more bytes are at hand.
    void flush();
    /// Reports the lines that could not be read. Call once, at the end.
    void finish();

private:
    struct Stream {
        Gpu gpu;
        BandwidthMeter to_gpu;
        BandwidthMeter to_host;
        LineSplitter splitter = {};
        PairKey latest_fault = {};  // the driver serves a GPU's faults one by one
    };

    void record(Stream& stream, const Line& line, uint64_t read_ns);
    void fault_start(Stream& stream, const Line& line);
    void fault_end(const Stream& stream, const Line& line);
    void migrate_start(const Stream& stream, const Line& line);
    void migrate_end(Stream& stream, const Line& line);
    void evict(const Stream& stream, const Line& line);
    void restore(const Stream& stream, const Line& line);

    keel_id fault_behind(const Stream& stream, const Line& migration);
    void start_was_dropped(const Line& end);
    void suspect_loss();
    [[nodiscard]] uint64_t agent_of(uint32_t location) const;
    [[nodiscard]] bool is_foreign(const Line& line) const;

    Host host_;
    Machine machine_;
    std::vector<Stream> streams_;
    PendingStarts pending_;
    size_t fifo_bytes_;
    bool loss_reported_ = false;
    uint64_t unknown_lines_ = 0;
    std::string first_unknown_line_;
};

}  // namespace keel::kfd
