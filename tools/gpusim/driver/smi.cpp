// The SMI event stream. Its descriptor is one end of a socket pair, and the bytes that wait in the
// socket are the driver's FIFO.
#include "smi.hpp"

#include <fcntl.h>
#include <keel/gpusim_paging.h>
#include <linux/capability.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstdarg>
#include <cstdio>
#include <mutex>
#include <utility>

#include "kfd.hpp"
#include "truth.hpp"

namespace keel::gpusim {
namespace {

bool since_linux(uint32_t major, uint32_t minor) {
    return settings().linux_version >= major * 100 + minor;
}

bool has_admin_capability() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
    syscall(SYS_capget, &header, sets);
    return (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) != 0;
}

/// A real driver takes none of the program's descriptor numbers, so these keep out of its way.
int private_copy(int fd) {
    constexpr int lowest_private_fd = 512;
    const int high = fcntl(fd, F_DUPFD_CLOEXEC, lowest_private_fd);
    return high >= 0 ? high : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

size_t queued_bytes(int fd, unsigned long request) {
    int bytes = 0;
    return ioctl(fd, request, &bytes) == 0 ? static_cast<size_t>(bytes) : 0;
}

struct Stream {
    uint32_t gpu_id;
    int driver_end;
    int reader_end;  // a copy, to see how full the FIFO is; -1 with --smi-full wait
    bool is_admin;
    uint64_t mask = 0;
    std::string stalled = {};  // in the FIFO, but not yet shown to the reader

    bool wants(uint32_t event, int pid) {
        while (recv(driver_end, &mask, sizeof mask, 0) > 0) continue;  // the last one wins
        const uint32_t last_event =
            since_linux(6, 0) ? KFD_SMI_EVENT_ALL_PROCESS : KFD_SMI_EVENT_GPU_POST_RESET;
        if (event == 0 || event > last_event || !has(event)) return false;
        return pid == 0 || pid == getpid() ||
               (is_admin && (has(KFD_SMI_EVENT_ALL_PROCESS) || since_linux(6, 16)));
    }
    [[nodiscard]] bool has(uint32_t event) const {
        return (mask & KFD_SMI_EVENT_MASK_FROM_INDEX(event)) != 0;
    }

    [[nodiscard]] bool has_unread_bytes() const { return queued_bytes(driver_end, SIOCOUTQ) != 0; }

    [[nodiscard]] bool has_room_for(size_t bytes) const {
        while (settings().smi_waits && has_unread_bytes()) usleep(20);
        const size_t fifo_bytes = since_linux(6, 13) ? 8192 : 1024;
        return queued_bytes(reader_end, FIONREAD) + stalled.size() + bytes <= fifo_bytes;
    }

    /// Linux 5 gives 8 bytes a read, which packets of that size imitate.
    void deliver(std::string_view bytes) const {
        const size_t step = since_linux(6, 0) ? bytes.size() : 8;
        for (size_t at = 0; at < bytes.size(); at += step)
            send(driver_end, &bytes[at], std::min(step, bytes.size() - at), MSG_NOSIGNAL);
    }
};

struct Streams {
    std::mutex mutex;
    std::vector<Stream> all;
    bool stalled = false;
    std::atomic<uint32_t> resets;
};

/// Returns how many streams dropped the line.
[[gnu::format(printf, 4, 5)]] uint32_t report(uint32_t gpu_id, uint32_t event, int pid,
                                              const char* format, ...) {
    char text[KFD_SMI_EVENT_MSG_SIZE];
    size_t length = snprintf(text, sizeof text, "%x ", event);
    va_list arguments;
    va_start(arguments, format);
    length += vsnprintf(text + length, sizeof text - length, format, arguments);
    va_end(arguments);
    length = std::min(length, sizeof text - 1);
    text[length] = '\n';
    const std::string_view line(text, length + 1);  // may hold a NUL

    uint32_t dropped = 0;
    auto& streams = per_process<Streams>();
    const std::lock_guard lock(streams.mutex);
    for (Stream& stream : streams.all) {
        if (stream.gpu_id != gpu_id || !stream.wants(event, pid)) continue;
        if (!stream.has_room_for(line.size()))
            ++dropped;
        else if (streams.stalled)
            stream.stalled += line;
        else
            stream.deliver(line);
    }
    Truth("smi").add("gpu_id", gpu_id).add("line", line.substr(0, length)).add("dropped", dropped);
    return dropped;
}

}  // namespace

int open_smi_events(kfd_ioctl_smi_events_args& arguments) {
    if (find_gpu(arguments.gpuid) == nullptr) return -EINVAL;
    int ends[2];
    const int type = since_linux(6, 0) ? SOCK_STREAM : SOCK_SEQPACKET;
    if (socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends) != 0) return -errno;
    const int room = 1 << 20;  // a socket charges each line hundreds of bytes
    setsockopt(ends[1], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    auto& streams = per_process<Streams>();
    const std::lock_guard lock(streams.mutex);
    streams.all.push_back({.gpu_id = arguments.gpuid,
                           .driver_end = private_copy(ends[1]),
                           .reader_end = settings().smi_waits ? -1 : private_copy(ends[0]),
                           .is_admin = has_admin_capability()});
    close(ends[1]);
    arguments.anon_fd = ends[0];
    return 0;
}

void report_migration_start(const Migration& migration) {
    const auto& [pages, from, to, prefetch, preferred, trigger] = migration;
    report(from | to, KFD_SMI_EVENT_MIGRATE_START, getpid(), "%lu -%d @%lx(%lx) %x->%x %x:%x %u",
           now_ns(), getpid(), pages.first, pages.count, from, to, prefetch, preferred, trigger);
}

void report_migration_end(const Migration& migration) {
    const auto& [pages, from, to, prefetch, preferred, trigger] = migration;
    report(from | to, KFD_SMI_EVENT_MIGRATE_END, getpid(), "%lu -%d @%lx(%lx) %x->%x %u%s",
           now_ns(), getpid(), pages.first, pages.count, from, to, trigger,
           since_linux(6, 13) ? " 0" : "");
}

void report_fault_start(uint32_t gpu_id, uint64_t page, bool is_write) {
    report(gpu_id, KFD_SMI_EVENT_PAGE_FAULT_START, getpid(), "%lu -%d @%lx(%x) %c", now_ns(),
           getpid(), page, gpu_id, is_write ? 'W' : 'R');
}

void report_fault_end(uint32_t gpu_id, uint64_t page) {
    report(gpu_id, KFD_SMI_EVENT_PAGE_FAULT_END, getpid(), "%lu -%d @%lx(%x) M", now_ns(), getpid(),
           page, gpu_id);
}

void report_unmap(uint32_t gpu_id, Pages pages, uint32_t trigger) {
    report(gpu_id, KFD_SMI_EVENT_UNMAP_FROM_GPU, getpid(), "%lu -%d @%lx(%lx) %x %u", now_ns(),
           getpid(), pages.first, pages.count, gpu_id, trigger);
}

void report_eviction(uint32_t trigger) {
    for (const Node* gpu : gpus())
        report(gpu->gpu_id, KFD_SMI_EVENT_QUEUE_EVICTION, getpid(), "%lu -%d %x %u", now_ns(),
               getpid(), gpu->gpu_id, trigger);
}

void report_restore(bool failed) {
    const char tail = failed ? 'R' : since_linux(6, 19) ? '0' : '\0';
    for (const Node* gpu : gpus()) {
        const uint32_t id = gpu->gpu_id;
        if (failed || since_linux(6, 12))
            report(id, KFD_SMI_EVENT_QUEUE_RESTORE, getpid(), "%lu -%d %x %c", now_ns(), getpid(),
                   id, tail);
        else
            report(id, KFD_SMI_EVENT_QUEUE_RESTORE, getpid(), "%lu -%d %x", now_ns(), getpid(), id);
    }
}

}  // namespace keel::gpusim

