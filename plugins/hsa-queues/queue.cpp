#include "queue.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace keel::hsa_queues {
namespace {

constexpr keel_hsa_stream no_stream{KEEL_NONE, KEEL_NONE};

// These keep counting when the program restarts the runtime.
std::atomic<uint32_t> queue_count;
std::atomic<uint64_t> dispatch_count;

/// What a launch needs to know of its thread.
struct Caller {
    const SessionState* session;
    keel_hsa_stream* stream;   ///< null if no plugin keeps threads' streams
    keel_id last_reserved_in;  ///< the span that was open when it last took a slot, in any queue
    uint32_t tid;
};
constinit thread_local Caller this_caller [[gnu::tls_model("initial-exec")]]{};

[[gnu::cold, gnu::noinline]] void init_caller(const SessionState& state) {
    this_caller = {&state, state.streams != nullptr ? state.streams->own_stream() : nullptr, 0,
                   static_cast<uint32_t>(syscall(SYS_gettid))};
}

/// Filled in once for each thread and session, so a forked child gets its own thread ID.
Caller& caller(const SessionState& state) {
    if (this_caller.session != &state) init_caller(state);
    return this_caller;
}

/// Sleeps until `ready`. Returns false instead once `progress` has stood still for `timeout_ns`.
template <class Ready, class Progress>
[[gnu::noinline]] bool stall(Host host, uint64_t timeout_ns, Ready ready, Progress progress) {
    // Each sleep is an eighth of the wait so far.
    constexpr uint64_t waited_ns_per_sleep_us = 8000;
    constexpr uint64_t min_sleep_us = 10;
    constexpr uint64_t max_sleep_us = 1000;
    uint64_t seen = progress();
    uint64_t since = host->now_ns();
    while (!ready()) {
        const uint64_t waited = host->now_ns() - since;
        if (waited > timeout_ns) return false;
        usleep(std::clamp(waited / waited_ns_per_sleep_us, min_sleep_us, max_sleep_us));
        if (const uint64_t now = progress(); std::exchange(seen, now) != now)
            since = host->now_ns();
    }
    return true;
}

}  // namespace

void SlotRings::make_ready() {
    if (!polled.has_room()) polled.grow();
    if (!interrupting.has_room()) interrupting.grow();
    interrupting.add_timing_signal(interrupting.next_slot());
}

int Queue::Inserter::add(const keel_hsa_inserter* base, const void* before, uint32_t before_count,
                         const void* after, uint32_t after_count) {
    auto& self = *const_cast<Inserter*>(static_cast<const Inserter*>(base));
    if (before_count > KEEL_HSA_MAX_INSERTED - self.before_count ||
        after_count > KEEL_HSA_MAX_INSERTED - self.after_count ||
        before_count + after_count > self.room)
        return 0;
    self.room -= before_count + after_count;
    std::copy_n(static_cast<const Packet*>(before), before_count, self.before + self.before_count);
    self.before_count += before_count;
    self.after_count += after_count;
    std::copy_n(static_cast<const Packet*>(after), after_count,
                std::end(self.after) - self.after_count);
    return 1;
}

Queue::Queue(SessionState& state, SlotRings& slot_rings, const keel_hsa_agent& agent,
             hsa_queue_t* handle)
    : gates_{state.clients.gate(false), state.clients.gate(true)},
      state_(state),
      slot_rings_(slot_rings),
      handle_(handle),
      description_(*new keel_hsa_queue{sizeof(keel_hsa_queue), ++queue_count, &agent, handle}),
      checks_signals_(state.runtime.earlier_tool() != nullptr && !state.runtime.is_version_5()),
      writers_(description_.number),
      timer_(state.host, state.runtime, state.repairs, {agent.handle}) {
    output_.reserve(2 * KEEL_HSA_MAX_INSERTED + 2);
}

