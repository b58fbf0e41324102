// The SMI event stream. Its descriptor is one end of a socket pair.
#include <sys/socket.h>

#include <cinttypes>
#include <cstdio>
#include <mutex>

#include "kfd.hpp"
#include "truth.hpp"

namespace keel::gpusim {
namespace {

struct Listener {
    uint32_t gpu_id;
    int fd;
    uint64_t mask = 0;
};

struct Listeners {
    std::mutex mutex;
    std::vector<Listener> all;
};

}  // namespace

int open_smi_events(kfd_ioctl_smi_events_args& arguments) {
    if (find_gpu(arguments.gpuid) == nullptr) return -EINVAL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    auto& listeners = per_process<Listeners>();
    const std::lock_guard lock(listeners.mutex);
    listeners.all.push_back({arguments.gpuid, ends[0]});
    arguments.anon_fd = ends[1];
    return 0;
}

void send_smi_event(uint32_t gpu_id, int event, const char* body) {
    char line[KFD_SMI_EVENT_MSG_SIZE];
    const int length =
        snprintf(line, sizeof line, "%x %" PRIu64 " -%d %s\n", event, now_ns(), getpid(), body);
    Truth("smi").add("gpu_id", gpu_id).add("line", std::string_view(line, length - 1));
    auto& listeners = per_process<Listeners>();
    const std::lock_guard lock(listeners.mutex);
    for (Listener& listener : listeners.all) {
        // The last mask that was written wins.
        while (recv(listener.fd, &listener.mask, sizeof listener.mask, 0) > 0) continue;
        if (listener.gpu_id == gpu_id &&
            (listener.mask & KFD_SMI_EVENT_MASK_FROM_INDEX(event)) != 0)
            send(listener.fd, line, length, MSG_NOSIGNAL);
    }
}

}  // namespace keel::gpusim
