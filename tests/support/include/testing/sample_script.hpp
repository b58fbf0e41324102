// Samples with scripted times, written as a real file.
#pragma once

#include <format/checksum.hpp>
#include <format/samples.hpp>
#include <testing/analysers.hpp>
#include <testing/traces.hpp>

namespace testing {

/// A samples file. Process N has the ID 100 N, which is also that of its main thread.
class SampleScript {
public:
    static constexpr uint64_t ms = 1'000'000;
    static constexpr uint64_t period_ms = 10;

    explicit SampleScript(uint64_t start_ns = 1000 * ms) : start_ns_(start_ns) {
        add(keel::format::WatchMeta{-1, start_ns, 5000 * ms, "host", "boot"});
    }

    void process(uint64_t number, uint64_t parent, uint64_t begin_ms = 0) {
        add(keel::format::SampledProcessMeta{number, parent, 100 * number,
                                             start_ns_ + begin_ms * ms, "/home/app"});
    }
    void thread(uint64_t tid, const std::string& cores) {
        add(keel::format::SampledThreadMeta{tid / 100, tid, "", cores});
    }

    /// The thread is in this function of app.py, or in one of a library's if the name starts with
    /// "_". It has called `callee`, a library's, unless that is null. A wait ends at `to_ms`.
    void spend(uint64_t tid, uint64_t from_ms, uint64_t to_ms, keel_activity activity,
               const std::string& function, uint32_t line, const char* callee = nullptr) {
        std::vector<keel_frame> frames{frame(function.c_str(), line, function[0] != '_')};
        if (callee != nullptr) frames.insert(frames.begin(), frame(callee, 1, false));
        spend(tid, from_ms, to_ms, activity, frames);
    }

    static keel_frame frame(const char* function, uint32_t line, bool is_users) {
        return {.kind = KEEL_FRAME_SOURCE,
                .function = function,
                .file = is_users ? "/home/app.py" : "/usr/lib/pool.py",
                .line = line};
    }

    /// A frame without a name, in a library that is not installed here.
    static keel_frame nameless(const char* library) {
        return {.kind = KEEL_FRAME_INSTRUCTION, .function = "", .file = library, .offset = 0x1000};
    }

    /// The innermost frame comes first.
    void spend(uint64_t tid, uint64_t from_ms, uint64_t to_ms, keel_activity activity,
               const std::vector<keel_frame>& frames) {
        const uint32_t stack = table_.add(frames);
        if (const std::string part = table_.take_part(); !part.empty())
            bytes_ += keel::format::framed({.type = keel::format::FrameType::stacks}, part);
        std::string samples;
        uint64_t previous_us = 0;
        for (uint64_t end_ms = from_ms + period_ms; end_ms <= to_ms; end_ms += period_ms) {
            const keel::format::StoredSample sample{
                tid / 100,
                tid,
                static_cast<uint64_t>(activity) |
                    (end_ms == to_ms ? keel::format::StoredSample::woke : 0),
                (start_ns_ + end_ms * ms) / 1000,
                period_ms * 1000,
                stack};
            sample.put(samples, std::exchange(previous_us, sample.time_us));
        }
        bytes_ += keel::format::framed({.type = keel::format::FrameType::samples}, samples);
    }

    void write(const fs::path& trace, size_t missing_bytes = 0) const {
        write_file(trace / "host-1-00000000.samples",
                   bytes_.substr(0, bytes_.size() - missing_bytes));
    }

    /// That of a trace which has only these samples.
    [[nodiscard]] keel::analysis::Report analysed(const keel::trace::Cut& cut = {},
                                                  size_t missing_bytes = 0) const {
        const Scratch scratch;
        write_file(scratch / "keel-run", "scripted\n");
        write(scratch.path(), missing_bytes);
        return report_of(scratch.path(), cut);
    }
    [[nodiscard]] Json report(const keel::trace::Cut& cut = {}, size_t missing_bytes = 0) const {
        return Json::parse(to_json(analysed(cut, missing_bytes)));
    }

private:
    template <class Meta>
    void add(const Meta& meta) {
        bytes_ += keel::format::framed({.type = Meta::type}, keel::format::payload_of(meta));
    }

    uint64_t start_ns_;
    keel::format::StackTableWriter table_;
    std::string bytes_;
};

}  // namespace testing