using namespace keel::gpusim;

void keel_gpusim_evict_queues(uint32_t trigger, uint32_t failed_restores) {
    report_eviction(trigger);
    while (failed_restores-- > 0) report_restore(true);
    report_restore(false);
}

void keel_gpusim_reset(const char* cause) {
    const uint32_t sequence = ++per_process<Streams>().resets;
    const std::string tail = since_linux(6, 12) ? std::string(" ") + cause : "";
    for (const uint32_t event : {KFD_SMI_EVENT_GPU_PRE_RESET, KFD_SMI_EVENT_GPU_POST_RESET})
        report(gpus().at(0)->gpu_id, event, 0, "%x%s", sequence, tail.c_str());
}

uint32_t keel_gpusim_smi_event(uint32_t event, int pid, const char* payload) {
    return report(gpus().at(0)->gpu_id, event, pid, "%s", payload);
}

uint32_t keel_gpusim_smi_idle_readers(uint32_t event) {
    auto& streams = per_process<Streams>();
    const std::lock_guard lock(streams.mutex);
    uint32_t readers = 0;
    for (Stream& stream : streams.all)
        if (stream.gpu_id == gpus().at(0)->gpu_id && stream.wants(event, getpid()) &&
            !stream.has_unread_bytes())
            ++readers;
    return readers;
}

void keel_gpusim_smi_stall(int stalled) {
    auto& streams = per_process<Streams>();
    const std::lock_guard lock(streams.mutex);
    streams.stalled = stalled != 0;
    if (streams.stalled) return;
    for (Stream& stream : streams.all) stream.deliver(std::exchange(stream.stalled, {}));
}
