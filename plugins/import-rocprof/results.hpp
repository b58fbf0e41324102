// What rocprofv3 wrote of one or more processes, in either of its formats.
#pragma once

#include <importing/input.hpp>

#include "events.hpp"

namespace keel::rocprof {

class Results : public Recording {
public:
    using Recording::Recording;

    static bool has_valid_times(const Timed& record) {
        return record.begin_ns != 0 && record.begin_ns <= record.end_ns &&
               record.end_ns < latest_ns;
    }

    /// `domain` is like "HIP_RUNTIME_API". `function` is that of the call, which for a marker may
    /// be unknown; the span's name is then its message.
    void add_call(Span call, std::string_view domain, std::string_view function);
    /// `operation` is like "MEMORY_COPY_HOST_TO_DEVICE".
    void add_copy(Operation copied, std::string_view operation, uint32_t source,
                  uint32_t destination);
    /// One without times is kept for the kernel that has its correlation.
    void add_reading(Operation measured);

    /// Adds the pauses, and uses the results up.
    void write_to(const keel_import& out);

private:
    /// By process and time: whether recording resumes.
    std::multimap<std::pair<uint32_t, uint64_t>, bool> switches_;
};

// Each of these may throw std::runtime_error.
bool is_json(const Input& input);
void read_json_file(const std::string& path, Results& results);

/// Takes the start of the input.
bool is_csv(Input& input);
/// The files are those that rocprofv3 wrote together.
void read_csv_files(const std::vector<std::string>& paths, Results& results);

}  // namespace keel::rocprof
