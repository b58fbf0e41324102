// Following each kernel, copy and region up its chain of parents, to the ranges that launched it.
#pragma once

#include <keel/record.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

namespace keel::analysis::chains {

struct Work {
    uint64_t kernels = 0;
    uint64_t kernel_ns = 0;
    uint64_t copies = 0;
    uint64_t copy_ns = 0;
    uint64_t regions = 0;
    uint64_t region_ns = 0;
    uint64_t nested_ns = 0;  ///< in the outermost ranges inside, on the same thread
    uint64_t strays = 0;     ///< kernels that have met no range so far

    [[nodiscard]] uint64_t launches() const { return kernels + copies + regions; }
    void operator+=(const Work& other) {
        kernels += other.kernels;
        kernel_ns += other.kernel_ns;
        copies += other.copies;
        copy_ns += other.copy_ns;
        regions += other.regions;
        region_ns += other.region_ns;
        nested_ns += other.nested_ns;
        strays += other.strays;
    }
};

struct Totals {
    uint64_t count = 0;
    uint64_t open = 0;
    uint64_t total_ns = 0;
    uint64_t self_ns = 0;
    bool can_enclose = false;  ///< a range that is only started and stopped is nobody's parent
    Work work;
};

/// The parents of the latest few million events. IDs come in dense runs, so they are kept in pages.
class Ancestry {
public:
    struct Entry {
        keel_id parent = 0;  ///< KEEL_PARENT_NONE for none, since 0 is an event not seen
        Totals* range = nullptr;
    };

    void add(keel_id id, keel_id parent, Totals* range) {
        Page* page = find_page(id);
        if (page == nullptr) {
            if (pages_.size() == most_pages) forget_oldest();
            page = &pages_[id / page_size];
        }
        page->last_use = ++uses_;
        page->entries[id % page_size] = {parent != 0 ? parent : KEEL_PARENT_NONE, range};
    }

    const Entry* find(keel_id id) {
        const Page* page = find_page(id);
        const Entry* entry = page != nullptr ? &page->entries[id % page_size] : nullptr;
        return entry != nullptr && entry->parent != 0 ? entry : nullptr;
    }

private:
    static constexpr size_t page_size = 256;
    static constexpr size_t most_pages = 16384;  // 64 MiB

    struct Page {
        uint64_t last_use = 0;
        std::array<Entry, page_size> entries{};
    };

    Page* find_page(keel_id id) {
        if (last_page_ == nullptr || last_number_ != id / page_size) {
            last_number_ = id / page_size;
            const auto found = pages_.find(last_number_);
            last_page_ = found != pages_.end() ? &found->second : nullptr;
        }
        return last_page_;
    }

    void forget_oldest() {
        std::vector<uint64_t> uses;
        uses.reserve(pages_.size());
        for (const auto& [number, page] : pages_) uses.push_back(page.last_use);
        const auto limit = uses.begin() + most_pages / 4;
        std::nth_element(uses.begin(), limit, uses.end());
        std::erase_if(pages_, [&](const auto& page) { return page.second.last_use <= *limit; });
    }

    std::unordered_map<uint64_t, Page> pages_;
    Page* last_page_ = nullptr;
    uint64_t last_number_ = 0;
    uint64_t uses_ = 0;
};

/// An event's place in its chain.
struct Link {
    keel_id id;
    keel_id parent;
    bool caused;  ///< by the parent, rather than enclosed
};

/// Hands work up the chains of one process. Events come as they end: a kernel may come long after
/// its range, which Ancestry then knows, or before it, and then waits at the first span still open.
class Chains {
public:
    /// The work that has reached this event so far.
    Work take_waiting(keel_id id) {
        if (waiting_.empty()) return {};
        const auto node = waiting_.extract(id);
        return node ? node.mapped() : Work{};
    }

    void add(const Link& event, Totals* range, Work work) {
        if (event.caused) work.nested_ns = 0;
        ancestry_.add(event.id, event.parent, range);
        if (range != nullptr) work.strays = 0;
        if (event.parent == 0) strays_ += work.strays;
        if (event.parent == 0 || (work.launches() == 0 && work.nested_ns == 0)) return;
        keel_id id = event.parent;
        for (spare_steps_ = std::min(spare_steps_ + 256, longest_chain); spare_steps_ > 0;
             --spare_steps_) {
            const Ancestry::Entry* ended = ancestry_.find(id);
            if (ended == nullptr) {
                if (waiting_.size() == most_waiting && !waiting_.contains(id)) break;
                waiting_[id] += work;
                return;
            }
            if (ended->range != nullptr) {
                work.strays = 0;
                ended->range->work += work;
            }
            if (ended->parent == KEEL_PARENT_NONE) {
                strays_ += work.strays;
                return;
            }
            id = ended->parent;
        }
        given_up_ += work.launches();
    }

    /// At the end: the launches with a parent that was lost, cut off or long forgotten.
    [[nodiscard]] uint64_t unfollowed() const {
        uint64_t count = given_up_;
        for (const auto& [id, work] : waiting_) count += work.launches();
        return count;
    }
    /// The kernels whose chains ended without a range.
    [[nodiscard]] uint64_t strays() const { return strays_; }

private:
    static constexpr size_t longest_chain = 20000;
    static constexpr size_t most_waiting = 1 << 19;

    Ancestry ancestry_;
    std::unordered_map<keel_id, Work> waiting_;
    size_t spare_steps_ = longest_chain;  ///< so that a damaged trace's cycles take little time
    uint64_t given_up_ = 0;
    uint64_t strays_ = 0;
};

}  // namespace keel::analysis::chains
