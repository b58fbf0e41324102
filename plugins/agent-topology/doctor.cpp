// Whether a program started here would find an AMD GPU and, if not, why.
#include "doctor.hpp"

#include <fcntl.h>

#include <cerrno>
#include <cstring>
#include <keel/cpp/plugin.hpp>

#include "files.hpp"
#include "snapshot.hpp"

namespace keel::topology {
namespace {

void check_access(const keel_checkup& checkup, const std::string& device) {
    const int error = open_error(device, O_RDWR);
    if (error == 0) return;
    checkup.report(&checkup, KEEL_HEALTH_LIMITED, device.c_str(), std::strerror(error),
                   error == EACCES ? "join the group that owns it, usually render or video"
                                   : "give the container or the job this device");
}

void check_gpus(const keel_checkup& checkup) {
    const Snapshot& snapshot = take_snapshot(nullptr, KEEL_AGENTS_NO_DRM);
    size_t gpus = 0;
    size_t in_hsa = 0;
    size_t in_hip = 0;
    for (const Node& node : snapshot.machine.nodes) {
        gpus += node.has_gpu();
        in_hsa += node.agent.hsa_device != KEEL_NONE;
        in_hip += node.agent.hip_device != KEEL_NONE;
    }
    if (!snapshot.has_kfd) {
        checkup.report(&checkup, KEEL_HEALTH_LIMITED, "AMD GPUs",
                       "no KFD topology, so traces describe only the CPUs",
                       "if this host has an AMD GPU, load the amdgpu driver");
        return;
    }
    const std::string found = std::to_string(gpus) + " found; HSA sees " + std::to_string(in_hsa) +
                              " and HIP " + std::to_string(in_hip);
    checkup.report(&checkup, in_hip > 0 ? KEEL_HEALTH_OK : KEEL_HEALTH_LIMITED, "AMD GPUs",
                   found.c_str(),
                   in_hip == 0 && gpus > 0
                       ? "check ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES"
                       : nullptr);
    for (const std::string& note : snapshot.notes)
        checkup.report(&checkup, KEEL_HEALTH_LIMITED, "topology", note.c_str(),
                       "`keel agents` shows what is known");

    // One render node that the user may not open fails the whole runtime, hidden or not.
    check_access(checkup, "/dev/kfd");
    for (const Node& node : snapshot.machine.nodes)
        if (node.has_gpu() && node.usable) check_access(checkup, node.render_path());
}

void check(const keel_host* host, const keel_checkup* checkup) {
    guarded(host, [checkup] { check_gpus(*checkup); });
}

}  // namespace

constinit const keel_doctor doctor_service{sizeof(keel_doctor), check};

}  // namespace keel::topology
