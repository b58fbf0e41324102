#pragma once

#include <atomic>
#include <utility>

namespace keel::loader {

/// Makes an object that lives as long as the process. It is linked into a list that a static
/// variable heads, so that a leak checker which watches the program finds it still reachable.
template <class T, class... Arguments>
T& never_freed(Arguments&&... arguments) {
    struct Link {
        T object;
        Link* next;
    };
    static constinit std::atomic<Link*> newest = nullptr;
    auto* link = new Link{T(std::forward<Arguments>(arguments)...), nullptr};
    link->next = newest.exchange(link);
    return link->object;
}

}  // namespace keel::loader
