// The plugins that subscribed. The list is fixed before the runtime starts.
#pragma once

#include <keel/ext/hsa_queues.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace keel::hsa_queues {

struct Client : keel_hsa_client {
    static constexpr keel_type always{.enabled = 1};
    static constexpr keel_type never{};

    /// It sees that kind of packet while this is enabled.
    [[nodiscard]] const keel_type* gate(bool is_kernel) const { return gates[is_kernel]; }
    [[nodiscard]] bool sees(bool is_kernel) const { return keel_enabled(gate(is_kernel)) != 0; }

    const keel_type* gates[2];  ///< of barriers, and of kernels; never null
    size_t data_offset;         ///< of its bytes among those of all clients for one packet
};

class Clients {
public:
    static constexpr size_t data_alignment = 16;

    bool add(const keel_hsa_client& given) {
        if (count_ == KEEL_HSA_MAX_CLIENTS) return false;
        Client& client = all_[count_++];
        memcpy(static_cast<keel_hsa_client*>(&client), &given,
               std::min<size_t>(given.size, sizeof given));
        const auto gate_if = [](bool is_wanted, const keel_type* own) {
            return !is_wanted ? &Client::never : own != nullptr ? own : &Client::always;
        };
        const bool sees_any = client.on_submit != nullptr;
        client.gates[0] =
            gate_if(sees_any && (client.flags & KEEL_HSA_WANT_BARRIERS) != 0, client.barrier_gate);
        client.gates[1] = gate_if(sees_any, client.kernel_gate);
        client.data_offset = data_bytes_;
        data_bytes_ += (client.data_bytes + data_alignment - 1) / data_alignment * data_alignment;
        return true;
    }

    [[nodiscard]] std::span<const Client> all() const { return {all_, count_}; }
    [[nodiscard]] size_t data_bytes() const { return data_bytes_; }

    [[nodiscard]] bool see(bool is_kernel) const {
        for (const Client& client : all())
            if (client.sees(is_kernel)) return true;
        return false;
    }

    /// One gate that is enabled at least while `see` holds.
    [[nodiscard]] const keel_type* gate(bool is_kernel) const {
        const keel_type* only = &Client::never;
        for (const Client& client : all())
            if (const keel_type* own = client.gate(is_kernel); own != &Client::never)
                only = only == &Client::never ? own : &Client::always;
        return only;
    }

    /// Whether some client has this callback.
    template <class Callback>
    [[nodiscard]] bool want(Callback keel_hsa_client::* callback) const {
        return std::ranges::any_of(all(), [&](const Client& c) { return c.*callback != nullptr; });
    }

    template <class Callback, class... Arguments>
    void tell(Callback keel_hsa_client::* callback, Arguments... arguments) const {
        for (const Client& client : all())
            if (client.*callback != nullptr) (client.*callback)(client.user, arguments...);
    }

private:
    Client all_[KEEL_HSA_MAX_CLIENTS]{};
    size_t count_ = 0;
    size_t data_bytes_ = 0;
};

}  // namespace keel::hsa_queues
