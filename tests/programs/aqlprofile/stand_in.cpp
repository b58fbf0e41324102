// A stand-in for aqlprofile on gfx90a and gfx942: it writes PM4 commands for the same registers,
// and is as strict about limits and buffers. Two variables change it:
//   AQLPROFILE_READ_API=0   as in the real one: `read` fails, and `stop` copies the counts
//   STAND_IN_SQ_DWORDS=N    copy N dwords of each SQ count: 1 as on gfx11, 0 for a dead block
#include <hsa/hsa_ext_amd.h>
#include <hsa/hsa_ven_amd_aqlprofile.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Event = hsa_ven_amd_aqlprofile_event_t;
using Profile = hsa_ven_amd_aqlprofile_profile_t;
using Packet = hsa_ext_amd_aql_pm4_packet_t;
using Words = std::vector<uint32_t>;

constexpr uint32_t grbm_gfx_index = 0xc200;
constexpr uint32_t cp_perfmon_cntl = 0xd808;
constexpr uint32_t all_engines = 1U << 31;
constexpr uint32_t all_instances = 1U << 30;
constexpr uint32_t all_arrays = 1U << 29;
enum PerfmonState : uint32_t { reset = 0, counting = 1, stopped = 2, sample = 1 << 10 };

struct Block {
    const char* name;
    uint32_t id;
    bool per_engine;
    uint32_t instances;  // 0: as many as the chip has L2 channels
    Words selects;
    Words values;  // of the low dword
    int high_offset = 1;
};

