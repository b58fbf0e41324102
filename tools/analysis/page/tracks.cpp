#include "page/tracks.hpp"

namespace keel::analysis::page {

Tracks::Tracks(uint64_t duration_ns, const std::vector<uint64_t>& moments_ns)
    : duration_ns_(duration_ns), long_ns_(duration_ns / (8 * step_count) + 1) {
    for (const uint64_t ns : moments_ns)
        windows_.push_back({ns, std::max<uint64_t>(duration_ns, 1), {0, duration_ns}});
}

void Tracks::add_to_overview(Track& track, Stretch when, uint32_t colour) const {
    track.total_ns[colour] += when.end_ns - when.begin_ns;
    if (!track.coarse[colour])
        track.coarse[colour] = std::make_unique<Steps>(duration_ns_, step_count);
    track.coarse[colour]->add(when);
}

void Tracks::keep(Track& track, Stretch when, Label label) {
    const auto [entry, is_new] = label_numbers_.try_emplace(std::move(label), labels_.size());
    if (is_new) labels_.push_back(&entry->first);
    if (track.kind == Track::samples && !track.items.empty() &&
        track.items.back().label == entry->second &&
        track.items.back().when.end_ns == when.begin_ns) {
        track.items.back().when.end_ns = when.end_ns;
        return;
    }
    track.items.push_back({when, entry->second, next_number_++});
    if (++item_count_ > 2 * most_items) shrink_to(most_items);
}

void Tracks::shrink_to(size_t count) {
    while (item_count_ > count) {
        give_up_some_detail(count);
        item_count_ = 0;
        for (Track& track : tracks_) {
            std::erase_if(track.items, [this](const Track::Item& item) {
                return !is_long(item.when) && !is_in_detail(item.when);
            });
            item_count_ += track.items.size();
        }
    }
}

/// The long items may have a third of the room. Otherwise the fullest window gives way.
void Tracks::give_up_some_detail(size_t wanted_count) {
    size_t long_count = 0;
    std::vector<size_t> counts(windows_.size());
    for (const Track& track : tracks_)
        for (const Track::Item& item : track.items) {
            if (is_long(item.when)) {
                ++long_count;
                continue;
            }
            for (size_t i = 0; i < windows_.size(); ++i)
                counts[i] += windows_[i].touches(item.when);
        }
    if (long_count > wanted_count / 3) {
        long_ns_ = long_ns_ <= UINT64_MAX / 2 ? 2 * long_ns_ : UINT64_MAX;
        return;
    }
    Window& window =
        windows_[static_cast<size_t>(std::ranges::max_element(counts) - counts.begin())];
    window.radius_ns /= 2;
    window.when = {window.middle_ns - std::min(window.middle_ns, window.radius_ns),
                   window.middle_ns + std::min(duration_ns_ - window.middle_ns, window.radius_ns)};
}

Tracks::Writer::Writer(const Tracks& tracks, Names& names, size_t budget)
    : tracks_(tracks), names_(names) {
    constexpr size_t letters_for_an_item = 4;
    size_t letters = 0;
    for (const Track& track : tracks.tracks_)
        for (const auto& steps : track.coarse) letters += steps ? step_count : 0;
    while (steps_in_one_ < step_count && letters / steps_in_one_ > letters_for_an_item * budget)
        steps_in_one_ *= 2;
}

Json Tracks::Writer::json_of(Track& track) {
    constexpr const char* kinds[] = {"states", "samples", "finding", "spans"};
    std::ranges::sort(track.items, [](const Track::Item& a, const Track::Item& b) {
        return std::tuple(a.when.begin_ns, b.when.end_ns, b.number) <
               std::tuple(b.when.begin_ns, a.when.end_ns, a.number);
    });
    Json items = Json::array();
    for (uint64_t last_ns = 0; const Track::Item& item : track.items) {
        const auto [entry, is_new] = label_numbers_.try_emplace(item.label, labels_.size());
        if (is_new) {
            const auto& [colour, name, place] = *tracks_.labels_[item.label];
            labels_.push_back({colour, names_.number_of(name), names_.number_of(place)});
        }
        // In a row of states, most items begin where the last one ended.
        items.push_back(static_cast<int64_t>(item.when.begin_ns - last_ns));
        items.push_back(item.when.end_ns - item.when.begin_ns);
        items.push_back(entry->second);
        last_ns = item.when.end_ns;
    }

    const uint64_t step_ns = Steps::length_of_step(tracks_.duration_ns_, step_count);
    Json colours = Json::array();
    for (uint32_t colour = 0; colour < colour_count; ++colour) {
        if (!track.coarse[colour]) continue;
        std::string letters;
        for (size_t first = 0; first < step_count; first += steps_in_one_) {
            uint64_t ns = 0;
            for (size_t i = 0; i < steps_in_one_; ++i) ns += (*track.coarse[colour])[first + i];
            const uint64_t left_ns =
                tracks_.duration_ns_ - std::min(tracks_.duration_ns_, first * step_ns);
            letters += letter_of(ns, std::min(steps_in_one_ * step_ns, left_ns));
        }
        colours.push_back({{"colour", colour},
                           {"total", {format_ns(track.total_ns[colour]), track.total_ns[colour]}},
                           {"steps", letters}});
    }
    return {{"kind", kinds[track.kind]},
            {"name", names_.number_of(track.name)},
            {"items", std::move(items)},
            {"colours", std::move(colours)}};
}

void Tracks::Writer::finish(Json& timeline) {
    std::vector<Stretch> windows;
    for (const Window& window : tracks_.windows_) windows.push_back(window.when);
    timeline["detail"] = Json::array();
    for (const Stretch& when : union_of(windows))
        timeline["detail"].push_back({when.begin_ns, when.end_ns});
    timeline["step_ns"] = steps_in_one_ * Steps::length_of_step(tracks_.duration_ns_, step_count);
    timeline["long_ns"] = tracks_.long_ns_;
    timeline["labels"] = std::move(labels_);
}

}  // namespace keel::analysis::page
