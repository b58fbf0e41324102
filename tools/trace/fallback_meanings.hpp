// The meanings of schemas that declare none, as those of released plugins and stored traces do not.
#pragma once

#include <format/meta.hpp>

namespace keel::trace {

format::MeaningMeta fallback_meaning(const format::SchemaMeta& schema);

/// The cases that any vendor's calls and kernels get, after their own.
std::vector<format::EnumeratorMeta> usual_cases(uint64_t meaning);

/// Whether descriptions of this kind name the agents that other plugins' events refer to.
bool describes_the_machine(std::string_view kind);

}  // namespace keel::trace
