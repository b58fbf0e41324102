// A number for each name that a process's events have, and the totals of those events. An event's
// name is looked up once, and the rest of the analysis goes by its number.
#pragma once

#include <analysis/durations.hpp>
#include <analysis/table.hpp>
#include <base/name_map.hpp>
#include <map>
#include <memory>

#include "model/event_types.hpp"

namespace keel::analysis {

struct Label {
    /// Adds a span that has ended. `track` is its thread or its GPU.
    void add_span(const keel_event& event, uint64_t track) {
        if (track != track_) [[unlikely]]
            change_track(track);
        durations.add(event.end_ns - event.begin_ns);
        self_ns += event.self_ns;
    }
    /// The total of the thread or GPU that has the most.
    uint64_t busiest_ns();

    uint32_t number = 0;
    uint32_t type = 0;
    uint32_t meaning = 0;  ///< as far as the name decides it
    CallRole role = CallRole::other;
    const keel_schema* schema = nullptr;
    std::string name;
    // Of the events inside the window.
    uint64_t count = 0;
    uint64_t open = 0;
    uint64_t self_ns = 0;
    Durations durations;

private:
    void change_track(uint64_t track);

    uint64_t track_ = 0;
    uint64_t total_before_track_ns_ = 0;
    std::map<uint64_t, uint64_t> by_track_ns_;
};

class Labels {
public:
    /// Number 0 stands for no label.
    explicit Labels(size_t type_count) : by_type_(type_count) {
        all_.push_back(std::make_unique<Label>());
    }

    Label& of(uint32_t type_index, const EventType& type, const char* name) {
        if (!type.names_stay) return by_text(type_index, type, name);
        const uintptr_t key = reinterpret_cast<uintptr_t>(name) + (uint64_t{type_index} << 48);
        auto& [latest, earlier] = recent_[key * 0x9e3779b97f4a7c15 >> 55];
        if (latest.key == key) [[likely]]
            return *latest.label;
        if (earlier.key != key) earlier = {key, &by_text(type_index, type, name)};
        std::swap(latest, earlier);
        return *latest.label;
    }

    Label& operator[](size_t number) const { return *all_[number]; }
    [[nodiscard]] size_t size() const { return all_.size(); }

private:
    struct Recent {
        uintptr_t key;  ///< the name's address, with the type in the bits that it leaves free
        Label* label;
    };

    Label& by_text(uint32_t type_index, const EventType& type, const char* name) {
        if (const auto& known = by_type_[type_index])
            if (Label** label = known->find(name)) return **label;
        return add(type_index, type, name);
    }
    Label& add(uint32_t type_index, const EventType& type, const char* name);

    std::vector<std::unique_ptr<Label>> all_;
    std::vector<std::unique_ptr<base::NameMap<Label*>>> by_type_;
    std::array<std::pair<Recent, Recent>, 512> recent_{};
};

}  // namespace keel::analysis