void Queue::reserved(uint64_t first, uint64_t end) {
    if (end <= first || (keel_enabled(gates_[0]) == 0 && keel_enabled(gates_[1]) == 0)) return;
    Caller& thread = caller(state_);
    thread.last_reserved_in = state_.host->current_id();
    const Writer writer{thread.last_reserved_in,
                        thread.stream != nullptr ? *thread.stream : no_stream, thread.tid};
    if (end - first == 1) [[likely]]
        return writers_.add(first, writer);
    for (uint64_t index = first; index < std::min(end, first + handle_->size); ++index)
        writers_.add(index, writer);
}

void Queue::intercept(const void* packets, uint64_t count, uint64_t index, void* queue,
                      hsa_amd_queue_intercept_packet_writer write) noexcept {
    auto& self = *static_cast<Queue*>(queue);
    const auto* first = static_cast<const Packet*>(packets);
    if (count == 0 || (count == 1 && self.lets_pass(*first))) return write(packets, count);
    count == 1 ? self.rewrite_one(*first, index, write)
               : self.rewrite_batch(first, count, index, write);
}

[[gnu::noinline, gnu::flatten]] void Queue::rewrite_one(const Packet& packet, uint64_t index,
                                                        PacketWriter write) {
    const int program_errno = errno;
    rewrite_or_pass(packet, index);
    wait_for_room(index + 1);
    errno = program_errno;
    hand_over(write);
}

/// Counts the packet and returns true if `rewrite` would leave it as it is.
inline bool Queue::lets_pass(const Packet& packet) {
    if (written_ >= pass_limit_ || keel_enabled(gates_[is_kernel(packet)]) != 0 ||
        !writers_.may_skip() ||
        (packet.completion_signal.handle != 0 &&
         interrupting_in_flight_.load(std::memory_order_acquire) != 0))
        return false;
    ++written_;
    return true;
}

/// A tool that saw the packet first may have changed its signal and its barrier bit.
bool Queue::is_in_ring(const Packet& packet, uint64_t index) const {
    constexpr size_t body_bytes = offsetof(Packet, completion_signal) - offsetof(Packet, setup);
    const Packet& own = ring_slot(index);
    return type_of(packet) == type_of(own) && memcmp(&packet.setup, &own.setup, body_bytes) == 0;
}

// From ROCm 7.1 a doorbell brings all ready packets in one call. Until 7.2.1 they are passed as a
// place in the ring, even where they wrap around its end. A tool that saw them first passes an
// array, with packets of its own in between.
[[gnu::noinline]] void Queue::rewrite_batch(const Packet* packets, uint64_t count, uint64_t index,
                                            PacketWriter write) {
    const int program_errno = errno;
    const bool is_ring = packets == &ring_slot(index);
    // A long batch goes on in pieces, since waiting for room helps only once the GPU has work.
    constexpr size_t max_piece_packets = 64;
    const size_t piece = std::min<size_t>(handle_->size / 2, max_piece_packets);
    for (uint64_t i = 0; i < count; ++i) {
        // ROCr 5 crashes on a second write, and any release reorders one that follows an overflow.
        if (output_.size() >= piece && !may_be_late_ && !state_.runtime.is_version_5()) {
            wait_for_room(index + 1);
            if (!may_be_late_) hand_over(write);
        }
        if (i != 0 && (is_ring || is_in_ring(packets[i], index + 1))) ++index;
        rewrite_or_pass(is_ring ? ring_slot(index) : packets[i], index);
    }
    wait_for_room(index + 1);
    errno = program_errno;
    hand_over(write);
}

void Queue::rewrite_or_pass(const Packet& packet, uint64_t index) {
    const std::optional<Writer>& writer = writers_.take(index);
    if (state_.is_shut_down.load(std::memory_order_relaxed)) return output_.push_back(packet);
    const InsideService inside;
    const char* failure = nullptr;
    if (!slot_rings_.are_ready())
        failure = state_.slow.failure_of([&] { slot_rings_.make_ready(); });
    // It throws only if memory runs out, before any client has seen the packet.
    if (failure == nullptr) failure = failure_of([&] { rewrite(packet, writer); });
    if (failure != nullptr) {
        output_.push_back(packet);
        state_.host.lost(1, failure);
    }
}

