#include "copy_watcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <memory>

#include "events.hpp"

namespace keel::hsa_tracer {

CopyWatcher::CopyWatcher()
    : core_(hsa::core(queues->original_api())),
      wait_any_(hsa::amd::signal_wait_any.get(queues->original_api())),
      copy_time_(hsa::amd::profiling_get_async_copy_time.get(queues->original_api())) {
    if (core_.hsa_signal_create_fn(1, 0, nullptr, &wake_) != HSA_STATUS_SUCCESS || !fill(first_))
        throw std::runtime_error("cannot time copies: the HSA runtime is out of signals");
    const auto run = [](void* self) -> void* {
        auto& watcher = *static_cast<CopyWatcher*>(self);
        pthread_setname_np(pthread_self(), "keel-copies");
        while (!watcher.closing_) guarded(host, [&] { watcher.wait(), watcher.complete_all(); });
        return nullptr;
    };
    // The thread inherits the mask, and so never takes a signal that is meant for the program.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(&thread_, nullptr, run, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) throw std::runtime_error(std::string("cannot time copies: ") + strerror(error));
}

bool CopyWatcher::fill(Block& block) const {
    return std::ranges::all_of(block.loans, [&](Loan& loan) {
        loan.block = &block;
        return core_.hsa_signal_create_fn(1, 0, nullptr, &loan.signal) == HSA_STATUS_SUCCESS;
    });
}

CopyWatcher::Block* CopyWatcher::after(Block& block) {
    if (Block* next = block.next) return next;
    const std::lock_guard lock(growth_mutex_);
    if (block.next == nullptr) {
        std::unique_ptr<Block> fresh(new (std::nothrow) Block);
        if (fresh && fill(*fresh)) block.next = fresh.release();
    }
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
    if (count != 1) core_.hsa_signal_silent_store_relaxed_fn(loan->signal, count);
    loan->watched = true;
    if (loan->block != &first_) core_.hsa_signal_store_screlease_fn(wake_, 0);
    return loan;
}

void CopyWatcher::submitted(Loan& loan, keel_id id) {
    loan.id = id;
    arrive(loan);
}

void CopyWatcher::refused(Loan& loan) {
    loan.watched = false;
    core_.hsa_signal_silent_store_relaxed_fn(loan.signal, 1);
    give_back(loan);
}

void CopyWatcher::give_back(Loan& loan) {
    loan.block->lent &= ~(1U << (&loan - loan.block->loans));
}

void CopyWatcher::arrive(Loan& loan) {
    if (loan.arrivals++ == 0) return;
    // ROCm 5 does not time a copy between CPUs, which then lasts from its submission until now.
    const bool timed = loan.times.end != 0;
    const keel_occurrence end{.size = sizeof(keel_occurrence),
                              .phase = KEEL_PHASE_END,
                              .id = loan.id,
                              .begin_ns = timed ? queues->boottime_ns(loan.times.start) : 0,
                              .end_ns = timed ? queues->boottime_ns(loan.times.end) : 0};
    if (loan.id != 0) keel_emit(Event<copy_event>::handle, &end, nullptr);
    give_back(loan);
}

void CopyWatcher::complete(Loan& loan) {
    const hsa_signal_t theirs = loan.theirs;
    const uint32_t count = loan.count;
    const hsa_signal_value_t value = core_.hsa_signal_load_relaxed_fn(loan.signal);
    if (copy_time_(loan.signal, &loan.times) != HSA_STATUS_SUCCESS) loan.times = {};
    if (loan.keep_times && loan.times.end != 0) {
        const std::lock_guard lock(times_mutex_);
        times_[theirs.handle] = loan.times;
    }
    loan.watched = false;
    core_.hsa_signal_silent_store_relaxed_fn(loan.signal, 1);
    // The END goes first: a program that has seen its signal may die at once.
    arrive(loan);
    if (value < 0)  // how the runtime reports a failed copy
        core_.hsa_signal_store_screlease_fn(theirs, value);
    else
        core_.hsa_signal_subtract_screlease_fn(theirs, count);
}

void CopyWatcher::complete_all() {
    // An engine completes its copies in order, and the program may rely on that. Whatever came
    // before a copy that is seen complete must therefore be looked at after it, and passed on
    // first.
    const uint64_t horizon = next_order_;
    pending_.clear();
    for (Block* block = &first_; block != nullptr; block = block->next)
        for (uint32_t lent = block->lent; lent != 0; lent &= lent - 1)
            if (Loan& loan = block->loans[std::countr_zero(lent)];
                loan.watched && loan.order < horizon)
                pending_.emplace_back(loan.order, &loan);
    std::ranges::sort(pending_, std::greater{});
    size_t done = 0;
    for (const auto& entry : pending_)
        if (core_.hsa_signal_load_scacquire_fn(entry.second->signal) < 1) pending_[done++] = entry;
    while (done > 0) complete(*pending_[--done].second);
}

void CopyWatcher::wait() {
    core_.hsa_signal_exchange_scacq_screl_fn(wake_, 1);
    signals_.assign(1, wake_);
    for (Block* block = &first_; block != nullptr; block = block->next)
        for (const Loan& loan : block->loans)
            if (block == &first_ || loan.watched) signals_.push_back(loan.signal);
    conditions_.resize(signals_.size(), HSA_SIGNAL_CONDITION_LT);
    limits_.resize(signals_.size(), 1);
    if (closing_) return;
    hsa_signal_value_t value = 0;
    wait_any_(static_cast<uint32_t>(signals_.size()), signals_.data(), conditions_.data(),
              limits_.data(), UINT64_MAX, HSA_WAIT_STATE_BLOCKED, &value);
}

bool CopyWatcher::times_of(hsa_signal_t theirs, hsa_amd_profiling_async_copy_time_t& times) {
    const std::lock_guard lock(times_mutex_);
    const auto found = times_.find(theirs.handle);
    if (found != times_.end()) times = found->second;
    return found != times_.end();
}

void CopyWatcher::forget_times(hsa_signal_t theirs) {
    const std::lock_guard lock(times_mutex_);
    times_.erase(theirs.handle);
}

uint64_t CopyWatcher::settle() const {
    constexpr uint64_t patience_ns = 1'000'000'000;
    const uint64_t deadline_ns = host->now_ns() + patience_ns;
    for (;;) {
        uint64_t in_flight = 0;
        for (const Block* block = &first_; block != nullptr; block = block->next)
            in_flight += std::popcount(block->lent.load());
        if (in_flight == 0 || host->now_ns() > deadline_ns) return in_flight;
        usleep(200);
    }
}

void CopyWatcher::close() {
    closing_ = true;
    core_.hsa_signal_store_screlease_fn(wake_, 0);
    pthread_join(thread_, nullptr);
    core_.hsa_signal_destroy_fn(wake_);
    for (Block* block = &first_; block != nullptr; block = block->next)
        for (const Loan& loan : block->loans) core_.hsa_signal_destroy_fn(loan.signal);
}

}  // namespace keel::hsa_tracer
