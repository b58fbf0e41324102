// Arrows between events, for the formats that draw them.
//
// A viewer wants each arrow's ID on both of its ends, but in a trace only the target knows of the
// source. So a first pass counts the arrows that leave each event. In the second, in the order of
// time, a source with N arrows opens the numbers 0 to N-1 and each target takes one. IDs come in
// runs, so pages of one-byte counts hold this in about a byte an event.
#pragma once

#include <array>
#include <exporting/values.hpp>
#include <keel/cpp/plugin.hpp>
#include <vector>

namespace keel::exporting {

/// Whether a timeline shows the schema's events as slices.
inline bool is_slice(const keel_schema& schema) {
    return is_span(schema) || schema.shape == KEEL_SHAPE_INSTANT;
}

/// The ID of a source's arrow `number`: below 2^53, and for the first process's first arrows the
/// source's own ID. IDs only have to differ between arrows that overlap in time.
inline uint64_t arrow_id(uint32_t process, keel_id source, uint64_t number) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return source ^ (((number << 32 | process) * golden_ratio) >> 11);
}

class Arrows {
public:
    explicit Arrows(const keel_trace& trace)
        : links_(trace.schema_count), processes_(trace.process_count) {
        for (uint32_t type = 0; type < trace.schema_count; ++type) {
            const keel_schema* schema = trace.schema(&trace, type);
            for (uint32_t i = 0; i < schema->field_count; ++i)
                if (keel_schema_field(schema, i)->role == KEEL_ROLE_LINK) links_[type].push_back(i);
        }
    }

    /// The first pass: every event, in any order.
    void count(const keel_event& event) {
        if (may_have_sources(event) && is_slice(*event.schema)) count_sources(event);
    }

    /// Whether the first pass found any arrow.
    [[nodiscard]] bool any() const { return page_count_ != 0; }

    void warn_of_omissions(Host host) const {
        if (left_out_ != 0)
            host.log(KEEL_LOG_WARNING, "too many arrows to draw: " + std::to_string(left_out_) +
                                           " are left out; export a part of the trace to see all");
    }

    /// The second pass: calls `visit(arrow ID)` for each arrow that ends at this slice. One whose
    /// source is not in the trace, or begins later, is not drawn.
    template <class Visit>
    void arriving(const keel_event& event, Visit visit) {
        for_each_source(event, [&](keel_id source) {
            Sources& sources = processes_[event.process];
            uint8_t* cell = find(sources, source);
            const uint64_t count = cell != nullptr ? pending(sources, source, *cell) : 0;
            if (count == 0) return;
            if (count > many)
                --sources.beyond_many[source];
            else
                --*cell;
            if ((*cell & begun) != 0) visit(arrow_id(event.process, source, count - 1));
        });
    }

    /// Likewise, after `arriving`, for each arrow that starts at this slice.
    template <class Visit>
    void leaving(const keel_event& event, Visit visit) {
        Sources& sources = processes_[event.process];
        uint8_t* cell = find(sources, event.id);
        if (cell == nullptr) return;
        *cell |= begun;
        for (uint64_t number = pending(sources, event.id, *cell); number-- > 0;)
            visit(arrow_id(event.process, event.id, number));
    }

private:
    static constexpr size_t page_size = 256;
    static constexpr size_t most_pages = (64 << 20) / page_size;
    // A cell is the count of arrows that no target has taken yet, up to `many`, and this flag.
    static constexpr uint8_t many = 0x7f;
    static constexpr uint8_t begun = 0x80;

    using Page = std::array<uint8_t, page_size>;
    struct Sources {
        std::unordered_map<uint64_t, Page> pages;
        std::unordered_map<keel_id, uint64_t> beyond_many;
    };

    struct Lookup {
        const Sources* sources = nullptr;
        uint64_t number = 0;
        Page* page = nullptr;
    };

    [[nodiscard]] bool may_have_sources(const keel_event& event) const {
        return (event.flags & KEEL_EVENT_CAUSED) != 0 || !links_[event.type].empty();
    }

    [[gnu::noinline]] void count_sources(const keel_event& event) {
        for_each_source(event, [&](keel_id source) {
            Sources& sources = processes_[event.process];
            uint8_t* cell = find(sources, source);
            if (cell == nullptr && page_count_ == most_pages) return void(++left_out_);
            if (cell == nullptr) {
                ++page_count_;
                sources.pages[source / page_size] = {};
                recent_[source / page_size % recent_.size()] = {};
                cell = find(sources, source);
            }
            if (*cell < many)
                ++*cell;
            else
                ++sources.beyond_many[source];
        });
    }

    uint8_t* find(Sources& sources, keel_id id) {
        const uint64_t number = id / page_size;
        Lookup& recent = recent_[number % recent_.size()];
        if (recent.sources != &sources || recent.number != number) {
            const auto page = sources.pages.find(number);
            recent = {&sources, number, page != sources.pages.end() ? &page->second : nullptr};
        }
        return recent.page != nullptr ? &(*recent.page)[id % page_size] : nullptr;
    }

    static uint64_t pending(Sources& sources, keel_id id, uint8_t cell) {
        return (cell & many) == many ? many + sources.beyond_many[id] : cell & many;
    }

    template <class Visit>
    void for_each_source(const keel_event& event, Visit visit) const {
        const keel_id cause = (event.flags & KEEL_EVENT_CAUSED) != 0 ? event.parent : 0;
        if (cause != 0) visit(cause);
        const auto link = [&](keel_value value) {
            if (value.u64 != 0 && value.u64 != cause) visit(value.u64);
        };
        for (const uint32_t index : links_[event.type]) for_each_item(event, index, link);
    }

    std::vector<std::vector<uint32_t>> links_;  // for each schema, its KEEL_ROLE_LINK fields
    std::vector<Sources> processes_;
    std::array<Lookup, 64> recent_;
    size_t page_count_ = 0;
    uint64_t left_out_ = 0;
};

}  // namespace keel::exporting
