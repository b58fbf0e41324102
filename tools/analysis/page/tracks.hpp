// The rows of the timeline, in a bounded amount of memory.
//
// At first every item is kept. Once there are too many, only two kinds are: those in a window
// around each finding, and the long ones. A row of states also has a coarse overview of the whole
// run.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "page/colours.hpp"
#include "page/document.hpp"
#include "page/steps.hpp"

namespace keel::analysis::page {

using trace::Stretch;

struct Track {
    /// Items overlap only in `spans`.
    enum Kind : uint8_t { states, samples, finding, spans };
    struct Item {
        Stretch when;
        uint32_t label;
        uint32_t number;  ///< Spans come as they end, so of two equal ones the later is the outer.
    };

    Kind kind;
    std::string name;
    std::vector<Item> items = {};
    std::array<uint64_t, colour_count> total_ns = {};
    std::array<std::unique_ptr<Steps>, colour_count> coarse = {};
};

class Tracks {
public:
    static constexpr size_t most_items = 260'000;

    /// Detail is kept around these moments.
    Tracks(uint64_t duration_ns, const std::vector<uint64_t>& moments_ns);

    Track& add_track(Track::Kind kind, std::string name) {
        return tracks_.emplace_back(Track{kind, std::move(name)});
    }

    /// `describe` gives the item's name and its place in the source. Most items never need those.
    template <class Describe>
    void add(Track& track, Stretch when, uint32_t colour, Describe describe) {
        if (track.kind != Track::spans) {
            if (when.begin_ns == when.end_ns || colour == KEEL_STATE_NOT_RECORDED) return;
            add_to_overview(track, when, colour);
        }
        if (!is_long(when) && !is_in_detail(when)) return;
        auto [name, place] = describe();
        keep(track, when, {colour, std::string(name), std::string(place)});
    }

    /// Gives up detail until there are no more items than that.
    void shrink_to(size_t count);

    /// Writes the tracks of one page, and then what they have in common.
    class Writer {
    public:
        Writer(const Tracks& tracks, Names& names, size_t budget);
        Json json_of(Track& track);
        void finish(Json& timeline);

    private:
        const Tracks& tracks_;
        Names& names_;
        size_t steps_in_one_ = 1;
        std::map<uint32_t, size_t> label_numbers_;
        Json labels_ = Json::array();
    };

private:
    static constexpr size_t step_count = 2048;
    using Label = std::tuple<uint32_t, std::string, std::string>;  // colour, name and place
    struct Window {
        uint64_t middle_ns;
        uint64_t radius_ns;
        Stretch when;

        [[nodiscard]] bool touches(Stretch item) const {
            return item.begin_ns <= when.end_ns && item.end_ns >= when.begin_ns && radius_ns != 0;
        }
    };

    [[nodiscard]] bool is_long(Stretch when) const {
        return when.end_ns - when.begin_ns >= long_ns_;
    }
    [[nodiscard]] bool is_in_detail(Stretch when) const {
        return std::ranges::any_of(windows_,
                                   [&](const Window& each) { return each.touches(when); });
    }
    void add_to_overview(Track& track, Stretch when, uint32_t colour) const;
    void keep(Track& track, Stretch when, Label label);
    void give_up_some_detail(size_t wanted_count);

    uint64_t duration_ns_;
    uint64_t long_ns_;
    std::vector<Window> windows_;
    std::deque<Track> tracks_;
    size_t item_count_ = 0;
    uint32_t next_number_ = 0;
    std::map<Label, uint32_t> label_numbers_;
    std::vector<const Label*> labels_;
};

}  // namespace keel::analysis::page
