// Writes a trace from events that have already happened, as those of another tool.
#pragma once

#include <keel/ext/importer.h>

#include <filesystem>
#include <memory>
#include <span>
#include <trace/own_code.hpp>

namespace keel::trace {

/// One process's files. The functions are those of keel_import. They throw std::invalid_argument at
/// a misuse, and std::runtime_error if a file cannot be written.
class ProcessWriter {
public:
    /// `number` tells it from the other processes of the trace.
    ProcessWriter(const std::filesystem::path& directory, const keel_imported_process& process,
                  uint32_t number);
    ~ProcessWriter();

    uint32_t declare(const std::string& prefix, const keel_schema& schema);
    keel_string intern(std::string_view text);
    uint32_t stack(std::span<const keel_frame> frames);
    void name_thread(uint32_t tid, const std::string& name);
    keel_id begin(uint32_t schema, uint32_t tid, uint64_t ns, const keel_value* values,
                  uint32_t stack);
    void end(uint32_t tid, uint64_t ns);
    keel_id emit(uint32_t schema, const keel_occurrence& occurrence, const keel_value* values);
    void note(const std::string& message);
    void lost(const std::string& cause);
    /// Without this, the process seems to have been cut off.
    void finish();

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Stores the border of the user's code in a trace that has none yet.
void store_own_code(const std::filesystem::path& directory, const OwnCode& border);

}  // namespace keel::trace
