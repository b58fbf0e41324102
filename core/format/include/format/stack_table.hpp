// A table of stacks, which is written a part at a time. Stacks share their outer frames, so it is a
// tree: a node is a place and the node that called it, and a stack's number is that of its
// innermost node. Texts, places and nodes are each numbered from 1, in the order of their entries.
//
// A part is a series of varints. The first three say how many texts, places and nodes came before.
#pragma once

#include <keel/stack.h>

#include <base/text.hpp>
#include <map>
#include <protozero/buffer_string.hpp>
#include <protozero/varint.hpp>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace keel::format {

inline void put_varints(std::string& out, std::initializer_list<uint64_t> numbers) {
    for (const uint64_t number : numbers) protozero::add_varint_to_buffer(&out, number);
}

/// Throws protozero::exception if there is none.
inline uint64_t take_varint(std::string_view& in) {
    const char* at = in.data();
    const uint64_t number = protozero::decode_varint(&at, in.data() + in.size());
    in.remove_prefix(static_cast<size_t>(at - in.data()));
    return number;
}

inline constexpr uint32_t most_stack_nodes = 1 << 22;

struct StackEntry {
    enum Tag : uint64_t {
        text = 0,   ///< its length and its bytes
        place = 1,  ///< the members of Place
        node = 2,   ///< its caller's number, or 0, and its place's
    };
};

/// A keel_frame, with numbers for its texts. Text 0 is empty.
struct Place {
    uint64_t kind = KEEL_FRAME_UNKNOWN;
    uint64_t file = 0;
    uint64_t name = 0;      ///< a library's build ID, or a function's name
    uint64_t position = 0;  ///< an offset or a line

    auto operator<=>(const Place&) const = default;
};

class StackTableWriter {
public:
    /// `frames` start with the innermost. Returns 0 if there are none, or if the table is full.
    uint32_t add(std::span<const keel_frame> frames) {
        uint32_t node = 0;
        for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
            const uint64_t place = place_of(*frame);
            const uint64_t key = place << 32 | node;
            auto known = nodes_.find(key);
            if (known == nodes_.end()) {
                if (nodes_.size() == most_stack_nodes) return 0;
                start_entry({StackEntry::node, node, place});
                known = nodes_.emplace(key, nodes_.size() + 1).first;
            }
            node = known->second;
        }
        return node;
    }

    /// What was added since the last call; empty if nothing was.
    std::string take_part() { return std::exchange(part_, {}); }
    [[nodiscard]] size_t part_bytes() const { return part_.size(); }

private:
    void start_entry(std::initializer_list<uint64_t> numbers) {
        if (part_.empty()) put_varints(part_, {texts_.size(), places_.size(), nodes_.size()});
        put_varints(part_, numbers);
    }

    uint64_t text_of(std::string_view text) {
        if (text.empty()) return 0;
        if (const auto known = texts_.find(text); known != texts_.end()) return known->second;
        start_entry({StackEntry::text, text.size()});
        part_ += text;
        return texts_.emplace(text, texts_.size() + 1).first->second;
    }

    uint64_t place_of(const keel_frame& frame) {
        const auto or_empty = [](const char* text) { return text != nullptr ? text : ""; };
        const bool is_source = frame.kind == KEEL_FRAME_SOURCE;
        const Place place{
            frame.kind, text_of(or_empty(frame.file)),
            text_of(is_source ? or_empty(frame.function)
                              : std::string_view(static_cast<const char*>(frame.build_id),
                                                 frame.build_id_bytes)),
            is_source ? frame.line : frame.offset};
        if (const auto known = places_.find(place); known != places_.end()) return known->second;
        start_entry({StackEntry::place, place.kind, place.file, place.name, place.position});
        return places_.emplace(place, places_.size() + 1).first->second;
    }

    base::TextMap<uint64_t> texts_;
    std::map<Place, uint64_t> places_;
    std::unordered_map<uint64_t, uint32_t> nodes_;  // by place and caller
    std::string part_;
};

class StackTable {
public:
    struct Node {
        uint32_t caller = 0;  ///< always a lower number
        uint32_t place = 0;
    };

    /// False if the part is malformed, or follows one that was lost. Later stacks are then unknown.
    bool add_part(std::string_view part) {
        try {
            if (take_varint(part) + 1 != texts.size() || take_varint(part) + 1 != places.size() ||
                take_varint(part) + 1 != nodes.size())
                return false;
            while (!part.empty())
                if (!add_entry(part)) return false;
            return true;
        } catch (const protozero::exception&) {
            return false;
        }
    }

    // Each has a blank item 0, and every number in them is in range.
    std::vector<std::string> texts{1};
    std::vector<Place> places{1};
    std::vector<Node> nodes{1};

private:
    bool add_entry(std::string_view& part) {
        const uint64_t tag = take_varint(part);
        const uint64_t first = take_varint(part);
        if (tag == StackEntry::text && first <= part.size()) {
            texts.emplace_back(part.substr(0, first));
            part.remove_prefix(first);
        } else if (tag == StackEntry::place) {
            const Place place{first, take_varint(part), take_varint(part), take_varint(part)};
            if (place.file >= texts.size() || place.name >= texts.size()) return false;
            places.push_back(place);
        } else {
            const uint64_t place = take_varint(part);
            if (tag != StackEntry::node || first >= nodes.size() || place >= places.size())
                return false;
            nodes.push_back({static_cast<uint32_t>(first), static_cast<uint32_t>(place)});
        }
        return true;
    }
};

}  // namespace keel::format