inline void Queue::hand_over(PacketWriter write) {
    written_ += output_.size();
    pass_limit_ =
        may_be_late_ ? 0 : std::min(next_checkpoint_, read_ + handle_->size - ring_margin);
    write(output_.data(), output_.size());
    output_.clear();
}

void Queue::rewrite(const Packet& packet, const std::optional<Writer>& writer) {
    const auto kind = kind_of(packet);
    if (!kind && !is_vendor(packet, pm4_buffer))
        return output_.push_back(packet);  // its last word may be no signal

    const bool is_kernel = kind == KEEL_HSA_KERNEL;
    const bool is_seen = kind && state_.clients.see(is_kernel);
    // Done first: an atomic operation waits for earlier stores, and those to a slot miss the cache.
    const uint64_t number =
        is_kernel && is_seen ? dispatch_count.fetch_add(1, std::memory_order_relaxed) + 1 : 0;
    const bool has_signal = packet.completion_signal.handle != 0;
    if (has_signal) wait_for_interrupting_slots();
    Slot& interrupting_slot = slot_rings_.interrupting.next_slot();
    Slot* slot = has_signal ? &interrupting_slot : &slot_rings_.polled.next_slot();
    slot->packet = packet;
    if (is_vendor(packet, extended_kernel)) slot->packet = plain_kernel(packet);
    slot->clients = 0;

    inserter_.reset(is_kernel ? handle_->size - packets_not_for_clients : 0);
    if (is_seen)
        ask_clients(*slot, *kind, number, writer.value_or(Writer{0, no_stream, state_.own_tid}));

    if (inserter_.is_used() && !has_signal) {  // the client may be holding other work back for it
        interrupting_slot.clients = slot->clients;
        interrupting_slot.packet = slot->packet;
        interrupting_slot.dispatch = slot->dispatch;
        interrupting_slot.dispatch.packet = &interrupting_slot.packet;
        memcpy(static_cast<void*>(&interrupting_slot + 1), slot + 1, state_.clients.data_bytes());
        slot = &interrupting_slot;
    }
    const bool keeps_order =
        has_signal && interrupting_in_flight_.load(std::memory_order_acquire) != 0;
    if (slot->clients != 0 || keeps_order || needs_checkpoint())
        follow(*slot, packet, slot == &interrupting_slot);
    else
        output_.push_back(packet);
}

/// If the packet's writer is now ringing the doorbell for it, the parent is that call. Otherwise
/// the open span belongs to another thread or a later launch, so the parent is the one noted
/// earlier.
keel_id Queue::parent_for(const Writer& writer) const {
    const Caller& thread = caller(state_);
    const bool rings_for_it =
        writer.tid == thread.tid && writer.parent == thread.last_reserved_in && !may_be_late_;
    return rings_for_it ? state_.host->current_id() : writer.parent;
}

void Queue::ask_clients(Slot& slot, keel_hsa_packet_kind kind, uint64_t number,
                        const Writer& writer) {
    const bool is_kernel = kind == KEEL_HSA_KERNEL;
    if (state_.is_finished.load(std::memory_order_relaxed)) {
        if (is_kernel && !state_.missed_a_kernel.exchange(true))
            state_.host.lost(KEEL_LOST_UNKNOWN, "kernels were launched as the process ended");
        return;
    }
    slot.dispatch = {
        .size = sizeof(keel_hsa_dispatch),
        .kind = kind,
        .packet = &slot.packet,
        .queue = &description_,
        .kernel = is_kernel ? &state_.kernels.find(slot.packet.kernel_object) : nullptr,
        .number = number,
        .id = state_.host->new_id(),
        .parent = parent_for(writer),
        .tid = writer.tid};
    keel_hsa_stream* stream = caller(state_).stream;
    const keel_hsa_stream own_stream =
        stream != nullptr ? std::exchange(*stream, writer.stream) : no_stream;
    const std::span<const Client> clients = state_.clients.all();
    for (size_t i = 0; i < clients.size(); ++i) {
        const Client& client = clients[i];
        if (!client.sees(is_kernel)) continue;
        const uint32_t room = inserter_.room;
        if (client.on_submit(client.user, &slot.dispatch, slot.data_of(client), &inserter_) != 0 ||
            inserter_.room != room)
            slot.clients |= 1 << i;
    }
    if (stream != nullptr) *stream = own_stream;
}

