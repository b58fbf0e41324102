// AMD's aqlprofile library, which turns a list of events into packets that count them.
#pragma once

#include <keel/ext/hsa_queues.h>

#include <memory>
#include <tuple>

#include "model/planner.hpp"
#include "runtime.hpp"

namespace keel::pal {

inline constexpr const char* aqlprofile_file = "libhsa-amd-aqlprofile64.so";
inline constexpr const char* aqlprofile_advice =
    "install ROCm's hsa-amd-aqlprofile package, or add its folder to LD_LIBRARY_PATH";

/// "aqlprofile 2.0 (PATH)", from the library's two version functions.
std::string aqlprofile_identity(uint32_t (*major)(), uint32_t (*minor)());

/// The library, as one run of the runtime loaded it. All here throws std::runtime_error.
class Aqlprofile {
public:
    explicit Aqlprofile(const keel_hsa_queues& queues);

    [[nodiscard]] std::string identity() const;
    /// `chip` with the blocks, instances and registers that the library admits for this GPU.
    [[nodiscard]] Chip fitted(Chip chip, hsa_agent_t gpu) const;

private:
    friend class Profile;

    [[nodiscard]] std::optional<hsa_ven_amd_aqlprofile_id_query_t> find_block(
        const std::string& name, hsa_agent_t gpu) const;
    void require(hsa_status_t status, const char* function) const;

    const void* api_;
    hsa_ven_amd_aqlprofile_pfn_t table_{};
    hsa_amd_memory_pool_t pool_{};  // uncached host memory
};

/// The packets and buffers that count one pass on one GPU, for one kernel at a time.
class Profile {
public:
    /// Unless it `trusts_zero`, an event that reads 0 is taken not to have been counted.
    Profile(const Aqlprofile& library, hsa_agent_t gpu, Pass pass, bool trusts_zero);

    [[nodiscard]] const Pass& pass() const { return pass_; }
    [[nodiscard]] const Packet& start() const { return start_; }
    [[nodiscard]] std::span<const Packet> finish() const { return finish_; }

    /// Reads what the finish packets wrote, and readies the buffer for the next kernel. Returns
    /// false if the GPU's counters stood still, and then no reading has a value.
    bool collect();
    /// Those of `pass()[measurement]`, as of the last `collect`.
    [[nodiscard]] std::span<const Reading> readings(size_t measurement) const;

private:
    using EventKey = std::tuple<uint32_t, uint32_t, uint32_t>;  // block, instance, event
    using Buffer = std::unique_ptr<void, decltype(&hsa_amd_memory_pool_free)>;

    void list_events();
    void add_liveness_event();
    void allocate(hsa_ven_amd_aqlprofile_descriptor_t& descriptor);
    void add_sample(const hsa_ven_amd_aqlprofile_info_data_t& sample);
    void mark_unwritten() const;

    const Aqlprofile& library_;
    Pass pass_;
    bool trusts_zero_;
    std::vector<hsa_ven_amd_aqlprofile_event_t> events_;
    hsa_ven_amd_aqlprofile_profile_t profile_{};
    std::vector<Buffer> buffers_;
    Packet start_{};
    std::vector<Packet> finish_;

    /// Those of each measurement's inputs, in order, and then of the liveness event.
    std::vector<Reading> readings_;
    std::vector<size_t> first_reading_;
    std::map<EventKey, std::vector<size_t>> readings_of_event_;
};

}  // namespace keel::pal
