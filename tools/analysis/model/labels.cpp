#include "model/labels.hpp"

#include <algorithm>
#include <utility>

namespace keel::analysis {

void Label::change_track(uint64_t track) {
    if (const uint64_t ns =
            durations.total() - std::exchange(total_before_track_ns_, durations.total()))
        by_track_ns_[track_] += ns;
    track_ = track;
}

uint64_t Label::busiest_ns() {
    change_track(track_);
    uint64_t most_ns = 0;
    for (const auto& [track, ns] : by_track_ns_) most_ns = std::max(most_ns, ns);
    return most_ns;
}

Label& Labels::add(uint32_t type_index, const EventType& type, const char* name) {
    // Names that carry a step number would take memory without end. A kernel's name does not.
    constexpr size_t most_kernels = 100'000;
    auto& known = by_type_[type_index];
    if (!known) known = std::make_unique<base::NameMap<Label*>>();
    const size_t most = type.schema.meaning == KEEL_MEANING_KERNEL ? most_kernels : most_names;
    if (known->size() >= most) name = other_names;
    Label*& label = (*known)[name];
    if (label != nullptr) return *label;
    label = all_.emplace_back(std::make_unique<Label>()).get();
    label->number = static_cast<uint32_t>(all_.size() - 1);
    label->type = type_index;
    label->meaning = type.meaning_of_name(name);
    label->role = role_of_call(name, label->meaning);
    label->schema = &type.schema;
    label->name = name;
    return *label;
}

}  // namespace keel::analysis
