// What the model needs to know of each schema, worked out once for a trace.
#pragma once

#include <keel/ext/analysis.h>

#include <array>
#include <keel/cpp/values.hpp>

namespace keel::analysis {

/// The indices of a GPU operation's fields, or -1.
struct GpuFields {
    int gpu = -1;
    int source = -1;
    int destination = -1;
    int source_address = -1;
    int destination_address = -1;
    int bytes = -1;
    int split = -1;  ///< true if its times may be those of only a part of its bytes
    int queue = -1;
    int stream = -1;  ///< a call may have this and the next
    int event = -1;
    std::array<int, 2> memories{-1, -1};  ///< enums that say what a copy's two ends are

    explicit GpuFields(const keel_schema& schema);

    /// Whether a copy leaves its GPU.
    [[nodiscard]] bool is_transfer(const keel_event& copy) const {
        const uint64_t from = number_at(copy, source, KEEL_NONE);
        return from == KEEL_NONE || from != number_at(copy, destination, KEEL_NONE);
    }

    /// A number for the series of operations that this one is in order with.
    [[nodiscard]] uint32_t stream_of(const keel_event& operation) const {
        const uint64_t number = number_at(operation, stream, KEEL_NONE);
        return number != KEEL_NONE
                   ? static_cast<uint32_t>(number) & ~by_queue
                   : static_cast<uint32_t>(number_at(operation, queue, KEEL_NONE)) | by_queue;
    }
    [[nodiscard]] bool is_pageable(const keel_event& copy) const;

    static constexpr uint32_t by_queue = 1U << 31;
};

inline bool is_pause(uint32_t meaning) {
    return meaning == KEEL_MEANING_PAUSE || meaning == KEEL_MEANING_PAUSE_ENDED_BY_PROGRAM;
}

/// What a call into a GPU's runtime does, as far as its name tells. CUDA and HIP name theirs alike.
enum class CallRole : uint8_t {
    other,
    launches,
    copies,
    allocates,
    // The rest bear on the order of the GPU's work.
    frees,  ///< and first waits for all of the GPU's work
    records_event,
    makes_stream_wait,
    waits,
};
CallRole role_of_call(const char* name, uint32_t meaning);

inline bool runs_on_gpu(uint32_t meaning, uint32_t shape) {
    return meaning == KEEL_MEANING_KERNEL || meaning == KEEL_MEANING_COPY ||
           meaning == KEEL_MEANING_FILL ||
           (meaning == KEEL_MEANING_COMMUNICATION && shape == KEEL_SHAPE_ASYNC);
}

/// Whether some events of the schema may have this meaning.
bool may_mean(const keel_schema& schema, uint32_t meaning);
bool may_run_on_gpu(const keel_schema& schema);

class EventType {
public:
    explicit EventType(const keel_schema& schema);

    /// The meaning of an event of this name, if no field decides it.
    [[nodiscard]] uint32_t meaning_of_name(const char* name) const {
        return case_field_ < 0 ? meaning_of_case(name) : schema.meaning;
    }
    /// `by_name` is what meaning_of_name gave.
    [[nodiscard]] uint32_t meaning_of(const keel_event& event, uint32_t by_name) const {
        if (case_field_ < 0 || !keel_event_has(&event, case_field_)) return by_name;
        const uint64_t value = event.values[case_field_].u64;
        return value < by_value_.size() ? by_value_[value] : meaning_of_value(value);
    }

    const keel_schema& schema;
    GpuFields gpu;
    bool has_labels = false;  ///< else every event has the schema's name
    bool names_stay = true;   ///< at one address, unlike text inside a record
    bool is_pause;

private:
    [[nodiscard]] uint32_t meaning_of_case(const char* text) const;
    [[nodiscard]] uint32_t meaning_of_value(uint64_t value) const;

    int case_field_ = -1;
    std::array<uint8_t, 16> by_value_{};
};

}  // namespace keel::analysis
