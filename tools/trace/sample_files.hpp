// A trace's samples files. Opening reads them all for their processes, and keeps no sample. The
// samples of a few files at a time are then held in memory.
#pragma once

#include <deque>
#include <format/samples.hpp>
#include <functional>
#include <trace/samples.hpp>

#include "stack_store.hpp"

namespace keel::trace {

class SampleFiles {
public:
    /// `shift_of` gives what moves a launcher's times to the trace's clock.
    SampleFiles(const std::vector<std::filesystem::path>& paths, StackStore& store,
                const std::function<uint64_t(const format::WatchMeta&)>& shift_of);

    /// Matches the processes with those that recorded events, and chooses the main processes.
    void relate(const std::vector<const keel_process*>& traced);
    /// All of them, in the order of time. Several threads may call this at once.
    Samples load(uint32_t process);

    std::deque<SampledProcess> processes;
    SamplingTotals totals;

private:
    struct File {
        std::filesystem::path path;
        uint64_t shift_ns = 0;
        std::map<uint64_t, uint32_t> processes;  ///< by the file's numbers
    };
    /// Of one process, beside `processes`.
    struct Origin {
        std::vector<size_t> files;
        std::optional<uint32_t> earlier;  ///< the image that made it, or that it replaced
    };
    using Loaded = std::map<uint32_t, Samples>;
    using Identity = std::tuple<std::string, uint64_t, uint64_t>;  // host and boot, pid, start

    void index(File& file, const std::function<uint64_t(const format::WatchMeta&)>& shift_of,
               SamplingTotals& launcher);
    void add_process(File& file, const format::WatchMeta& watch,
                     const format::SampledProcessMeta& meta);
    bool tally(const File& file, std::string_view payload);
    void match(const std::vector<const keel_process*>& traced);
    void choose_leads(const std::vector<const keel_process*>& traced);
    Loaded read(const File& file);

    StackStore& store_;
    std::vector<File> files_;
    std::vector<Origin> origins_;
    std::map<Identity, uint32_t> known_;
    std::mutex mutex_;
    std::deque<std::pair<size_t, Loaded>> recent_;  // by file, under the mutex
};

}  // namespace keel::trace
