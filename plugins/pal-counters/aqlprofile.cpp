#include "aqlprofile.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

namespace keel::pal {
namespace {

/// HSA_AMD_MEMORY_POOL_EXECUTABLE_FLAG, which the headers have from ROCm 6.4 on.
constexpr uint32_t executable_flag = 1 << 2;

hsa_amd_memory_pool_t kernarg_pool(const keel_hsa_queues& queues) {
    struct Search {
        const void* api;
        hsa_amd_memory_pool_t pool;
    } search{queues.original_api(), {}};
    const auto visit = [](hsa_amd_memory_pool_t pool, void* user) {
        auto& self = *static_cast<Search*>(user);
        uint32_t flags = 0;
        hsa::amd::memory_pool_get_info.get(self.api)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS,
                                                     &flags);
        if ((flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) == 0) return HSA_STATUS_SUCCESS;
        self.pool = pool;
        return HSA_STATUS_INFO_BREAK;
    };
    for (uint32_t i = 0; const keel_hsa_agent* agent = queues.agent_at(i); ++i)
        if (!agent->is_gpu && hsa::amd::agent_iterate_memory_pools.get(search.api)(
                                  {agent->handle}, visit, &search) == HSA_STATUS_INFO_BREAK)
            return search.pool;
    throw std::runtime_error("the runtime offers no host memory for the results");
}

}  // namespace

Aqlprofile::Aqlprofile(const keel_hsa_queues& queues) : api_(queues.original_api()) {
    // Only this status tells whether the library is there: the runtime always claims support.
    if (hsa::core(api_).hsa_system_get_major_extension_table_fn(
            HSA_EXTENSION_AMD_AQLPROFILE, hsa_ven_amd_aqlprofile_VERSION_MAJOR, sizeof table_,
            &table_) != HSA_STATUS_SUCCESS)
        throw std::runtime_error(std::string("the HSA runtime could not load ") + aqlprofile_file +
                                 "; " + aqlprofile_advice);
    pool_ = kernarg_pool(queues);
}

std::string aqlprofile_identity(uint32_t (*major)(), uint32_t (*minor)()) {
    Dl_info info{};
    dladdr(reinterpret_cast<void*>(major), &info);
    return "aqlprofile " + std::to_string(major()) + "." + std::to_string(minor()) + " (" +
           (info.dli_fname != nullptr ? info.dli_fname : aqlprofile_file) + ")";
}

std::string Aqlprofile::identity() const {
    return aqlprofile_identity(table_.hsa_ven_amd_aqlprofile_version_major,
                               table_.hsa_ven_amd_aqlprofile_version_minor);
}

void Aqlprofile::require(hsa_status_t status, const char* function) const {
    if (status == HSA_STATUS_SUCCESS) return;
    const char* cause = nullptr;
    table_.hsa_ven_amd_aqlprofile_error_string(&cause);
    throw std::runtime_error(std::string("aqlprofile's ") + function +
                             " failed: " + (cause != nullptr ? cause : "no cause given"));
}

std::optional<hsa_ven_amd_aqlprofile_id_query_t> Aqlprofile::find_block(const std::string& name,
                                                                        hsa_agent_t gpu) const {
    const hsa_ven_amd_aqlprofile_profile_t profile{gpu};
    hsa_ven_amd_aqlprofile_id_query_t query{name.c_str()};
    if (table_.hsa_ven_amd_aqlprofile_get_info(&profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID,
                                               &query) != HSA_STATUS_SUCCESS)
        return std::nullopt;
    return query;
}

Chip Aqlprofile::fitted(Chip chip, hsa_agent_t gpu) const {
    std::map<std::string, Block> blocks;
    for (auto [name, block] : chip.blocks) {
        const auto found = find_block(name, gpu);
        if (!found) continue;
        const hsa_ven_amd_aqlprofile_event_t event{
            static_cast<hsa_ven_amd_aqlprofile_block_name_t>(found->id)};
        const hsa_ven_amd_aqlprofile_profile_t profile{gpu, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC,
                                                       &event, 1};
        uint32_t registers = 0;
        require(table_.hsa_ven_amd_aqlprofile_get_info(
                    &profile, HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS, &registers),
                "get_info");
        block.registers = std::min(block.registers, registers);
        block.instances = found->instance_count;
        blocks[name] = block;
    }
    if (blocks.empty()) throw std::runtime_error(identity() + " does not support this GPU");
    chip.blocks = std::move(blocks);
    return chip;
}

