// Writes what a launcher's companions see into the trace: see format/samples.hpp.
#pragma once

#include <keel/ext/companion.h>

#include <base/drafts.hpp>
#include <format/samples.hpp>
#include <optional>
#include <set>

namespace keel::cli {

/// The file is made with the first sample, so a program that ends at once leaves none.
class SamplesFile {
public:
    struct Options {
        std::filesystem::path directory;
        int64_t rank = -1;
        /// If this is not 0, only about the last so many bytes are kept, in two files.
        uint64_t kept_bytes = 0;
        uint64_t keep_free_bytes = 0;  ///< on the disk
    };

    explicit SamplesFile(Options options);

    uint32_t add_process(const keel_watched_process& process);
    /// Throws std::out_of_range for a number that `add_process` did not give.
    [[nodiscard]] const format::SampledProcessMeta& process(uint32_t number) const {
        return processes_.at(number - 1);
    }
    void describe_thread(const format::SampledThreadMeta& thread);
    void add_sample(const keel_new_sample& sample, bool only_if_program_records);
    void add_loss(const std::string& cause, uint64_t samples);
    void add_note(const std::string& text);

    /// Writes what has come since the last call. Half a second of samples is at risk meanwhile.
    void flush_if_due(uint64_t now_ns);
    void finish(const format::UsageMeta& usage);

private:
    using ThreadKey = std::pair<uint64_t, uint64_t>;  // its process and its ID

    /// What one file says of itself, so that it can be read alone.
    struct Segment {
        std::filesystem::path path;
        std::optional<base::OpenFile> file;
        uint64_t bytes = 0;
        uint64_t samples = 0;
        format::StackTableWriter stacks;
        std::set<uint64_t> processes;
        std::set<ThreadKey> threads;
        std::string queued;  ///< frames, which come before the next part of the table
    };

    template <class Meta>
    void queue(const Meta& meta);
    void introduce(uint64_t process, uint64_t tid);
    void open_segment();
    void flush();
    void start_next_segment();

    Options options_;
    std::vector<format::SampledProcessMeta> processes_;
    std::map<ThreadKey, format::SampledThreadMeta> threads_;
    std::map<std::string, uint64_t> losses_;
    std::set<std::string> notes_;

    std::unique_ptr<Segment> segment_ = std::make_unique<Segment>();
    std::unique_ptr<Segment> previous_;
    std::string batch_;
    uint64_t batch_samples_ = 0;
    uint64_t last_us_ = 0;
    uint64_t flushed_ns_ = 0;
    bool has_content_ = false;
};

}  // namespace keel::cli
