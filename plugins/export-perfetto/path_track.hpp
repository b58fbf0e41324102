// The critical path, as one track of slices. It has a sequence of its own, with whole timestamps.
#pragma once

#include <keel/ext/exporter.h>

#include <string>

#include "sequence.hpp"

namespace keel::perfetto {

class PathTrack {
public:
    explicit PathTrack(CompressedFile& file) : file_(file) {
        write_packet_of(id, file_, [](Message& packet) {
            packet.add_varint(trace_packet::sequence_flags, trace_packet::state_cleared);
            Message track(packet, trace_packet::track_descriptor);
            track.add_varint(track_descriptor::uuid, uuid);
            track.add_text(track_descriptor::name, "Critical path");
        });
    }

    /// Steps come from the last to the first. Perfetto keeps the file's order among equal times, so
    /// each step's begin is written after the end of the one that comes before it.
    void write(const keel_path_step& step) {
        write_event(track_event::slice_end, step.end_ns, [](Message& /*event*/) {});
        finish();
        const char* place = *step.location != '\0' ? step.location : step.name;
        held_ = {step.begin_ns, step.state + std::string(*place != '\0' ? ": " : "") + place,
                 step.name, step.on};
    }

    void finish() {
        if (held_.title.empty()) return;
        write_event(track_event::slice_begin, held_.begin_ns, [this](Message& event) {
            event.add_text(track_event::categories, "critical_path");
            event.add_text(track_event::name, held_.title);
            for (const auto& [key, text] :
                 {std::pair("in", &held_.name), std::pair("on", &held_.on)}) {
                Message argument(event, track_event::debug_annotations);
                argument.add_text(debug_annotation::name, key);
                argument.add_text(debug_annotation::string_value, *text);
            }
        });
        held_.title.clear();
    }

private:
    static constexpr uint32_t id = 3;
    static constexpr uint64_t uuid = uint64_t{1} << 40;  // above those of the timeline's rows

    struct Begin {
        uint64_t begin_ns;
        std::string title;
        std::string name;
        std::string on;
    };

    template <class Fill>
    void write_event(track_event::Type type, uint64_t ns, Fill fill) {
        write_packet_of(id, file_, [&](Message& packet) {
            packet.add_varint(trace_packet::timestamp, ns);
            Message event(packet, trace_packet::track_event);
            event.add_varint(track_event::type, type);
            event.add_varint(track_event::track_uuid, uuid);
            fill(event);
        });
    }

    CompressedFile& file_;
    Begin held_{};  // with no title while no step is held
};

}  // namespace keel::perfetto
