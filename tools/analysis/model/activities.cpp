#include "model/activities.hpp"

namespace keel::analysis {

uint32_t RangeTree::inside(uint32_t outer, uint32_t label) {
    if (const uint32_t last = nodes_[outer].last_inner; nodes_[last].label == label) return last;
    const uint64_t key = uint64_t{outer} << 32 | label;
    auto known = numbers_.find(key);
    if (known == numbers_.end()) {
        if (is_full()) return outer;
        known = numbers_.emplace(key, nodes_.size()).first;
        nodes_.push_back({outer, label});
    }
    return nodes_[outer].last_inner = known->second;
}

void Activities::note_parent(keel_id id, keel_id parent) {
    constexpr size_t remembered = 1 << 16;
    if (parents_.empty()) parents_.resize(remembered);
    parents_[id % remembered] = {id, parent};
}

keel_id Activities::span_behind(keel_id id) const {
    constexpr int longest_chain = 16;  // so that a damaged trace's cycles end
    for (int step = 0; step < longest_chain && id != 0 && !parents_.empty(); ++step) {
        const auto [known, parent] = parents_[id % parents_.size()];
        if (known != id) break;
        id = parent;
    }
    return id;
}

ActivityLog* Activities::owner_of(keel_id id) {
    if (const uint64_t block = trace::id_block_of(id); block != last_owner_.first) {
        const auto owner = owners_.find(block);
        last_owner_ = {block, owner != owners_.end() ? owner->second : nullptr};
    }
    return last_owner_.second;
}

ActivityLog& Activities::ranges_thread(ActivityLog& own) {
    if (own.has_ranges) return own;
    if (!lender_) {
        std::vector<ActivityLog*> candidates;
        for (auto& [tid, log] : logs_)
            if (log.has_ranges) candidates.push_back(&log);
        ActivityLog& main = of_thread(main_tid_);
        lender_ = main.has_ranges ? &main : candidates.size() == 1 ? candidates[0] : nullptr;
    }
    return *lender_ != nullptr ? **lender_ : own;
}

LaunchRanges Activities::ranges_of(keel_id launcher) {
    LaunchRanges found;
    keel_id id = span_behind(launcher);
    for (size_t step = 0; id != 0 && step < found.nodes.size(); ++step) {
        ActivityLog* log = owner_of(id);
        if (log == nullptr) {
            found.is_unknown = found.count == 0;
            break;
        }
        const Activity activity = log->at_id(id);
        uint32_t node = activity.range;
        if (step == 0) {
            found.stack = activity.stack;
            found.launched_ns = activity.begin_ns;
            found.call = activity.call;
        }
        if (activity.cause == 0 && !log->has_ranges && found.count == 0) {
            node = ranges_thread(*log).at_time(activity.begin_ns).range;
            found.is_borrowed = node != 0;
        }
        if (node != 0) found.nodes[found.count++] = node;
        id = span_behind(activity.cause);
        if (id != 0 && owner_of(id) == log) break;  // its ranges are those already found
    }
    return found;
}

}  // namespace keel::analysis