#define BLOCK(name) #name, HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_##name
const auto& blocks = *new std::vector<Block>{
    {BLOCK(GRBM), false, 1, {0xd840, 0xd841}, {0xd040, 0xd043}},
    {BLOCK(SQ),
     true,
     1,
     {0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7},
     {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce}},
    {BLOCK(TA), true, 16, {0xdac0, 0xdac2}, {0xd2c0, 0xd2c2}},
    {BLOCK(TD), true, 16, {0xdb00, 0xdb02}, {0xd300, 0xd302}},
    {BLOCK(TCP), true, 16, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, {0xd340, 0xd342, 0xd344, 0xd346}},
    {BLOCK(TCC), false, 0, {0xdb80, 0xdb82, 0xdb84, 0xdb85}, {0xd380, 0xd382, 0xd384, 0xd386}},
    {BLOCK(CPC), false, 1, {0xd809, 0xd803}, {0xd006, 0xd004}},
    {BLOCK(CPF), false, 1, {0xd807, 0xd805}, {0xd00a, 0xd008}},
    {BLOCK(SPI),
     true,
     1,
     {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
     {0xd181, 0xd183, 0xd185, 0xd187, 0xd189, 0xd18b},
     -1},
};

char last_error[256];

int variable(const char* name, int unset) {
    const char* text = getenv(name);
    return text != nullptr ? atoi(text) : unset;
}

struct Gpu {
    uint32_t xccs = 1;
    uint32_t engines = 0;  // in each XCC
    uint32_t l2_channels = 0;

    explicit Gpu(hsa_agent_t agent) {
        uint32_t num_xcc = 0xa111;  // an attribute that ROCr 5.2 does not know
        char name[64] = {};
        hsa_agent_get_info(agent, HSA_AGENT_INFO_NAME, name);
        l2_channels = strcmp(name, "gfx90a") == 0 ? 32 : strcmp(name, "gfx942") == 0 ? 16 : 0;
        if (l2_channels == 0) throw std::runtime_error("unknown GPU");
        hsa_agent_get_info(agent, static_cast<hsa_agent_info_t>(num_xcc), &xccs);
        hsa_agent_get_info(
            agent, static_cast<hsa_agent_info_t>(HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES), &engines);
        engines /= xccs;
    }

    [[nodiscard]] uint32_t instances(const Block& block) const {
        return block.instances != 0 ? block.instances : l2_channels;
    }

    [[nodiscard]] const Block& block_of(const Event& event) const {
        for (const Block& block : blocks)
            if (block.id == event.block_name && event.block_index < instances(block)) return block;
        throw std::runtime_error("bad block or instance");
    }

    /// Calls `visit(xcc, index of the event, engine)` in the order of the output buffer.
    template <class Visit>
    void for_each_sample(const Profile& profile, Visit visit) const {
        for (uint32_t xcc = 0; xcc < xccs; ++xcc)
            for (uint32_t i = 0; i < profile.event_count; ++i)
                for (uint32_t e = 0; e < (block_of(profile.events[i]).per_engine ? engines : 1);
                     ++e)
                    visit(xcc, i, e);
    }
};

void append(Words& words, uint32_t opcode, const Words& body) {
    words.push_back(3U << 30 | static_cast<uint32_t>(body.size() - 1) << 16 | opcode << 8);
    words.insert(words.end(), body.begin(), body.end());
}

void set_register(Words& words, uint32_t address, uint32_t value) {
    append(words, 0x79, {address - 0xc000, value});  // SET_UCONFIG_REG
}

/// The three command sequences, which lie in the command buffer in this order.
struct Commands {
    Words start;
    Words read;
    Words stop;
    uint32_t output_bytes = 0;

    explicit Commands(const Profile& profile) {
        const Gpu gpu(profile.agent);
        std::map<std::pair<uint32_t, uint32_t>, uint32_t> taken;
        Words slots;
        for (uint32_t i = 0; i < profile.event_count; ++i) {
            const Event& event = profile.events[i];
            const Block& block = gpu.block_of(event);
            slots.push_back(taken[{event.block_name, event.block_index}]++);
            if (slots[i] >= block.selects.size())
                throw std::runtime_error("over the register limit");
            set_register(start, grbm_gfx_index, all_engines | all_arrays | event.block_index);
            set_register(start, block.selects[slots[i]], event.counter_id);
        }
        set_register(start, grbm_gfx_index, all_engines | all_arrays | all_instances);
        append(start, 0x76, {0x20b, 1});  // SET_SH_REG: COMPUTE_PERFCOUNT_ENABLE
        set_register(start, cp_perfmon_cntl, reset);
        set_register(start, cp_perfmon_cntl, counting);

        set_register(read, cp_perfmon_cntl, counting | sample);
        gpu.for_each_sample(profile, [&](uint32_t xcc, uint32_t i, uint32_t engine) {
            const Event& event = profile.events[i];
            const Block& block = gpu.block_of(event);
            const bool is_sq = event.block_name == HSA_VEN_AMD_AQLPROFILE_BLOCK_NAME_SQ;
            Words copy;
            set_register(copy, grbm_gfx_index, engine << 16 | event.block_index);
            for (int dword = 0; dword < (is_sq ? variable("STAND_IN_SQ_DWORDS", 2) : 2); ++dword) {
                const uint64_t to = reinterpret_cast<uintptr_t>(profile.output_buffer.ptr) +
                                    output_bytes + 4U * dword;
                append(copy, 0x40,  // COPY_DATA from a register to memory
                       {5 << 8, block.values[slots[i]] + dword * block.high_offset, 0,
                        static_cast<uint32_t>(to), static_cast<uint32_t>(to >> 32)});
            }
            output_bytes += 8;
            if (gpu.xccs > 1)  // PRED_EXEC
                append(read, 0x23, {1U << (24 + xcc) | static_cast<uint32_t>(copy.size())});
            read.insert(read.end(), copy.begin(), copy.end());
        });

        if (variable("AQLPROFILE_READ_API", 1) == 0) read.swap(stop);
        set_register(stop, cp_perfmon_cntl, stopped);
    }
};

void fill_packet(Packet* packet, const Profile& profile, size_t offset, const Words& commands) {
    uint32_t* buffer = static_cast<uint32_t*>(profile.command_buffer.ptr) + offset;
    memcpy(buffer, commands.data(), commands.size() * 4);
    const auto address = reinterpret_cast<uintptr_t>(buffer);
    Words words;
    append(words, 0x3f,  // INDIRECT_BUFFER
           {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32),
            static_cast<uint32_t>(commands.size()) | 1 << 23});
    words.push_back(10);  // the dwords left in the packet
    memset(packet->pm4_command, 0, sizeof packet->pm4_command);
    packet->pm4_command[0] = 1;  // the format
    memcpy(packet->pm4_command + 1, words.data(), words.size() * 4);
}

