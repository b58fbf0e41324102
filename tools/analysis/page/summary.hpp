// The page's first screen: the run's facts, its breakdown and its findings.
#pragma once

#include <analysis/html.hpp>

#include "page/document.hpp"

namespace keel::analysis::page {

/// Pairs of a heading and a text: the command, the hosts, the GPUs, and what was not recorded.
Json facts_of(const AnalysedTrace& trace);

Json summary_of(const AnalysedTrace& trace, Names& names, size_t most_sentences);

}  // namespace keel::analysis::page
