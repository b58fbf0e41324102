// Shared virtual memory: where each page lives. No bytes move, since all of it is host memory.
#include <keel/gpusim_paging.h>

#include <mutex>
#include <span>

#include "kfd.hpp"
#include "smi.hpp"

namespace keel::gpusim {
namespace {

constexpr int page_shift = 12;
constexpr uint64_t block_pages = 512;  // the most that one fault migrates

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

Pages pages_of(const void* address, uint64_t bytes) {
    const auto begin = reinterpret_cast<uint64_t>(address);
    const uint64_t first = begin >> page_shift;
    return {first, bytes == 0 ? 0 : ((begin + bytes - 1) >> page_shift) + 1 - first};
}

/// Calls `visit(Pages, place)` for each run of pages that share a place and, if `in_blocks`, a
/// block.
template <class Visit>
void for_each_run(Svm& state, Pages pages, bool in_blocks, Visit visit) {
    for (uint64_t page = pages.first, end = page + pages.count; page < end;) {
        const uint64_t first = page;
        const uint32_t place = state.pages[page++].actual;
        while (page < end && state.pages[page].actual == place &&
               !(in_blocks && page % block_pages == 0))
            ++page;
        visit(Pages{first, page - first}, place);
    }
}

/// One of `from` and `to` is the host. It takes as long as the link needs.
void cross_link(const Page& page, Pages pages, uint32_t from, uint32_t to, uint32_t trigger) {
    const Node* gpu = find_gpu(from | to);
    if (gpu == nullptr) return;  // "no prefetch location" is a place too
    const Migration migration{pages, from, to, page.prefetch, page.preferred, trigger};
    report_migration_start(migration);
    if (from != 0) report_unmap(from, pages, KFD_SVM_UNMAP_TRIGGER_MMU_NOTIFY_MIGRATE);
    sleep_until(now_ns() +
                transfer_ns(cpu_of(*gpu), *gpu, pages.count << page_shift, CopyUnit::copy_engine));
    report_migration_end(migration);
}

/// GPU to GPU goes through the host.
void migrate(Svm& state, Pages pages, uint32_t from, uint32_t to, uint32_t trigger) {
    if (from == to) return;
    for (uint64_t i = 0; i < pages.count; ++i) state.pages[pages.first + i].actual = to;
    cross_link(state.pages[pages.first], pages, from, 0, trigger);
    cross_link(state.pages[pages.first], pages, 0, to, trigger);
}

void prefetch(Svm& state, uint64_t first, uint64_t end, uint32_t to) {
    for_each_run(state, {first, end - first}, false, [&](Pages run, uint32_t from) {
        migrate(state, run, from, to, KFD_MIGRATE_TRIGGER_PREFETCH);
    });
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

using namespace keel::gpusim;

void keel_gpusim_gpu_touch(keel_gpusim_launch* launch, const void* address, uint64_t bytes,
                           int is_write) {
    auto& state = per_process<Svm>();
    if (state.xnack == 0) return;
    sleep_until(launch->begin_ns);
    const std::lock_guard lock(state.mutex);
    for_each_run(state, pages_of(address, bytes), true, [&](Pages run, uint32_t from) {
        if (from == launch->gpu_id) return;
        report_fault_start(launch->gpu_id, run.first, is_write != 0);
        migrate(state, run, from, launch->gpu_id, KFD_MIGRATE_TRIGGER_PAGEFAULT_GPU);
        report_fault_end(launch->gpu_id, run.first);
        launch->duration_ns = std::max(launch->duration_ns, now_ns() - launch->begin_ns + 1000);
    });
}

void keel_gpusim_cpu_touch(const void* address, uint64_t bytes) {
    auto& state = per_process<Svm>();
    const std::lock_guard lock(state.mutex);
    for_each_run(state, pages_of(address, bytes), true, [&](Pages run, uint32_t from) {
        if (from == 0) return;
        if (state.xnack == 0) report_eviction(KFD_QUEUE_EVICTION_TRIGGER_SVM);
        migrate(state, run, from, 0, KFD_MIGRATE_TRIGGER_PAGEFAULT_CPU);
        if (state.xnack == 0) report_restore(false);
    });
}

void keel_gpusim_cpu_unmap(const void* address, uint64_t bytes) {
    auto& state = per_process<Svm>();
    const std::lock_guard lock(state.mutex);
    const Pages pages = pages_of(address, bytes);
    for_each_run(state, pages, false, [](Pages run, uint32_t place) {
        if (place != 0) report_unmap(place, run, KFD_SVM_UNMAP_TRIGGER_UNMAP_FROM_CPU);
    });
    state.pages.erase(state.pages.lower_bound(pages.first),
                      state.pages.lower_bound(pages.first + pages.count));
}
