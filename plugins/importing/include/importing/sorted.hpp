// Sorting more items than fit in memory.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

namespace keel::importing {

/// All items are added, and then taken in the order of their operator<. Each `run_items` of them
/// are sorted and moved to a nameless file in `directory`. A failure throws std::system_error.
template <class Item>
class Sorted {
public:
    explicit Sorted(std::string directory, size_t run_items = 1 << 19)
        : directory_(std::move(directory)), run_items_(run_items) {}

    void add(const Item& item) {
        if (items_.size() == run_items_) spill();
        items_.push_back(item);
    }

    /// The least item, or null if none is left. It is valid until `pop`.
    const Item* first() {
        if (!is_closed_) close();
        return heap_.empty() ? nullptr : &heap_.front()->item();
    }
    void pop() {
        std::ranges::pop_heap(heap_, is_later);
        Run& run = *heap_.back();
        if (++run.next == run.items.size() && !refill(run)) return heap_.pop_back();
        std::ranges::push_heap(heap_, is_later);
    }

private:
    struct Run {
        size_t begin = 0;  ///< its items that are still in the file
        size_t end = 0;
        std::vector<Item> items = {};
        size_t next = 0;

        [[nodiscard]] const Item& item() const { return items[next]; }
    };

    static bool is_later(const Run* a, const Run* b) { return b->item() < a->item(); }

    void require(bool holds) const {
        if (!holds)
            throw std::system_error(errno, std::generic_category(),
                                    "cannot use a temporary file beside the new trace");
    }

    void sort() {
        if (!std::is_sorted(items_.begin(), items_.end())) std::sort(items_.begin(), items_.end());
    }

    void spill() {
        if (!file_) {
            std::string name = directory_ + "/sorting-XXXXXX";
            const int descriptor = mkostemp(name.data(), O_CLOEXEC);
            require(descriptor >= 0 && unlink(name.c_str()) == 0);
            file_.reset(fdopen(descriptor, "w+"));
            require(file_ != nullptr);
        }
        sort();
        require(fwrite(items_.data(), sizeof(Item), items_.size(), file_.get()) == items_.size() &&
                fflush(file_.get()) == 0);
        runs_.push_back({runs_.size() * run_items_, (runs_.size() + 1) * run_items_});
        items_.clear();
    }

    bool refill(Run& run) {
        constexpr size_t block_items = 1024;
        run.items = std::vector<Item>(std::min(block_items, run.end - run.begin));
        if (run.items.empty()) return false;
        const size_t bytes = run.items.size() * sizeof(Item);
        require(pread(fileno(file_.get()), run.items.data(), bytes,
                      static_cast<off_t>(run.begin * sizeof(Item))) == static_cast<ssize_t>(bytes));
        run.begin += run.items.size();
        run.next = 0;
        return true;
    }

    void close() {
        is_closed_ = true;
        sort();
        for (Run& run : runs_) refill(run);
        if (!items_.empty()) runs_.push_back({.items = std::move(items_)});
        for (Run& run : runs_) heap_.push_back(&run);
        std::ranges::make_heap(heap_, is_later);
    }

    struct Closer {
        void operator()(FILE* file) const { fclose(file); }
    };

    std::string directory_;
    size_t run_items_;
    std::vector<Item> items_;
    std::unique_ptr<FILE, Closer> file_;
    std::vector<Run> runs_;
    std::vector<Run*> heap_;
    bool is_closed_ = false;
};

}  // namespace keel::importing
