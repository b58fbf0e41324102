#include "copy_watcher.hpp"

#include <hsa/amd_hsa_signal.h>
#include <unistd.h>

#include <algorithm>
#include <base/threads.hpp>
#include <bit>
#include <memory>

#include "events.hpp"

namespace keel::hsa_tracer {

CopyWatcher::CopyWatcher(bool has_earlier_tool)
    : core_(hsa::core(queues->original_api())),
      add_handler_(hsa::amd::signal_async_handler.get(queues->original_api())),
      copy_time_(hsa::amd::profiling_get_async_copy_time.get(queues->original_api())),
      has_earlier_tool_(has_earlier_tool) {
    if (!fill(first_))
        throw std::runtime_error("cannot time copies: the HSA runtime is out of signals");
    poller_ = base::start_thread("keel-copies", [this] { poll(); }, base::small_stack_bytes);
}

bool CopyWatcher::fill(Block& block) {
    block.watcher = this;
    return std::ranges::all_of(block.loans, [&](Loan& loan) {
        loan.block = &block;
        return core_.hsa_signal_create_fn(1, 0, nullptr, &loan.signal) == HSA_STATUS_SUCCESS;
    });
}

CopyWatcher::Block* CopyWatcher::after(Block& block) {
    if (Block* next = block.next) return next;
    slow.run([&] {
        const std::lock_guard lock(growth_mutex_);
        if (block.next != nullptr) return;
        std::unique_ptr<Block> fresh(new (std::nothrow) Block);
        if (fresh && fill(*fresh)) block.next = fresh.release();
    });
    return block.next;
}

CopyWatcher::Loan* CopyWatcher::claim() {
    for (Block* block = &first_; block != nullptr; block = after(*block))
        for (uint32_t lent = block->lent; lent != UINT32_MAX;)
            if (const int free = std::countr_one(lent);
                block->lent.compare_exchange_weak(lent, lent | 1U << free))
                return &block->loans[free];
    return nullptr;
}

CopyWatcher::Loan* CopyWatcher::lend(hsa_signal_t theirs, uint32_t count, bool keep_times) {
    Loan* loan = claim();
    if (loan == nullptr) return nullptr;
    loan->theirs = theirs;
    loan->count = count;
    loan->keep_times = keep_times;
    loan->order = next_order_++;
    loan->arrivals = 0;
    // Or a copy that gets no times would have those of the one before.
    auto& memory = *reinterpret_cast<amd_signal_t*>(loan->signal.handle);
    memory.start_ts = memory.end_ts = 0;
    core_.hsa_signal_silent_store_relaxed_fn(loan->signal, count);
    loan->watched = true;
    if (!loan->has_handler.exchange(true))
        add_handler_(loan->signal, HSA_SIGNAL_CONDITION_LT, 1, on_signal, loan);
    return loan;
}

void CopyWatcher::submitted(Loan& loan, keel_id id, uint64_t submit_ns, bool is_on_gpu) {
    loan.id = id;
    loan.submit_ns = submit_ns;
    loan.is_on_gpu = is_on_gpu;
    arrive(loan);
}

void CopyWatcher::refused(Loan& loan) const {
    loan.watched = false;
    core_.hsa_signal_silent_store_relaxed_fn(loan.signal, 1);
    give_back(loan);
}

void CopyWatcher::give_back(Loan& loan) {
    loan.block->lent &= ~(1U << (&loan - loan.block->loans));
}

keel_occurrence CopyWatcher::end_of(const Loan& loan) {
    const auto between = [&](uint64_t begin_ns, uint64_t end_ns) {
        return keel_occurrence{
            sizeof(keel_occurrence), KEEL_PHASE_END, loan.id, 0, begin_ns, end_ns};
    };
    // ROCm 5 does not time a copy between CPUs, which then lasts from its submission until now.
    if (!loan.is_on_gpu && loan.times.end == 0) return between(0, 0);
    support::GpuTimes times{queues->boottime_ns(loan.times.start),
                            queues->boottime_ns(loan.times.end)};
    const support::GpuTimes bounds{loan.submit_ns, host->now_ns()};
    // If a tool took our signal off the copy, the runtime still has the times of its last use.
    if (has_earlier_tool_ && std::max(times.begin_ns, times.end_ns) < loan.submit_ns) {
        if (!told_of_tool_.exchange(true))
            host->note(host,
                       "Keel stands aside and times no copy while a tool that was loaded first "
                       "records; to have both, put libkeel.so first in HSA_TOOLS_LIB");
        return between(loan.submit_ns, KEEL_NONE);
    }
    if (loan.times.end == 0 || !repairs_.admit(times, bounds))
        return between(loan.submit_ns, KEEL_NONE);
    repairs_.place(times, bounds);
    return between(times.begin_ns, times.end_ns);
}

void CopyWatcher::arrive(Loan& loan) {
    if (loan.arrivals++ == 0) return;
    if (loan.id != 0) {
        const keel_occurrence end = loan.block->watcher->end_of(loan);
        keel_emit(Event<copy_event>::handle, &end, nullptr);
    }
    give_back(loan);
}

void CopyWatcher::complete(Loan& loan) {
    const hsa_signal_t theirs = loan.theirs;
    const uint32_t count = loan.count;
    const hsa_signal_value_t value = core_.hsa_signal_load_relaxed_fn(loan.signal);
    if (copy_time_(loan.signal, &loan.times) != HSA_STATUS_SUCCESS) loan.times = {};
    if (loan.keep_times && loan.times.end != 0) times_.replace(theirs.handle, loan.times);
    // A lasting handler must not fire again. Any other must, if it has not yet, in order to end.
    if (loan.block == &first_) core_.hsa_signal_silent_store_relaxed_fn(loan.signal, 1);
    // The END goes first: a program that has seen its signal may die at once.
    arrive(loan);
    if (value < 0)  // how the runtime reports a failed copy
        core_.hsa_signal_store_screlease_fn(theirs, value);
    else
        core_.hsa_signal_subtract_screlease_fn(theirs, count);
}

void CopyWatcher::complete_all() {
    const std::lock_guard lock(completion_mutex_);
    if (closed_) return;
    // An engine completes its copies in order, and the program may rely on that. Once a scan finds
    // nothing new, we hold every copy that completed before one that we hold.
    size_t held = 0;
    do {
        held = fired_.size();
        for (Block* block = &first_; block != nullptr; block = block->next)
            for (uint32_t lent = block->lent; lent != 0; lent &= lent - 1) {
                Loan& loan = block->loans[std::countr_zero(lent)];
                if (!loan.watched || core_.hsa_signal_load_scacquire_fn(loan.signal) > 0) continue;
                fired_.push_back(&loan);
                loan.watched = false;
            }
    } while (fired_.size() != held);
    std::ranges::sort(fired_, {}, &Loan::order);
    for (Loan* loan : fired_) complete(*loan);
    fired_.clear();
}

bool CopyWatcher::on_signal(hsa_signal_value_t /*value*/, void* data) {
    Loan& loan = *static_cast<Loan*>(data);
    CopyWatcher& watcher = *loan.block->watcher;
    // Every handler slows the runtime's thread, so those that a burst brought do not stay.
    const bool stays = loan.block == &watcher.first_ && !watcher.closed_;
    if (!stays) loan.has_handler = false;
    if (stays || loan.watched) guarded(host, [&] { watcher.complete_all(); });
    return stays;
}

uint64_t CopyWatcher::in_flight() const {
    uint64_t count = 0;
    for (const Block* block = &first_; block != nullptr; block = block->next)
        count += std::popcount(block->lent.load());
    return count;
}

void CopyWatcher::poll() {
    constexpr useconds_t busy_us = 1'000;
    constexpr useconds_t idle_us = 20'000;
    for (uint64_t seen = 0; !closed_;) {
        const bool busy =
            std::exchange(seen, next_order_.load()) != next_order_ || in_flight() != 0;
        usleep(busy ? busy_us : idle_us);
        if (in_flight() != 0) guarded(host, [this] { complete_all(); });
    }
}

uint64_t CopyWatcher::settle() const {
    constexpr uint64_t patience_ns = 1'000'000'000;
    const uint64_t deadline_ns = host->now_ns() + patience_ns;
    while (in_flight() != 0 && host->now_ns() < deadline_ns) usleep(200);
    return in_flight();
}

void CopyWatcher::close() {
    {
        const std::lock_guard lock(completion_mutex_);
        closed_ = true;
    }
    poller_.detach();  // it touches the runtime no more
    for (Block* block = &first_; block != nullptr; block = block->next)
        for (const Loan& loan : block->loans) {
            if (loan.has_handler) core_.hsa_signal_store_screlease_fn(loan.signal, 0);
            core_.hsa_signal_destroy_fn(loan.signal);
        }
}

}  // namespace keel::hsa_tracer