Profile::Profile(const Aqlprofile& library, hsa_agent_t gpu, Pass pass, bool trusts_zero)
    : library_(library),
      pass_(std::move(pass)),
      trusts_zero_(trusts_zero),
      profile_{gpu, HSA_VEN_AMD_AQLPROFILE_EVENT_TYPE_PMC} {
    const hsa_ven_amd_aqlprofile_pfn_t& table = library.table_;
    list_events();
    // Without buffers, `start` gives their sizes. Those from `get_info` can be too small, and
    // `start` overruns a short buffer before it complains.
    library.require(table.hsa_ven_amd_aqlprofile_start(&profile_, nullptr), "start");
    allocate(profile_.command_buffer);
    allocate(profile_.output_buffer);
    library.require(table.hsa_ven_amd_aqlprofile_start(&profile_, &start_.pm4), "start");

    // Where the library has no `read`, its `stop` copies the counts.
    if (Packet read{};
        table.hsa_ven_amd_aqlprofile_read(&profile_, &read.pm4) == HSA_STATUS_SUCCESS)
        finish_.push_back(read);
    library.require(table.hsa_ven_amd_aqlprofile_stop(&profile_, &finish_.emplace_back().pm4),
                    "stop");

    start_.pm4.header = ordered_header(HSA_PACKET_TYPE_VENDOR_SPECIFIC);
    for (Packet& packet : finish_) packet.pm4.header = start_.pm4.header;
    mark_unwritten();
}

/// An event that is listed twice would take two registers.
void Profile::list_events() {
    for (const Measurement& measurement : pass_) {
        first_reading_.push_back(readings_.size());
        for (const Selection& input : measurement.inputs) {
            const uint32_t block = library_.find_block(input.block, profile_.agent).value().id;
            for (const uint32_t instance : input.instances)
                readings_of_event_[{block, instance, input.event}].push_back(readings_.size());
            readings_.emplace_back();
        }
    }
    add_liveness_event();
    for (const auto& entry : readings_of_event_) {
        const auto [block, instance, event] = entry.first;
        events_.push_back(
            {static_cast<hsa_ven_amd_aqlprofile_block_name_t>(block), instance, event});
    }
    profile_.events = events_.data();
    profile_.event_count = static_cast<uint32_t>(events_.size());
}

/// Adds an event that shows whether the counters ran at all. Any event of the pass may correctly
/// read 0, but GRBM's event 0 counts every cycle. If both of GRBM's registers are taken, their
/// events are used instead, since they count cycles of work.
void Profile::add_liveness_event() {
    constexpr int registers = 2;
    const auto block = library_.find_block("GRBM", profile_.agent);
    if (!block) return;
    const auto is_in_block = [&](const auto& entry) {
        return std::get<0>(entry.first) == block->id;
    };
    if (std::ranges::count_if(readings_of_event_, is_in_block) >= registers) return;
    readings_of_event_[{block->id, 0, 0}].push_back(readings_.size());
    readings_.emplace_back();
}

void Profile::allocate(hsa_ven_amd_aqlprofile_descriptor_t& descriptor) {
    const void* api = library_.api_;
    auto* allocate = hsa::amd::memory_pool_allocate.get(api);
    // Runtimes that refuse the flag make all host memory executable.
    if (allocate(library_.pool_, descriptor.size, executable_flag, &descriptor.ptr) !=
        HSA_STATUS_SUCCESS)
        check(allocate(library_.pool_, descriptor.size, 0, &descriptor.ptr),
              "hsa_amd_memory_pool_allocate");
    buffers_.emplace_back(descriptor.ptr, hsa::amd::memory_pool_free.get(api));
    check(hsa::amd::agents_allow_access.get(api)(1, &profile_.agent, nullptr, descriptor.ptr),
          "hsa_amd_agents_allow_access");
}

void Profile::mark_unwritten() const {
    constexpr int all_bits_set = 0xff;
    memset(profile_.output_buffer.ptr, all_bits_set, profile_.output_buffer.size);
}

void Profile::add_sample(const hsa_ven_amd_aqlprofile_info_data_t& sample) {
    const hsa_ven_amd_aqlprofile_event_t& event = sample.pmc_data.event;
    const auto found =
        readings_of_event_.find({event.block_name, event.block_index, event.counter_id});
    if (found == readings_of_event_.end()) return;
    // The start packet zeroes the registers. One of 32 bits, as in gfx11's SQ, leaves the upper
    // half of its slot unwritten.
    constexpr uint32_t narrow_bits = 32;
    constexpr uint32_t wide_bits = 64;
    const uint64_t end = sample.pmc_data.result;
    for (const size_t reading : found->second) {
        if (end == UINT64_MAX)
            readings_[reading].spoil();
        else
            readings_[reading].add(
                {0, end, end >> narrow_bits == UINT32_MAX ? narrow_bits : wide_bits});
    }
}

bool Profile::collect() {
    std::fill(readings_.begin(), readings_.end(), Reading());
    const hsa_status_t status = library_.table_.hsa_ven_amd_aqlprofile_iterate_data(
        &profile_,
        [](hsa_ven_amd_aqlprofile_info_type_t type, hsa_ven_amd_aqlprofile_info_data_t* sample,
           void* self) {
            if (type == HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA)
                static_cast<Profile*>(self)->add_sample(*sample);
            return HSA_STATUS_SUCCESS;
        },
        this);
    const bool has_counted = std::ranges::any_of(readings_, &Reading::has_moved);
    for (Reading& reading : readings_)
        if (status != HSA_STATUS_SUCCESS || !(reading.has_moved() || (has_counted && trusts_zero_)))
            reading.spoil();
    mark_unwritten();
    return has_counted;
}

std::span<const Reading> Profile::readings(size_t measurement) const {
    return {&readings_[first_reading_[measurement]], pass_[measurement].inputs.size()};
}

}  // namespace keel::pal
