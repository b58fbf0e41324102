#include "perf_ring.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <system_error>

namespace keel::sampler {
namespace {

/// Seven samples; or, if locked memory is short, down to one.
constexpr size_t usual_ring_bytes = 128 << 10;
constexpr size_t least_ring_bytes = 32 << 10;

int open_event(uint32_t tid, uint64_t period_ns, bool wakes, bool in_kernel) {
    perf_event_attr event{};
    event.size = sizeof event;
    event.type = PERF_TYPE_SOFTWARE;
    event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.sample_period = period_ns;
    event.sample_type =
        PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = stacks::perf_register_mask;
    event.sample_stack_user = copied_stack_bytes;
    event.use_clockid = 1;
    event.clockid = CLOCK_BOOTTIME;
    event.mmap = 1;
    event.exclude_hv = 1;
    event.wakeup_events = wakes ? 1 : 0;
    event.exclude_kernel = in_kernel ? 0 : 1;
    return static_cast<int>(
        syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

/// The words of a record, after its header.
class Words {
public:
    explicit Words(std::string_view record) : rest_(record.substr(sizeof(perf_event_header))) {}

    std::string_view bytes(uint64_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(taken.size());
        return taken;
    }
    uint64_t next() {
        uint64_t word = 0;
        bytes(sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
        return word;
    }

private:
    std::string_view rest_;
};

std::optional<Snapshot> snapshot_in(Words words) {
    Snapshot snapshot;
    snapshot.time_ns = words.next();
    snapshot.weight_ns = words.next();
    if (words.next() != PERF_SAMPLE_REGS_ABI_64) return {};
    snapshot.registers.fp = words.next();
    snapshot.registers.sp = words.next();
    snapshot.registers.pc = words.next();
    const std::string_view room = words.bytes(words.next());
    snapshot.stack = room.substr(0, words.next());
    return snapshot;
}

}  // namespace

PerfRing::PerfRing(uint32_t tid, uint64_t period_ns, bool wakes)
    : descriptor_(open_event(tid, period_ns, wakes, true)), sees_kernel_(descriptor_ >= 0) {
    if (descriptor_ < 0 && errno == EACCES) descriptor_ = open_event(tid, period_ns, wakes, false);
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
    for (data_bytes_ = usual_ring_bytes; data_bytes_ >= least_ring_bytes; data_bytes_ /= 2) {
        void* ring = mmap(nullptr, stacks::page_bytes + data_bytes_, PROT_READ | PROT_WRITE,
                          MAP_SHARED, descriptor_, 0);
        header_ = static_cast<perf_event_mmap_page*>(ring);
        if (ring != MAP_FAILED) return;
    }
    close(descriptor_);
    throw std::system_error(ENOMEM, std::generic_category());
}

PerfRing::~PerfRing() {
    munmap(header_, stacks::page_bytes + data_bytes_);
    close(descriptor_);
}

bool PerfRing::has_records() const {
    return __atomic_load_n(&header_->data_head, __ATOMIC_ACQUIRE) != header_->data_tail;
}

void PerfRing::copy_out(uint64_t position, size_t bytes, std::string& out) const {
    const char* data = reinterpret_cast<const char*>(header_) + stacks::page_bytes;
    const size_t at = position % data_bytes_;
    const size_t before_wrap = std::min(bytes, data_bytes_ - at);
    out.assign(data + at, before_wrap).append(data, bytes - before_wrap);
}

uint64_t PerfRing::drain(AddressSpace& space, const std::function<void(const Snapshot&)>& visit) {
    uint64_t lost = 0;
    std::string record;
    // Only what is there now, since a thread that maps code may fill the ring without end.
    const uint64_t head = __atomic_load_n(&header_->data_head, __ATOMIC_ACQUIRE);
    for (uint64_t tail = header_->data_tail; tail < head;) {
        perf_event_header header{};
        copy_out(tail, sizeof header, record);
        std::memcpy(&header, record.data(), sizeof header);
        copy_out(tail, std::max<size_t>(header.size, sizeof header), record);
        __atomic_store_n(&header_->data_tail, tail += record.size(), __ATOMIC_RELEASE);

        Words words(record);
        if (header.type == PERF_RECORD_SAMPLE) {
            if (const auto snapshot = snapshot_in(words)) visit(*snapshot);
        } else if (header.type == PERF_RECORD_MMAP) {
            words.next();  // the process and the thread
            const uint64_t begin = words.next();
            space.note_mapping({begin, begin + words.next()});
        } else if (header.type == PERF_RECORD_LOST) {
            words.next();  // the event
            lost += words.next();
        }
    }
    return lost;
}

}  // namespace keel::sampler
