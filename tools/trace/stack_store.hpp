// Stacks as readers see them. Equal stacks, from whichever process, are one object.
#pragma once

#include <deque>
#include <format/stack_table.hpp>
#include <trace/own_code.hpp>

#include "libraries.hpp"

namespace keel::trace {

/// Any thread may call any function. What they return lives as long as this object.
class StackStore {
public:
    explicit StackStore(Libraries& libraries) : libraries_(libraries) {}

    /// One table's stacks, each worked out when it is first asked for. It is for one thread.
    class Resolver {
    public:
        Resolver(StackStore& store, const format::StackTable& table)
            : store_(store), table_(table) {}

        /// A stack with no frames for 0, and for a number that the table lacks.
        const keel_stack& operator[](uint64_t number);
        void resolve_every_place();

    private:
        const std::vector<const keel_location*>& frames_at(uint32_t place);

        StackStore& store_;
        const format::StackTable& table_;
        std::vector<const keel_stack*> stacks_;
        std::vector<const std::vector<const keel_location*>*> places_;
    };

    /// A worker's stack, continued into that of the thread which began its parallel region.
    const keel_stack& continued(const keel_stack& worker, const keel_stack& starter);

private:
    using Frames = std::vector<const keel_location*>;
    struct Frame {
        keel_location view{};  ///< points into the members below
        Symbol symbol;
        std::string module;
        std::string text;
    };
    /// A Place with its texts.
    using PlaceKey = std::tuple<uint64_t, std::string, std::string, uint64_t>;

    const Frames& frames_of(const PlaceKey& place);
    const keel_location* add_frame(Symbol symbol, const std::string& module, uint64_t offset,
                                   bool is_inlined);
    const keel_stack& stack_of(Frames frames, bool is_whole);

    Libraries& libraries_;
    std::mutex mutex_;  // guards the rest
    std::deque<Frame> frames_;
    std::map<PlaceKey, Frames> places_;
    std::map<std::pair<Frames, bool>, keel_stack> stacks_;
    std::map<std::pair<std::string, std::string>, bool> is_own_;  // by source file and library
};

}  // namespace keel::trace