void Queue::follow(Slot& slot, const Packet& packet, bool is_interrupting) {
    const bool is_checkpoint = needs_checkpoint();
    const bool is_ordered = (slot.packet.header & barrier_bit) != 0 || inserter_.after_count != 0;
    slot.is_ordered = is_ordered;
    slot.has_trailer = inserter_.after_count != 0;
    if (inserter_.before_count != 0)
        output_.insert(output_.end(), inserter_.before, inserter_.before + inserter_.before_count);
    output_.emplace_back(packet).completion_signal = slot.timed_signal();
    slot.may_be_displaced.store(false, std::memory_order_relaxed);
    if (slot.clients != 0) {
        slot.submit_ns = state_.host->now_ns();
        if (checks_signals_ && is_kernel(packet)) {
            output_.push_back(signal_check(slot));
            --written_;  // it takes no room in the hardware's ring
        }
    }
    if (slot.has_trailer) {
        output_.insert(output_.end(), std::end(inserter_.after) - inserter_.after_count,
                       std::end(inserter_.after));
        output_.push_back(closing_barrier(slot.done));
    }
    slot.position = written_ + output_.size();
    if (is_checkpoint) {
        if (checkpoints_set_ - checkpoints_passed_ == checkpoints_.size()) ++checkpoints_passed_;
        checkpoints_[checkpoints_set_++ % checkpoints_.size()] = {&slot, slot.position};
        next_checkpoint_ = slot.position + handle_->size / checkpoints_per_ring;
    }
    if (!is_interrupting) return slot_rings_.polled.publish();
    slot_rings_.interrupting.publish();
    // The waiter watches the oldest packet in flight, which only an unordered one can overtake.
    if (interrupting_in_flight_++ != 0 && !is_ordered) state_.waiter->wake();
}

// The runtime hides the hardware's read index, but a packet that has completed has left the ring.
// Checkpoints tell of that sooner than the sweeps do.
uint64_t Queue::known_read_position() {
    for (; checkpoints_passed_ != checkpoints_set_; ++checkpoints_passed_) {
        const auto& [slot, position] = checkpoints_[checkpoints_passed_ % checkpoints_.size()];
        if (!has_fired(slot->done) && slot->state == Slot::pending && slot->position == position)
            break;
        read_ = std::max(read_, position);
    }
    return read_ = std::max(read_, completed_position_.load(std::memory_order_relaxed));
}

// The program sees the ring of an intercepted queue as always empty, so it does not wait for room
// as it would untraced, and we do it instead. If the hardware's ring overflowed, the runtime would
// put packets off until a later doorbell, and ROCr 5 would abort on the second in one go.
void Queue::wait_for_room(uint64_t next_index) {
    constexpr uint64_t timeout_ns = 2'000'000'000;
    const uint64_t needed = written_ + output_.size() + ring_margin;
    if (needed - read_ <= handle_->size && !may_be_late_) return;
    if (state_.is_shut_down.load(std::memory_order_relaxed)) return;  // our signals are gone
    const auto position = [&] { return known_read_position(); };
    const auto has_room = [&] { return needed - position() <= handle_->size; };
    const bool is_last =
        state_.runtime.core().hsa_queue_load_write_index_relaxed_fn(handle_) <= next_index;
    if (has_room()) {
        may_be_late_ = may_be_late_ && !is_last;
    } else if (state_.runtime.is_version_5() && !is_last) {
        stall(state_.host, UINT64_MAX, has_room, position);
    } else if (read_ == stuck_at_ || !stall(state_.host, timeout_ns, has_room, position)) {
        // The GPU may be waiting for something that this very thread is yet to do.
        stuck_at_ = read_;
        may_be_late_ = true;
    }
}

