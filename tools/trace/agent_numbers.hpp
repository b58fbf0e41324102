// Plugins know nothing of each other, so two may describe different devices under one number. The
// reader then gives one of them another number, in all of that plugin's events.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "decoder.hpp"

namespace keel::trace {

/// For one process. A plugin is known by the prefix of its kinds.
class AgentNumbers {
public:
    /// Call it for each description of an agent, and then call `settle`.
    void note_description(std::string_view kind, uint64_t agent);
    void settle();

    [[nodiscard]] bool any_changed() const { return !changed_.empty(); }
    /// `visit`, behind a step that puts in the new numbers. It refers to this and to `visit`.
    [[nodiscard]] StoredVisitor before(const StoredVisitor& visit) const;

private:
    using Numbers = std::map<uint64_t, uint64_t>;

    std::map<uint64_t, std::vector<std::string_view>> describers_;
    std::map<std::string_view, Numbers> changed_;  // by plugin
};

}  // namespace keel::trace
