#include "thread.hpp"

#include <bit>
#include <system_error>

#include "blocking.hpp"

namespace keel::sampler {
namespace {

constexpr uint64_t ns_per_second = 1'000'000'000;

/// The value on the line "KEY:\tVALUE" of a status file.
std::string status_field(std::string_view status, const std::string& key) {
    for (std::string_view line; !(line = take_until(status, '\n')).empty();)
        if (take_until(line, '\t') == key + ":") return std::string(line);
    return {};
}

}  // namespace

Thread::Thread(uint32_t pid, uint32_t tid)
    : tid_(tid),
      is_main_(tid == pid),
      folder_("/proc/" + std::to_string(pid) + "/task/" + std::to_string(tid)),
      schedule_(folder_ + "/schedstat") {}

bool Thread::is_due() {
    constexpr uint32_t most_skipped = 7;
    const bool is_due = is_main_ || skipped_looks_ >= std::min(quiet_looks_ / 4, most_skipped) ||
                        (ring_ && ring_->has_records());
    skipped_looks_ = is_due ? 0 : skipped_looks_ + 1;
    return is_due;
}

bool Thread::measure(uint64_t now_ns) {
    std::string_view line = schedule_.line();
    if (line.empty()) return false;
    const auto since_last = [&line](uint64_t& total) {
        const uint64_t before = std::exchange(total, take_number(line));
        return static_cast<int64_t>(total - std::min(total, before));
    };
    const int64_t ran_ns = since_last(ran_ns_);
    const int64_t queued_ns = since_last(queued_ns_);
    has_run_ = since_last(turns_) != 0 || ran_ns != 0;
    interval_ns_ =
        measured_ns_ != 0 ? static_cast<int64_t>(now_ns - measured_ns_) : ran_ns + queued_ns;
    measured_ns_ = now_ns;
    running_ns_ += ran_ns;
    waiting_ns_ += queued_ns;
    blocked_ns_ += interval_ns_ - ran_ns - queued_ns;
    quiet_looks_ = has_run_ ? 0 : quiet_looks_ + 1;
    may_have_forked_ |= has_run_;
    if (has_run_) last_run_ns_ = now_ns;
    return true;
}

std::vector<uint32_t> Thread::new_children() {
    std::vector<uint32_t> children;
    // The children of Keel's threads are its own helpers.
    if (!std::exchange(may_have_forked_, false) || is_keels_) return children;
    ProcFile file(folder_ + "/children");
    for (std::string_view text = file.whole(); !text.empty();)
        children.push_back(static_cast<uint32_t>(take_number(text)));
    return children;
}

void Thread::stand_by() {
    running_ns_ = waiting_ns_ = blocked_ns_ = 0;
    blocked_on_.reset();
    ring_.reset();
}

void Thread::start_over() {
    stand_by();
    unwinder_.reset();
    system_call_.reset();
    running_frames_.clear();
    looks_while_running_ = 0;
}

Unwinder& Thread::unwinder(const Owner& owner) {
    return unwinder_ ? *unwinder_ : unwinder_.emplace(owner.space, tid_);
}

void Thread::add(const Owner& owner, uint32_t activity, const Frames& frames, uint64_t time_ns,
                 uint64_t weight_ns, bool woke) const {
    const keel_new_sample sample{
        .size = sizeof(keel_new_sample),
        .process = owner.number,
        .tid = tid_,
        .activity = activity,
        .time_ns = time_ns,
        .weight_ns = weight_ns,
        .frames = frames.data(),
        .frame_count = static_cast<uint32_t>(frames.size()),
        .woke = woke,
        .awaited_tid = activity == KEEL_WAITING_FOR_LOCK ? joined_thread_ : 0};
    owner.context.watch.add_sample(&owner.context.watch, &sample);
    ++owner.context.sample_count;
}

void Thread::pay(const Owner& owner, int64_t& account_ns, uint32_t activity, const Frames& frames,
                 uint64_t time_ns, int64_t most_ns, bool woke) const {
    constexpr int64_t least_ns = 20'000;
    const int64_t weight_ns = std::min(account_ns, most_ns);
    if (weight_ns < least_ns) return;
    account_ns -= weight_ns;
    add(owner, activity, frames, time_ns, static_cast<uint64_t>(weight_ns), woke);
}

/// A thread is often named and bound soon after its start, and seldom later.
void Thread::describe(const Owner& owner) {
    constexpr uint64_t usual_step = 128;
    if (looks_while_running_ != 0 && !has_run_) return;
    if (!std::has_single_bit(++looks_while_running_) && looks_while_running_ % usual_step != 0)
        return;
    ProcFile file(folder_ + "/status");
    const std::string_view status = file.whole();
    if (status.empty()) return;
    const std::string name = status_field(status, "Name");
    is_keels_ = !is_main_ && name.starts_with("keel-");
    owner.context.watch.describe_thread(&owner.context.watch, owner.number, tid_, name.c_str(),
                                        status_field(status, "Cpus_allowed_list").c_str());
}

/// A ring locks memory, so a thread has one only while it is in use.
void Thread::keep_ring(const Owner& owner, uint64_t now_ns) {
    Context& context = owner.context;
    if (now_ns - last_run_ns_ > 10 * ns_per_second) ring_.reset();
    const bool needs_ring =
        !blocked_on_ || running_ns_ >= static_cast<int64_t>(context.period_ns / 4);
    if (context.uses_signal || !context.perf_refusal.empty() || !has_run_ || !needs_ring ||
        now_ns < retry_ring_ns_)
        return;
    const bool wakes = owner.space.python(RemoteMemory(tid_)) != nullptr;
    if (ring_ && ring_wakes_ == wakes && ring_period_ns_ == context.period_ns) return;
    // What it ran before now is known only to Python.
    if (!ring_ && running_ns_ > 0)
        pay(owner, running_ns_, KEEL_RUNNING,
            blocked_on_ ? Frames() : unwinder(owner).stack(nullptr), now_ns);
    try {
        ring_.emplace(tid_, ring_period_ns_ = context.period_ns, ring_wakes_ = wakes);
    } catch (const std::system_error& error) {
        retry_ring_ns_ = now_ns + ns_per_second;
        if (error.code() == std::errc::not_enough_memory)
            context.note(
                "the native code of some threads was not sampled, because the limit on locked "
                "memory was reached; raise it with ulimit -l, or add -s "
                "plugins.sampler.signal=true");
        else if (error.code() != std::errc::no_such_process &&
                 error.code() != std::errc::too_many_files_open)
            context.perf_refusal = error.code().message();
    }
}

int Thread::urgent_descriptor() const { return ring_ && ring_wakes_ ? ring_->descriptor() : -1; }

void Thread::take_perf_samples(const Owner& owner) {
    if (!ring_ || !ring_->has_records()) return;
    owner.context.count_lost(
        ring_->drain(owner.space, [&](const Snapshot& snapshot) { add_running(owner, snapshot); }));
}

void Thread::add_running(const Owner& owner, const Snapshot& snapshot) {
    if (is_keels_) return;
    Frames frames = unwinder(owner).stack(&snapshot);
    // If it has blocked since, its Python frames are those of the wait and not of the work.
    const bool is_late = owner.space.python(RemoteMemory(tid_)) != nullptr && system_call_ &&
                         Blocking::from(system_call_->line());
    if (!is_late || running_frames_.empty()) running_frames_ = std::move(frames);
    add(owner, KEEL_RUNNING, running_frames_, snapshot.time_ns, snapshot.weight_ns);
    // In a virtual machine, perf also counts the time that the host took away.
    const auto weight_ns = static_cast<int64_t>(snapshot.weight_ns);
    running_ns_ = std::max(running_ns_ - weight_ns, -8 * weight_ns);
}

void Thread::sample_blocked(const Owner& owner, uint64_t now_ns) {
    if (blocked_on_ && !has_run_)
        return pay(owner, blocked_ns_, *blocked_on_, blocked_frames_, now_ns);

    if (!system_call_) system_call_.emplace(folder_ + "/syscall");
    const std::optional<Blocking> blocking = Blocking::from(system_call_->line());
    // The wait of the last look went on for some of the time since.
    if (blocked_on_)
        pay(owner, blocked_ns_, *blocked_on_, blocked_frames_,
            now_ns - static_cast<uint64_t>(interval_ns_ / 2),
            std::min(blocked_ns_, interval_ns_) / (blocking ? 2 : 1), /*woke=*/true);
    blocked_on_.reset();
    if (!blocking) return;

    const Snapshot snapshot{blocking->registers};
    Frames frames = unwinder(owner).stack(&snapshot);
    const std::optional<Blocking> still = Blocking::from(system_call_->line());
    if (!still || still->registers.sp != blocking->registers.sp) return;
    blocked_frames_ = std::move(frames);
    blocked_on_ = blocking->activity(folder_);
    joined_thread_ = blocking->joined_thread();
    pay(owner, blocked_ns_, *blocked_on_, blocked_frames_, now_ns);
}

/// Running time for which no snapshot came: it was in the kernel, or nothing interrupts the thread.
void Thread::sample_unseen_running(const Owner& owner, uint64_t now_ns) {
    Context& context = owner.context;
    const auto period_ns = static_cast<int64_t>(context.period_ns);
    const bool gets_snapshots = ring_ || context.uses_signal;
    const int64_t expected_ns = gets_snapshots ? 3 * period_ns / 2 : 0;
    if (running_ns_ < expected_ns + period_ns / 2) return;
    if (!context.perf_refusal.empty() && ran_ns_ >= ns_per_second / 10)
        context.note("perf events are barred here (" + context.perf_refusal +
                     "), so only Python code and blocked threads were sampled; to sample native "
                     "code by a CPU-time signal, add -s plugins.sampler.signal=true");
    if (blocked_on_ && running_ns_ < expected_ns + 10 * period_ns)
        return;  // it may be caught later
    Frames frames = blocked_on_ ? Frames() : unwinder(owner).stack(nullptr);
    if (!gets_snapshots && !frames.empty()) running_frames_ = frames;
    if (ring_ && !ring_->sees_kernel())
        frames.insert(
            frames.begin(),
            {.size = sizeof(keel_frame), .kind = KEEL_FRAME_SOURCE, .function = "(in the kernel)"});
    pay(owner, running_ns_, KEEL_RUNNING, frames, now_ns, running_ns_ - expected_ns);
}

void Thread::sample(const Owner& owner, uint64_t now_ns) {
    describe(owner);
    // After so long a time the sampler itself was stopped, and cannot say what the thread did.
    const auto period_ns = static_cast<int64_t>(owner.context.period_ns);
    if (has_run_ && interval_ns_ > 100 * period_ns) blocked_ns_ = 0;
    if (is_keels_) return stand_by();

    take_perf_samples(owner);
    sample_blocked(owner, now_ns);
    keep_ring(owner, now_ns);
    sample_unseen_running(owner, now_ns);
    if (waiting_ns_ >= period_ns / 2)
        pay(owner, waiting_ns_, KEEL_WAITING_FOR_CORE, running_frames_, now_ns);
}

}  // namespace keel::sampler
