// What was found and measured.
#pragma once

#include "request.hpp"

namespace keel::bandwidth {

struct AgentInfo {
    std::string label;  ///< "GPU 0", as the HSA runtime numbers it
    std::string name;
    bool is_gpu = false;
};

enum class Grain { coarse, fine, extended_fine, kernarg };

struct PoolInfo {
    size_t agent = 0;
    Grain grain = Grain::coarse;
    uint64_t size_bytes = 0;
    std::vector<bool> open_to;  ///< by agent: whether it may be given access
};

/// `from` and `to` are pools, except that a read goes to an agent and a write comes from one.
struct Transfer {
    Mode mode = Mode::one_way;
    size_t from = 0;
    size_t to = 0;
};

enum class Outcome { verified, wrong_data, no_access, no_memory, no_kernel };

struct Result {
    Transfer transfer;
    uint64_t size_bytes = 0;
    Outcome outcome = Outcome::verified;
    std::string cause = {};  ///< unless verified
    bool gpu_clock = false;
    double mean_ns = 0;
    double best_ns = 0;

    [[nodiscard]] uint64_t moved_bytes() const {
        return transfer.mode == Mode::two_way ? 2 * size_bytes : size_bytes;
    }
};

struct Report {
    std::vector<AgentInfo> agents;
    std::vector<PoolInfo> pools;
    std::vector<Result> results;  ///< by mode, then `from`, then `to`, then size
};

/// Returns the exit status.
int print(const Request& request, const Report& report);

}  // namespace keel::bandwidth
