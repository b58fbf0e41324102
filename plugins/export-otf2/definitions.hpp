// The archive's definitions. They are collected while the events are converted, and written last.
// A definition's OTF2 reference is its index here.
#pragma once

#include <otf2/otf2.h>

#include <base/text.hpp>
#include <map>
#include <optional>
#include <vector>

namespace keel::otf2 {

/// Gives equal definitions the same index.
template <class Definition>
class Table {
public:
    uint32_t add(const Definition& definition) {
        const auto [entry, is_new] = indices_.try_emplace(definition, size());
        if (is_new) rows_.push_back(&entry->first);
        return entry->second;
    }
    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(rows_.size()); }
    const Definition& operator[](uint32_t index) const { return *rows_[index]; }

private:
    std::map<Definition, uint32_t> indices_;
    std::vector<const Definition*> rows_;
};

/// OTF2 stores all text as definitions, which every reader holds in memory.
class Strings {
public:
    static constexpr OTF2_StringRef empty = 0;
    /// A definition must fit into one chunk of the file.
    static constexpr size_t max_length = OTF2_CHUNK_SIZE_MAX / 2;

    Strings() { add(""); }

    OTF2_StringRef add(std::string_view text) {
        if (const auto known = indices_.find(text); known != indices_.end()) return known->second;
        constexpr size_t entry_overhead_bytes = 100;
        bytes_ += text.size() + entry_overhead_bytes;
        const auto entry = indices_.emplace(text, size()).first;
        rows_.push_back(&entry->first);
        return entry->second;
    }
    /// For the text of events, of which a trace may have any amount. Empty once the table is full.
    std::optional<OTF2_StringRef> add_if_room(std::string_view text) {
        constexpr size_t max_bytes = 64 << 20;
        if ((bytes_ < max_bytes && text.size() < max_length) || indices_.contains(text))
            return add(text);
        return std::nullopt;
    }

    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(rows_.size()); }
    [[nodiscard]] std::string as_utf8(OTF2_StringRef index) const {
        return base::valid_utf8(*rows_[index]);
    }

private:
    base::TextMap<OTF2_StringRef> indices_;
    std::vector<const std::string*> rows_;
    size_t bytes_ = 0;
};

struct SystemNode {
    OTF2_StringRef name;
    OTF2_StringRef class_name;
    OTF2_SystemTreeDomain domain;
    OTF2_SystemTreeNodeRef parent;
    auto operator<=>(const SystemNode&) const = default;
};

/// A process, or one process's use of one GPU.
struct LocationGroup {
    OTF2_StringRef name;
    OTF2_LocationGroupType type;
    OTF2_SystemTreeNodeRef node;
    OTF2_LocationGroupRef creator = OTF2_UNDEFINED_LOCATION_GROUP;
};

/// One row of the timeline: a thread, a GPU stream, or the source of some metrics.
struct Location {
    OTF2_StringRef name;
    OTF2_LocationType type;
    OTF2_LocationGroupRef group;
};

struct Region {
    OTF2_StringRef name;
    OTF2_StringRef kind;
    OTF2_RegionRole role;
    OTF2_Paradigm paradigm;
    OTF2_StringRef file = OTF2_UNDEFINED_STRING;
    uint32_t line = 0;
    auto operator<=>(const Region&) const = default;
};

struct Attribute {
    OTF2_StringRef name;
    OTF2_StringRef unit;
    OTF2_Type type;
    auto operator<=>(const Attribute&) const = default;
};

struct MetricMember {
    OTF2_StringRef name;
    OTF2_StringRef kind;
    OTF2_StringRef unit;
    OTF2_Type type;
    auto operator<=>(const MetricMember&) const = default;
};

/// A metric class with one member. If it has a recorder, it is an instance of `of_class` instead,
/// which describes the recorder's whole location group. The two share one range of references.
struct Metric {
    OTF2_MetricMemberRef member;
    OTF2_RecorderKind recorder_kind;
    OTF2_MetricRef of_class = OTF2_UNDEFINED_METRIC;
    OTF2_LocationRef recorder = OTF2_UNDEFINED_LOCATION;
    auto operator<=>(const Metric&) const = default;
};

/// An MPI communicator, a team of threads, or the hosts and streams between which copies go.
struct Communicator {
    OTF2_StringRef name;
    OTF2_Paradigm paradigm;
    OTF2_GroupType type = OTF2_GROUP_TYPE_COMM_GROUP;
    OTF2_GroupFlag flags = OTF2_GROUP_FLAG_NONE;
    std::vector<uint64_t> members;  ///< indices into its paradigm's participants
};

/// The teams of one thread's parallel regions at one depth of nesting. It maps the number of a
/// region to its team, and has an entry only where the team changes.
using TeamHistory = std::map<uint64_t, OTF2_CommRef>;

struct Definitions {
    Strings strings;
    Table<SystemNode> nodes;
    std::vector<LocationGroup> groups;
    std::vector<Location> locations;
    Table<Region> regions;
    Table<Attribute> attributes;
    Table<MetricMember> metric_members;
    Table<Metric> metrics;
    /// The locations that take part in each paradigm. For MPI, the index is the rank.
    std::map<OTF2_Paradigm, Table<OTF2_LocationRef>> participants;
    std::vector<Communicator> communicators;
    Table<OTF2_CommRef> windows;
    std::vector<TeamHistory> team_histories;

    OTF2_CommRef add(Communicator communicator) {
        communicators.push_back(std::move(communicator));
        return static_cast<OTF2_CommRef>(communicators.size() - 1);
    }
};

}  // namespace keel::otf2
