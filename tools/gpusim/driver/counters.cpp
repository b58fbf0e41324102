// The gfx9 counter registers of the compute blocks, and the PM4 packets that reach them.
// The values are made up: they show which register was read, not what hardware would count.
#include "counters.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "kfd.hpp"
#include "packet_fields.hpp"

namespace keel::gpusim {
namespace {

// Register addresses count 32-bit words.
constexpr uint32_t sh_base = 0x2c00;
constexpr uint32_t compute_perfcount_enable = 0x2e0b;
constexpr uint32_t uconfig_base = 0xc000;
constexpr uint32_t grbm_gfx_index = 0xc200;
constexpr uint32_t cp_perfmon_cntl = 0xd808;

enum Opcode { pred_exec = 0x23, copy_data = 0x40, set_sh_reg = 0x76, set_uconfig_reg = 0x79 };

// GRBM_GFX_INDEX, which chooses the units that later reads and writes go to.
constexpr PacketField index_instance{0, 0, 8}, index_engine{0, 16, 8};
constexpr PacketField index_all_instances{0, 30, 1}, index_all_engines{0, 31, 1};
constexpr uint32_t index_everything = 0xe0000000;

// CP_PERFMON_CNTL. Any other state stops the counters.
constexpr PacketField perfmon_state{0, 0, 4}, perfmon_samples{0, 10, 1};
enum PerfmonState { perfmon_reset = 0, perfmon_counting = 1 };

// The operands of the PM4 packets.
constexpr PacketField predicated_length{1, 0, 14}, predicated_xccs{1, 24, 8};
constexpr PacketField first_register{1, 0, 16};
constexpr uint32_t first_value_word = 2;

struct Block {
    bool per_engine;
    uint32_t instances;
    uint32_t event_mask;
    uint32_t slots;
    std::array<uint32_t, 8> selects;
    std::array<uint32_t, 8> values;  ///< the low word's register
    int high_offset = 1;             ///< from there to the high word's
};

enum BlockIndex { grbm, sq };
// clang-format off
constexpr Block blocks[] = {
    {false, 1, 0x3f, 2, {0xd840, 0xd841}, {0xd040, 0xd043}},
    {true, 1, 0x1ff, 8, {0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7},
                        {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce}},
    {false, 1, 0x3ff, 2, {0xd809, 0xd803}, {0xd006, 0xd004}},        // CPC
    {false, 1, 0x3ff, 2, {0xd807, 0xd805}, {0xd00a, 0xd008}},        // CPF
    {true, 1, 0x3ff, 6, {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
                        {0xd181, 0xd183, 0xd185, 0xd187, 0xd189, 0xd18b}, -1},  // SPI
    {true, 16, 0xff, 2, {0xdac0, 0xdac2}, {0xd2c0, 0xd2c2}},         // TA
    {true, 16, 0xff, 2, {0xdb00, 0xdb02}, {0xd300, 0xd302}},         // TD
    {true, 16, 0x3ff, 4, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, {0xd340, 0xd342, 0xd344, 0xd346}},  // TCP
    {false, 32, 0x3ff, 4, {0xdb80, 0xdb82, 0xdb84, 0xdb85}, {0xd380, 0xd382, 0xd384, 0xd386}}, // TCC
};
// clang-format on

struct Place {
    uint32_t block, slot, engine, instance;
    auto operator<=>(const Place&) const = default;
};

struct Counter {
    uint32_t event;
    uint64_t live;
    uint64_t sampled;
};

struct Xcc {
    uint32_t index = index_everything;  ///< GRBM_GFX_INDEX
    bool running = false;
    std::map<Place, Counter> counters;

    [[nodiscard]] uint32_t instance() const { return index_instance.in(index); }
    [[nodiscard]] uint32_t engine() const { return index_engine.in(index); }
    [[nodiscard]] bool all_instances() const { return index_all_instances.in(index) != 0; }
    [[nodiscard]] bool all_engines() const { return index_all_engines.in(index) != 0; }
};

struct Device {
    uint32_t engines = 0;  ///< in each XCC
    std::vector<Xcc> xccs;
};

struct Devices {
    std::mutex mutex;
    std::map<uint32_t, Device> by_node;

    Device& of(const Node& gpu) {
        Device& device = by_node[gpu.node_id];
        if (device.xccs.empty()) {
            // The topology may be a user's own, and PRED_EXEC has only one bit for each XCC.
            device.xccs.resize(
                std::clamp<uint64_t>(gpu.properties.get("num_xcc"), 1, predicated_xccs.width));
            const uint64_t arrays = gpu.properties.get("simd_arrays_per_engine");
            device.engines = gpu.properties.get("array_count") / std::max<uint64_t>(arrays, 1) /
                             device.xccs.size();
        }
        return device;
    }
};

/// What one kernel adds to one counter.
uint64_t increment(const Device& device, uint64_t xcc, const Place& place, uint64_t event,
                   uint64_t items) {
    constexpr uint64_t wave_items = 64;
    constexpr uint64_t grbm_count = 0, grbm_gui_active = 2, sq_waves = 4;  // events
    constexpr uint64_t idle_cycles = 10'000;
    // Any other reading spells out in its decimal digits where it was taken.
    constexpr uint64_t event_digits = 1'000'000, xcc_digits = 10'000, engine_digits = 100;
    const uint64_t waves = (items + wave_items - 1) / wave_items;
    const uint64_t engines = device.engines * device.xccs.size();
    if (place.block == grbm && event == grbm_count) return items + idle_cycles;
    if (place.block == grbm && event == grbm_gui_active) return items;
    if (place.block == sq && event == sq_waves)  // dealt to the engines in turn
        return waves / engines + (xcc * device.engines + place.engine < waves % engines ? 1 : 0);
    return waves * (event * event_digits + xcc * xcc_digits + place.engine * engine_digits +
                    place.instance);
}

void select_event(const Device& device, Xcc& xcc, uint32_t block, uint32_t slot, uint32_t value) {
    const Block& kind = blocks[block];
    for (uint32_t engine = 0; engine < (kind.per_engine ? device.engines : 1); ++engine)
        for (uint32_t instance = 0; instance < kind.instances; ++instance)
            if ((!kind.per_engine || xcc.all_engines() || engine == xcc.engine()) &&
                (xcc.all_instances() || instance == xcc.instance()))
                xcc.counters[{block, slot, engine, instance}].event = value & kind.event_mask;
}

void write_register(const Device& device, Xcc& xcc, uint64_t address, uint32_t value) {
    if (address == grbm_gfx_index) xcc.index = value;
    if (address == cp_perfmon_cntl) {
        xcc.running = perfmon_state.in(value) == perfmon_counting;
        for (auto& [place, counter] : xcc.counters) {
            if (perfmon_state.in(value) == perfmon_reset) counter.live = counter.sampled = 0;
            if (perfmon_samples.in(value) != 0) counter.sampled = counter.live;
        }
    }
    for (uint32_t block = 0; block < std::size(blocks); ++block)
        for (uint32_t slot = 0; slot < blocks[block].slots; ++slot)
            if (blocks[block].selects[slot] == address)
                select_event(device, xcc, block, slot, value);
}

uint32_t read_register(const Xcc& xcc, uint64_t address) {
    for (uint32_t block = 0; block < std::size(blocks); ++block) {
        const Block& kind = blocks[block];
        for (uint32_t slot = 0; slot < kind.slots; ++slot) {
            const bool high = address == kind.values[slot] + kind.high_offset;
            if (!high && address != kind.values[slot]) continue;
            const auto found = xcc.counters.find(
                {block, slot, kind.per_engine ? xcc.engine() : 0, xcc.instance()});
            return found == xcc.counters.end() ? 0 : found->second.sampled >> (high ? 32 : 0);
        }
    }
    fprintf(stderr, "keel-gpusim: register 0x%lx is not simulated and reads as 0\n", address);
    return 0;
}

/// One word, from a register or the packet itself to a register or memory.
void copy_word(const Device& device, Xcc& xcc, const uint32_t* packet) {
    constexpr uint32_t from_packet = 5;
    constexpr uint32_t to_memory = 5;
    constexpr PacketField source_kind{1, 0, 4}, destination_kind{1, 8, 4};
    constexpr WideField source{2}, destination{4};
    const uint64_t from = source.of(packet);
    const uint64_t to = destination.of(packet);
    const uint32_t value = source_kind.of(packet) == from_packet ? static_cast<uint32_t>(from)
                                                                 : read_register(xcc, from);
    if (destination_kind.of(packet) == to_memory)
        memcpy(host_address(to), &value, sizeof value);
    else
        write_register(device, xcc, to, value);
}

}  // namespace

void CounterPort::execute(const uint32_t* packet) {
    const uint32_t opcode = pm4::opcode.of(packet);
    const uint32_t words = pm4::length_words(packet);
    const uint32_t mask = predicated_words_ > 0 ? xcc_mask_ : ~0U;
    if (predicated_words_ > 0) predicated_words_ -= words;
    if (opcode == pred_exec) {
        xcc_mask_ = predicated_xccs.of(packet);
        predicated_words_ = predicated_length.of(packet);
    }
    if (opcode == set_sh_reg && sh_base + first_register.of(packet) == compute_perfcount_enable)
        sq_enabled_ = (packet[first_value_word] & 1) != 0;

    auto& devices = per_process<Devices>();
    const std::lock_guard lock(devices.mutex);
    Device& device = devices.of(gpu_);
    for (uint32_t n = 0; n < device.xccs.size(); ++n) {
        if ((mask >> n & 1) == 0) continue;
        if (opcode == copy_data) copy_word(device, device.xccs[n], packet);
        for (uint32_t i = first_value_word; opcode == set_uconfig_reg && i < words; ++i)
            write_register(device, device.xccs[n],
                           uconfig_base + first_register.of(packet) + i - first_value_word,
                           packet[i]);
    }
}

// The counters belong to the GPU and see every queue, but SQ sees only queues that enabled it.
void CounterPort::dispatch(uint64_t items) {
    if (settings().counters_are_frozen) return;
    auto& devices = per_process<Devices>();
    const std::lock_guard lock(devices.mutex);
    Device& device = devices.of(gpu_);
    for (uint32_t n = 0; n < device.xccs.size(); ++n)
        for (auto& [place, counter] : device.xccs[n].counters)
            if (device.xccs[n].running && (place.block != sq || sq_enabled_))
                counter.live += increment(device, n, place, counter.event, items);
}

}  // namespace keel::gpusim
