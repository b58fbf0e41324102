// The HSA runtime from one hsa_init to its shutdown: its original functions, agents and clock.
#pragma once

#include <keel/ext/hsa_queues.h>

#include <array>
#include <deque>
#include <keel/keel.hpp>
#include <support/hsa_tables.hpp>

namespace keel::hsa_queues {

namespace hsa = support::hsa;

/// Does not change after its construction, so any thread may use it.
class Runtime {
public:
    /// Call before wrapping anything in `live_api`.
    Runtime(Host host, const void* live_api);
    Runtime(const Runtime&) = delete;
    Runtime& operator=(const Runtime&) = delete;

    /// A copy of the API table that none of our plugins has wrapped.
    [[nodiscard]] const void* api() const { return tables_.front().data(); }
    [[nodiscard]] const CoreApiTable& core() const { return hsa::core(api()); }
    template <class Function>
    [[nodiscard]] Function* operator[](hsa::AmdSlot<Function> slot) const {
        return slot.get(api());
    }
    template <class Function>
    [[nodiscard]] Function* operator[](Function* CoreApiTable::* member) const {
        return core().*member;
    }
    [[nodiscard]] bool is_version_5() const {
        return static_cast<const ApiTableVersion*>(api())->major_id == 1;
    }

    /// The path of a tool that wrapped hsa_queue_create before us, or null. It has to see each
    /// queue too, and it gets each packet after we do.
    [[nodiscard]] const char* earlier_tool() const { return earlier_tool_; }

    [[nodiscard]] const keel_hsa_agent* agent(uint64_t handle) const;
    [[nodiscard]] const keel_hsa_agent* agent_at(uint32_t index) const;
    // Every release counts CLOCK_BOOTTIME itself: 5 through KFD, and later ones in steps of the
    // clock's resolution.
    [[nodiscard]] uint64_t boottime_ns(uint64_t timestamp) const {
        constexpr uint64_t ns_per_second = 1'000'000'000;
        if (timestamp_hz_ == ns_per_second || timestamp_hz_ == 0) return timestamp;
        return static_cast<unsigned __int128>(timestamp) * ns_per_second / timestamp_hz_;
    }

private:
    struct Agent : keel_hsa_agent {
        char name_text[64];
    };

    void copy_tables(const void* live_api);
    void add_agent(hsa_agent_t handle);
    void number_as_kfd_does(Host host);
    [[nodiscard]] uint32_t agent_info(uint64_t handle, uint32_t attribute) const;

    static constexpr size_t table_count = 5;  ///< the root, and then each hsa::Table
    std::array<std::vector<uint64_t>, table_count> tables_;
    std::deque<Agent> agents_;
    uint64_t timestamp_hz_ = 0;
    const char* earlier_tool_ = nullptr;
};

}  // namespace keel::hsa_queues
