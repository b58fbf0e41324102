// The names that spans give to the work inside them: see KEEL_FIELD_NAMES_WORK.
//
// A kernel or a worker's share of a region may be stored long before or after the span that names
// it. So the first event that could take a name starts a pass of its own over the process, which
// notes the IDs that each such span encloses. A process with no such schema is never read for this.
#pragma once

#include <unordered_map>

#include "process_files.hpp"

namespace keel::trace {

class WorkNames {
public:
    WorkNames(const ProcessFiles& files, const Schemas& schemas);

    /// Whether the process has a schema that names work.
    [[nodiscard]] bool exist() const { return exist_; }
    /// Renames an event that has been unpacked, if it has a name to take. `values` are its own,
    /// unless they are all numbers.
    void apply(const Schema& type, keel_event& event, keel_value* values);
    /// Frees what a large job could not keep for all its processes. The names stay valid.
    void shrink();

private:
    /// IDs of one block that have one name.
    struct Run {
        uint64_t first : 20;
        uint64_t last : 20;
        uint64_t name : 23;
        uint64_t starts_with_region : 1;
    };
    struct Launch {
        keel_id kernel;
        keel_id parent;
        const Schema* type;
    };
    class NamingPass;

    [[nodiscard]] const Run* run_with(keel_id id) const;
    [[nodiscard]] const Run* run_of(const Schema& type, const keel_event& event) const;
    bool is_a_case(const Schema& type, const char* text, bool stays);
    bool keeps_meaning(const Schema& type, const keel_event& event, const char* name);
    void rename_kernel_of(const keel_event& counter, keel_value& kernel);

    const ProcessFiles& files_;
    const Schemas& schemas_;
    bool exist_ = false;
    bool has_counters_ = false;
    bool is_surveyed_ = false;
    std::unordered_map<uint64_t, std::vector<Run>> runs_;  // by block, in the order of IDs
    std::vector<Launch> launches_;                         // of each kernel, if there are counters
    base::TextMap<uint32_t> numbers_;
    std::vector<const char*> names_{nullptr};  // by number; they point into `numbers_`
    std::map<std::pair<uint32_t, const char*>, bool> cases_;
};

}  // namespace keel::trace
