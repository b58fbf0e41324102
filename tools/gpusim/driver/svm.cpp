// Shared virtual memory: where each page lives. No bytes move, since all of it is host memory.
#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <span>

#include "kfd.hpp"

namespace keel::gpusim {
namespace {

constexpr int page_shift = 12;

/// Locations are gpu_ids, with 0 for system memory.
struct Page {
    uint32_t actual = 0;
    uint32_t preferred = KFD_IOCTL_SVM_LOCATION_UNDEFINED;
    uint32_t prefetch = KFD_IOCTL_SVM_LOCATION_UNDEFINED;
    uint32_t flags = KFD_IOCTL_SVM_FLAG_HOST_ACCESS | KFD_IOCTL_SVM_FLAG_COHERENT;
};

struct Svm {
    std::mutex mutex;
    std::map<uint64_t, Page> pages;
    std::atomic<int> xnack;
};

void report_migration(uint64_t first, uint64_t count, uint32_t from, uint32_t to,
                      const Page& page) {
    const uint32_t gpu_id = from != 0 ? from : to;
    char body[80];
    snprintf(body, sizeof body, "@%" PRIx64 "(%" PRIx64 ") %x->%x %x:%x %d", first, count, from, to,
             page.prefetch, page.preferred, KFD_MIGRATE_TRIGGER_PREFETCH);
    send_smi_event(gpu_id, KFD_SMI_EVENT_MIGRATE_START, body);
    snprintf(body, sizeof body, "@%" PRIx64 "(%" PRIx64 ") %x->%x %d", first, count, from, to,
             KFD_MIGRATE_TRIGGER_PREFETCH);
    send_smi_event(gpu_id, KFD_SMI_EVENT_MIGRATE_END, body);
}

/// Reports once for each run of pages that share a place. GPU to GPU goes through the host.
void prefetch(Svm& state, uint64_t first, uint64_t end, uint32_t to) {
    while (first < end) {
        const uint32_t from = state.pages[first].actual;
        uint64_t count = 0;
        for (; first + count < end && state.pages[first + count].actual == from; ++count)
            state.pages[first + count].actual = to;
        if (from != to && from != 0) report_migration(first, count, from, 0, state.pages[first]);
        if (from != to && to != 0) report_migration(first, count, 0, to, state.pages[first]);
        first += count;
    }
}

// Access lists and granularity are accepted and ignored.
void get_attribute(const Page& page, kfd_ioctl_svm_attribute& attribute) {
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC) attribute.value = page.preferred;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC) attribute.value = page.prefetch;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_SET_FLAGS) attribute.value = page.flags;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_CLR_FLAGS) attribute.value = ~page.flags;
}

void set_attribute(Svm& state, uint64_t page, const kfd_ioctl_svm_attribute& attribute) {
    const uint32_t value = attribute.value;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFERRED_LOC) state.pages[page].preferred = value;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC) state.pages[page].prefetch = value;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_SET_FLAGS) state.pages[page].flags |= value;
    if (attribute.type == KFD_IOCTL_SVM_ATTR_CLR_FLAGS) state.pages[page].flags &= ~value;
}

}  // namespace

int svm(kfd_ioctl_svm_args& arguments) {
    auto& state = per_process<Svm>();
    const std::lock_guard lock(state.mutex);
    const uint64_t first = arguments.start_addr >> page_shift;
    const uint64_t end = first + (arguments.size >> page_shift);
    for (kfd_ioctl_svm_attribute& attribute : std::span(&arguments.attrs[0], arguments.nattr)) {
        if (arguments.op == KFD_IOCTL_SVM_OP_GET_ATTR) {
            get_attribute(state.pages[first], attribute);
            continue;
        }
        for (uint64_t page = first; page < end; ++page) set_attribute(state, page, attribute);
        if (attribute.type == KFD_IOCTL_SVM_ATTR_PREFETCH_LOC)
            prefetch(state, first, end, attribute.value);
    }
    return 0;
}

int set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments) {
    auto& state = per_process<Svm>();
    if (arguments.xnack_enabled >= 0) state.xnack = arguments.xnack_enabled;
    arguments.xnack_enabled = state.xnack;
    return 0;
}

}  // namespace keel::gpusim
