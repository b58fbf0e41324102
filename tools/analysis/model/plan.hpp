// How a trace is analysed: which events the model and each analyser need.
#pragma once

#include <analysis/analysers.hpp>
#include <trace/reader.hpp>

#include "model/event_types.hpp"

namespace keel::analysis {

class TrailStore;

/// What is the same for every process of a trace.
struct Plan {
    struct Subscription {
        uint32_t analyser;
        uint32_t wants;  ///< keel_wants
    };
    struct Type : EventType {
        using EventType::EventType;

        bool is_chosen = true;  ///< by --kind. The states come from all events, whatever that says.
        bool needs_label_at_begin = false;
        bool is_plain = false;  ///< a thread's span that is counted, and that no analyser follows
        std::vector<Subscription> at_begin;
        std::vector<Subscription> at_end;
        std::vector<Subscription> if_open;
        trace::Announcements::Detail announcement = trace::Announcements::none;
    };

    Plan(trace::Reader& trace_reader, const Analysers& all_analysers);

    trace::Reader& reader;
    const Analysers& analysers;
    std::vector<Type> types;
    std::vector<trace::Types> read_again;  ///< by analyser
    /// For what a process keeps of its events, beyond which it uses a file.
    size_t memory_bytes = 96 << 20;
    bool reads_ahead = true;
    std::shared_ptr<TrailStore> trail_store;  ///< null if no path is wanted
};

}  // namespace keel::analysis
