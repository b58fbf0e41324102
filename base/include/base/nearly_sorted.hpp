// Sorting what comes in long stretches that are nearly in order, as events do.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

namespace keel::base {

/// A stable merge sort that touches only the part where two halves overlap.
template <class T, class Less = std::less<>>
void sort_nearly_sorted(std::span<T> items, std::vector<T>& spare, Less less = {}) {
    if (items.size() <= 16) {
        for (size_t next = 1; next < items.size(); ++next)
            for (size_t at = next; at > 0 && less(items[at], items[at - 1]); --at)
                std::swap(items[at], items[at - 1]);
        return;
    }
    const auto middle = items.begin() + std::ssize(items) / 2;
    sort_nearly_sorted<T>({items.begin(), middle}, spare, less);
    sort_nearly_sorted<T>({middle, items.end()}, spare, less);
    if (!less(*middle, middle[-1])) return;
    auto out = std::upper_bound(items.begin(), middle, *middle, less);
    spare.assign(out, middle);
    auto right = middle;
    for (const T& left : spare) {
        while (right != items.end() && less(*right, left)) *out++ = *right++;
        *out++ = left;
    }
}

template <class T, class Less = std::less<>>
void sort_nearly_sorted(std::vector<T>& items, Less less = {}) {
    std::vector<T> spare;
    sort_nearly_sorted<T>(items, spare, less);
}

}  // namespace keel::base