template <class Body>
hsa_status_t status_of(Body body) {
    try {
        body();
        return HSA_STATUS_SUCCESS;
    } catch (const std::exception& error) {
        strncpy(last_error, error.what(), sizeof last_error - 1);
        return HSA_STATUS_ERROR;
    }
}

}  // namespace

uint32_t hsa_ven_amd_aqlprofile_version_major() { return HSA_AQLPROFILE_VERSION_MAJOR; }
uint32_t hsa_ven_amd_aqlprofile_version_minor() { return 0; }

hsa_status_t hsa_ven_amd_aqlprofile_error_string(const char** text) {
    *text = last_error;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_ven_amd_aqlprofile_start(Profile* profile, Packet* packet) {
    return status_of([&] {
        const Commands commands(*profile);
        const auto bytes = static_cast<uint32_t>(
            4 * (commands.start.size() + commands.read.size() + commands.stop.size()));
        if (profile->command_buffer.ptr == nullptr) {
            profile->command_buffer.size = bytes;
            profile->output_buffer.size = commands.output_bytes;
        } else if (profile->command_buffer.size < bytes ||
                   profile->output_buffer.size < commands.output_bytes) {
            throw std::runtime_error("a buffer is too small");
        } else {
            fill_packet(packet, *profile, 0, commands.start);
        }
    });
}

hsa_status_t hsa_ven_amd_aqlprofile_read(const Profile* profile, Packet* packet) {
    return status_of([&] {
        const Commands commands(*profile);
        if (commands.read.empty()) throw std::runtime_error("read is turned off");
        fill_packet(packet, *profile, commands.start.size(), commands.read);
    });
}

hsa_status_t hsa_ven_amd_aqlprofile_stop(const Profile* profile, Packet* packet) {
    return status_of([&] {
        const Commands commands(*profile);
        fill_packet(packet, *profile, commands.start.size() + commands.read.size(), commands.stop);
    });
}

hsa_status_t hsa_ven_amd_aqlprofile_get_info(const Profile* profile,
                                             hsa_ven_amd_aqlprofile_info_type_t what, void* value) {
    return status_of([&] {
        const Gpu gpu(profile->agent);
        if (what == HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_COUNTERS) {
            *static_cast<uint32_t*>(value) =
                static_cast<uint32_t>(gpu.block_of(profile->events[0]).selects.size());
            return;
        }
        if (what != HSA_VEN_AMD_AQLPROFILE_INFO_BLOCK_ID)
            throw std::runtime_error("not stood in for");
        auto& query = *static_cast<hsa_ven_amd_aqlprofile_id_query_t*>(value);
        for (const Block& block : blocks) {
            if (strcmp(block.name, query.name) != 0) continue;
            query.id = block.id;
            query.instance_count = gpu.instances(block);
            return;
        }
        throw std::runtime_error("no such block");
    });
}

hsa_status_t hsa_ven_amd_aqlprofile_iterate_data(const Profile* profile,
                                                 hsa_ven_amd_aqlprofile_data_callback_t callback,
                                                 void* user) {
    return status_of([&] {
        const auto* result = static_cast<const uint64_t*>(profile->output_buffer.ptr);
        Gpu(profile->agent).for_each_sample(*profile, [&](uint32_t, uint32_t i, uint32_t engine) {
            hsa_ven_amd_aqlprofile_info_data_t data{engine, {{profile->events[i], *result++}}};
            callback(HSA_VEN_AMD_AQLPROFILE_INFO_PMC_DATA, &data, user);
        });
    });
}
