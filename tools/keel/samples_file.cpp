#include "samples_file.hpp"

#include <chrono>
#include <format/checksum.hpp>
#include <runtime/runtime.hpp>
#include <runtime/structs.hpp>

namespace keel::cli {
namespace {

constexpr uint64_t ns_per_us = 1000;
/// Far below the most that a frame can hold.
constexpr size_t largest_batch_bytes = 1 << 20;

}  // namespace

SamplesFile::SamplesFile(Options options) : options_(std::move(options)) {}

template <class Meta>
void SamplesFile::queue(const Meta& meta) {
    segment_->queued += format::framed({.type = Meta::type}, format::payload_of(meta));
}

uint32_t SamplesFile::add_process(const keel_watched_process& process) {
    const uint64_t number = processes_.size() + 1;
    processes_.push_back({number, process.parent < number ? process.parent : 0, process.pid,
                          process.begin_ns, process.program != nullptr ? process.program : ""});
    return static_cast<uint32_t>(number);
}

void SamplesFile::describe_thread(const format::SampledThreadMeta& thread) {
    const ThreadKey key{thread.process, thread.tid};
    format::SampledThreadMeta& known = threads_[key];
    if (known.name != thread.name || known.cores != thread.cores) segment_->threads.erase(key);
    known = thread;
}

void SamplesFile::introduce(uint64_t number, uint64_t tid) {
    std::vector<uint64_t> line;
    for (uint64_t at = number; at != 0 && segment_->processes.insert(at).second;
         at = processes_.at(at - 1).parent)
        line.push_back(at);
    for (auto at = line.rbegin(); at != line.rend(); ++at) queue(processes_[*at - 1]);
    if (const auto thread = threads_.find({number, tid});
        thread != threads_.end() && segment_->threads.insert(thread->first).second)
        queue(thread->second);
}

void SamplesFile::add_sample(const keel_new_sample& sample, bool only_if_program_records) {
    introduce(sample.process, sample.tid);
    using format::StoredSample;
    const StoredSample stored{
        sample.process,
        sample.tid,
        (sample.activity & StoredSample::activity_mask) |
            (sample.woke != 0 ? StoredSample::woke : 0) |
            (only_if_program_records ? StoredSample::if_program_records : 0) |
            uint64_t{sample.awaited_tid} << StoredSample::awaited_shift,
        sample.time_ns / ns_per_us,
        (sample.weight_ns + ns_per_us / 2) / ns_per_us,
        segment_->stacks.add(runtime::adopt_all(sample.frames, sample.frame_count))};
    stored.put(batch_, std::exchange(last_us_, stored.time_us));
    ++batch_samples_;
    has_content_ = true;
    if (batch_.size() + segment_->stacks.part_bytes() > largest_batch_bytes) flush();
}

void SamplesFile::add_loss(const std::string& cause, uint64_t samples) {
    queue(format::LossMeta{cause, losses_[cause] += samples});
}

void SamplesFile::add_note(const std::string& text) {
    if (!notes_.insert(text).second) return;
    queue(format::NoteMeta{text});
    has_content_ = true;
}

void SamplesFile::open_segment() {
    const runtime::FileOwner owner = runtime::announce_file(options_.directory, options_.rank);
    segment_->path = options_.directory / (owner.key + format::samples_suffix);
    segment_->file.emplace(segment_->path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND);
    const std::string later = std::exchange(segment_->queued, {});
    queue(
        format::WatchMeta{options_.rank, owner.boot_ns, owner.wall_ns, owner.host, owner.boot_id});
    segment_->queued += later;
}

/// What describes the samples waits for a later write if this one fails. The samples are counted.
void SamplesFile::flush() {
    Segment& segment = *segment_;
    if (const std::string part = segment.stacks.take_part(); !part.empty())
        segment.queued += format::framed({.type = format::FrameType::stacks}, part);
    const std::string samples =
        batch_.empty() ? "" : format::framed({.type = format::FrameType::samples}, batch_);
    const uint64_t count = std::exchange(batch_samples_, 0);
    batch_.clear();
    last_us_ = 0;
    if (!has_content_ || (samples.empty() && segment.queued.empty())) return;
    try {
        if (runtime::room_for_records(options_.directory, options_.keep_free_bytes) <
            segment.queued.size() + samples.size())
            throw std::system_error(ENOSPC, std::generic_category());
        if (!segment.file) open_segment();
        if (segment.file) segment.file->write(segment.queued + samples);
        segment.bytes += std::exchange(segment.queued, {}).size() + samples.size();
        segment.samples += count;
    } catch (const std::system_error&) {
        if (segment.file)
            std::ignore = ftruncate(segment.file->descriptor(), static_cast<off_t>(segment.bytes));
        if (count != 0) add_loss("trace not writable", count);
    }
}

void SamplesFile::start_next_segment() {
    std::error_code ignored;
    if (previous_ && std::filesystem::remove(previous_->path, ignored))
        losses_["overwritten"] += previous_->samples;
    previous_ = std::exchange(segment_, std::make_unique<Segment>());
    previous_->file.reset();
    for (const auto& [cause, samples] : losses_) queue(format::LossMeta{cause, samples});
    for (const std::string& text : notes_) queue(format::NoteMeta{text});
}

void SamplesFile::flush_if_due(uint64_t now_ns) {
    constexpr uint64_t interval_ns = 500'000'000;
    if (flushed_ns_ == 0) flushed_ns_ = now_ns;
    if (now_ns < flushed_ns_ + interval_ns) return;
    flushed_ns_ = now_ns;
    flush();
    if (options_.kept_bytes != 0 && segment_->bytes > options_.kept_bytes / 2) start_next_segment();
}

void SamplesFile::finish(const format::UsageMeta& usage) {
    queue(usage);
    flush();
}

}  // namespace keel::cli
