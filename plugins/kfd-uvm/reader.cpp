#include "reader.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <base/threads.hpp>
#include <cstring>

namespace keel::kfd {
namespace {

constexpr size_t read_bytes = 8192;  // the largest FIFO, so that a read shows how full it was

// A backlog grows to its full size only in a storm: a burst of many thousands of events a second.
constexpr size_t usual_backlog_bytes = 64 << 10;

// The program can close the descriptor that wakes the draining thread; this bounds the wait.
constexpr int poll_timeout_ms = 500;

// A storm of other processes' events must not hold up the exit.
constexpr size_t last_drain_bytes = 8 * read_bytes;

// A lone event, such as the VM fault before an abort, wakes the recording thread at once. In a
// storm that thread runs on a timer instead. This saves the draining thread the wake-ups, and on a
// busy core each expiry lets the scheduler pick that thread, which might else wait for a whole
// tick.
constexpr timespec rest = {.tv_sec = 0, .tv_nsec = 200'000};
constexpr int rests_until_idle = 5;

// A thread that wakes for each line of a storm uses more than its share of a busy core, and the
// scheduler then makes it wait for milliseconds. So above some 45,000 lines a second the draining
// thread lets a few gather, unless it has just found half of the smallest FIFO in use.
constexpr uint64_t storm_ns_per_byte = 400;
constexpr int storm_reads = 4;  // a timer costs more than a wake-up, so a short burst sets none
constexpr timespec gathering = {.tv_sec = 0, .tv_nsec = 40'000};
constexpr size_t half_fifo_bytes = 512;

/// Since Linux 6.12 a thread that asks for a short time slice may interrupt a busy core when it
/// wakes. That needs no privilege, and older kernels ignore it.
void ask_for_prompt_wakeups() {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes{};  // struct sched_attr, whose header clashes with glibc's
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0) return;
    attributes.runtime_ns = 100'000;  // the shortest
    if (attributes.policy == SCHED_OTHER) syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

Reader::Reader(Host host, Machine machine, std::vector<Descriptor> streams)
    : host_(host),
      streams_(std::move(streams)),
      wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"),
      recorder_(host, std::move(machine)) {
    backlog_.reserve(usual_backlog_bytes);
    recording_thread_ = start_thread("keel-kfd-record", &Reader::record_backlog);
    try {
        draining_thread_ = start_thread("keel-kfd-drain", &Reader::drain_streams);
    } catch (...) {
        end_recording();
        throw;
    }
}

Reader::~Reader() {
    stopping_ = true;
    if (wake_.is_intact()) eventfd_write(wake_.fd(), 1);
    draining_thread_.join();
    end_recording();
}

void Reader::close_descriptors() {
    for (Descriptor& stream : streams_) stream.release();
    wake_.release();
}

base::Thread Reader::start_thread(const char* name, void (Reader::*body)()) {
    return base::start_thread(
        name, [this, body] { guarded(host_, [&] { (this->*body)(); }); }, base::small_stack_bytes);
}

void Reader::drain_streams() {
    ask_for_prompt_wakeups();
    prctl(PR_SET_TIMERSLACK, 1000);  // the usual 50 us would more than double `gathering`
    std::vector<pollfd> watched;
    for (const Descriptor& stream : streams_) watched.push_back({stream.fd(), POLLIN, 0});
    watched.push_back({wake_.fd(), POLLIN, 0});

    uint64_t drained_ns = 0;
    int storm_level = 0;
    while (!stopping_) {
        if (poll(watched.data(), watched.size(), poll_timeout_ms) < 0 && errno != EINTR) {
            stream_gone_ = true;
            break;
        }
        size_t most_bytes = 0;
        for (size_t gpu = 0; gpu < streams_.size(); ++gpu) {
            const ssize_t bytes = watched[gpu].revents != 0 ? drain(gpu) : 0;
            if (bytes < 0) watched[gpu].fd = -1;
            if (bytes > 0) most_bytes = std::max(most_bytes, static_cast<size_t>(bytes));
        }
        // Unless we are stopping, the program has closed this descriptor and may reuse its number.
        if (watched.back().revents != 0) watched.back().fd = -1;
        const uint64_t previous_ns = std::exchange(drained_ns, host_->now_ns());
        const bool is_quick = drained_ns - previous_ns < most_bytes * storm_ns_per_byte;
        storm_level = std::clamp(storm_level + (is_quick ? 1 : -1), 0, 2 * storm_reads);
        if (storm_level > storm_reads && most_bytes < half_fifo_bytes)
            nanosleep(&gathering, nullptr);
    }
    for (size_t gpu = 0; gpu < streams_.size(); ++gpu) {
        size_t total = 0;
        for (ssize_t bytes = 0; total < last_drain_bytes && (bytes = drain(gpu)) > 0;)
            total += static_cast<size_t>(bytes);
    }
}

ssize_t Reader::drain(size_t gpu) {
    char buffer[sizeof(ReadHeader) + read_bytes];
    char* const text = buffer + sizeof(ReadHeader);
    const ssize_t bytes =
        streams_[gpu].is_intact() ? read(streams_[gpu].fd(), text, read_bytes) : 0;
    if (bytes < 0 && (errno == EAGAIN || errno == EINTR || errno == ENOMEM)) return 0;
    if (bytes <= 0) {
        stream_gone_ = true;
        backlog_changed_.notify_one();
        return -1;
    }
    const ReadHeader header{host_->now_ns(), static_cast<uint32_t>(gpu),
                            static_cast<uint32_t>(bytes)};
    std::memcpy(buffer, &header, sizeof header);
    {
        const std::lock_guard lock(mutex_);
        const size_t needed_bytes = backlog_.size() + sizeof header + header.bytes;
        if (needed_bytes > backlog_.capacity()) backlog_.reserve(backlog_bytes);
        if (needed_bytes <= backlog_bytes)
            backlog_.insert(backlog_.end(), buffer, text + bytes);
        else
            dropped_lines_ += static_cast<uint64_t>(std::count(text, text + bytes, '\n'));
    }
    backlog_changed_.notify_one();
    return bytes;
}

void Reader::record_backlog() {
    std::vector<char> batch;
    batch.reserve(usual_backlog_bytes);
    ask_for_prompt_wakeups();
    bool gone_reported = false;
    int rests_left = 0;
    for (bool last = false; !last;) {
        uint64_t dropped_lines = 0;
        {
            std::unique_lock lock(mutex_);
            backlog_changed_.wait(lock, [&] {
                return rests_left > 0 || !backlog_.empty() || drained_ ||
                       (stream_gone_ && !gone_reported);
            });
            batch.swap(backlog_);
            dropped_lines = std::exchange(dropped_lines_, 0);
            last = drained_;
        }
        for (size_t at = 0; at < batch.size();) {
            ReadHeader header{};
            std::memcpy(&header, &batch[at], sizeof header);
            at += sizeof header;
            recorder_.add(header.gpu, {&batch[at], header.bytes}, header.ns);
            at += header.bytes;
        }
        rests_left = batch.empty() ? rests_left - 1 : rests_until_idle;
        batch.clear();
        if (rests_left == 0) recorder_.flush();
        if (dropped_lines != 0)
            host_.lost(dropped_lines, "KFD's events came faster than the trace took them");
        if (stream_gone_ && !std::exchange(gone_reported, true))
            host_.lost(KEEL_LOST_UNKNOWN, "the program closed a KFD event stream");
        if (!stopping_) nanosleep(&rest, nullptr);
    }
    recorder_.finish();
}

void Reader::end_recording() {
    {
        const std::lock_guard lock(mutex_);
        drained_ = true;
    }
    backlog_changed_.notify_one();
    recording_thread_.join();
}

}  // namespace keel::kfd
