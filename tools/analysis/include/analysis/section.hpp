// One part of the report. Each sections/NAME.cpp defines, in this namespace,
//     std::unique_ptr<Section> make_NAME(const keel_trace& trace);
// and the build finds it.
#pragma once

#include <analysis/table.hpp>
#include <memory>
#include <trace/reader.hpp>

namespace keel::analysis {

/// What the sections have found.
struct Results {
    std::vector<Table> tables;  ///< those with no rows are left out of the text
    std::vector<std::string> notices;
    /// Why the trace is not the whole story; none if it is.
    std::vector<std::string> gaps;
};

/// Sees the trace once, a process at a time. Within a process, events come roughly in the order in
/// which they ended, but one thread may be a second or a whole buffer ahead of another, and open
/// spans come last. Traces hold up to billions of events: keep memory by name, not by event.
class Section {
public:
    virtual ~Section() = default;

    /// Asked once for each schema, before any event. The place to look up field indices.
    virtual bool wants(uint32_t type, const keel_schema& schema) = 0;
    virtual void add(const keel_event& event) = 0;
    /// IDs are only unique in a process. `end_ns` is the last time that this one recorded.
    virtual void end_process(uint32_t /*process*/, uint64_t /*end_ns*/) {}
    /// For a section that cannot do without a pass of its own.
    virtual void read_again(trace::Reader& /*reader*/) {}
    virtual void finish(Results& results) = 0;
};

}  // namespace keel::analysis
