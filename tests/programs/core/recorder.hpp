// A program that records through the SDK, in the way that its first argument names.
#pragma once

#include <keel/ext/contexts.h>

#include <functional>
#include <keel/keel.hpp>
#include <map>
#include <string>
#include <thread>
#include <vector>

inline constexpr keel_field step_fields[] = {keel::u64("number"), keel::u64("twice").at_end()};
inline constexpr keel_field mark_fields[] = {keel::u64("number")};
inline constexpr auto step = keel::span("step", step_fields);
inline constexpr auto outer = keel::span("outer");
inline constexpr auto mark = keel::instant("mark", mark_fields);
using Step = keel::Event<step>;
using Outer = keel::Event<outer>;
using Mark = keel::Event<mark>;

inline keel::Host host;  ///< null without Keel
inline std::vector<std::string> arguments;
inline uint64_t number_at(size_t index) { return std::stoull(arguments.at(index)); }

inline void steps(uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) Step::end(Step::begin(i), 2 * i);
}

inline void on_threads(uint64_t count, const std::function<void(uint64_t)>& body) {
    std::vector<std::jthread> threads;
    for (uint64_t i = 0; i < count; ++i) threads.emplace_back(body, i);
}

using Scenarios = std::map<std::string, void (*)()>;
Scenarios fault_scenarios();