/// Limits how many of the process's 4096 interrupt events one queue takes. The limit is still
/// enough packets to keep any GPU busy.
void Queue::wait_for_interrupting_slots() {
    constexpr uint32_t most = 256;
    constexpr uint64_t timeout_ns = 100'000'000;
    const auto has_room = [&] {
        return interrupting_in_flight_.load(std::memory_order_relaxed) < most;
    };
    const auto position = [&] { return completed_position_.load(std::memory_order_relaxed); };
    if (has_room() || position() == interrupting_stuck_at_) return;
    if (!stall(state_.host, timeout_ns, has_room, position)) interrupting_stuck_at_ = position();
}

[[gnu::flatten]] size_t Queue::sweep(SlotRing& slots, SlotRing& other) {
    const Slot* last = slots.last_completed(sweep_batch);
    if (last == nullptr) return 0;
    if (!timer_.has_looked_at(*last)) timer_.look_ahead(*slots.last_completed(SIZE_MAX));
    return slots.retire_through(last, [&](Slot& slot) {
        // A packet's times are checked against those of the one before it, in either slot ring.
        if (slot.is_ordered && other.has_any_before(slot.position)) {
            const size_t count =
                other.retire_through(other.last_completed(SIZE_MAX, slot.position),
                                     [&](Slot& earlier) { complete(earlier, other); });
            // The waiter is watching signals that have just been rearmed.
            if (count != 0 && &other == &slot_rings_.interrupting) state_.waiter->wake();
        }
        complete(slot, slots);
    });
}

void Queue::complete(Slot& slot, const SlotRing& slots) {
    const bool is_in_order = slot.position > completed_position_.load(std::memory_order_relaxed);
    if (is_in_order) completed_position_.store(slot.position, std::memory_order_relaxed);
    if (slot.clients != 0) tell_clients(slot, timer_.time(slot, is_in_order));
    // Done last: a program may exit as soon as it sees its signal, and the event must be recorded.
    if (const hsa_signal_t theirs = slot.packet.completion_signal; theirs.handle != 0) {
        memory_of(theirs).start_ts = memory_of(slot.timed_signal()).start_ts;
        memory_of(theirs).end_ts = memory_of(slot.timed_signal()).end_ts;
        state_.runtime.core().hsa_signal_subtract_screlease_fn(theirs, 1);
    }
    if (&slots == &slot_rings_.interrupting) --interrupting_in_flight_;
}

void Queue::tell_clients(Slot& slot, const keel_hsa_completion& completion) {
    const InsideService inside;
    const std::span<const Client> clients = state_.clients.all();
    for (size_t i = 0; i < clients.size(); ++i)
        if (const Client& client = clients[i]; (slot.clients >> i & 1) != 0 && client.on_complete)
            client.on_complete(client.user, &slot.dispatch, slot.data_of(client), &completion);
    slot.clients = 0;
}

bool Queue::has_unreported_packets() {
    bool found = false;
    for (SlotRing* slots : {&slot_rings_.polled, &slot_rings_.interrupting})
        slots->for_each_pending([&](const Slot& slot) { found = found || slot.clients != 0; });
    return found;
}

void Queue::abandon_pending() {
    for (SlotRing* slots : {&slot_rings_.polled, &slot_rings_.interrupting})
        slots->for_each_pending(
            [&](Slot& slot) { tell_clients(slot, {sizeof(keel_hsa_completion)}); });
}

}  // namespace keel::hsa_queues
