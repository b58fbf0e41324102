// From the user's request to a list of transfers, under the runtime's access rules.
#include <strings.h>

#include <algorithm>
#include <optional>

#include "measure.hpp"

namespace keel::bandwidth {
namespace {

using Indices = std::vector<size_t>;

void add_once(Indices& indices, size_t index) {
    if (std::find(indices.begin(), indices.end(), index) == indices.end()) indices.push_back(index);
}

/// "gpu0" and "GPU 0" are both the label "GPU 0".
bool is_called(const Agent& agent, std::string word) {
    std::string label = agent.label;
    std::erase(label, ' ');
    std::erase(word, ' ');
    return strcasecmp(label.c_str(), word.c_str()) == 0;
}

size_t find_pool(const Runtime& runtime, const std::string& word) {
    for (size_t pool = 0; pool < runtime.pools().size(); ++pool)
        if (word == std::to_string(pool) ||
            (runtime.pools()[pool].grain == Grain::coarse && is_called(runtime.owner(pool), word)))
            return pool;
    throw std::invalid_argument("there is no pool \"" + word +
                                "\": give a number from `keel bandwidth --list`, or an agent with "
                                "a coarse-grained pool, such as gpu0 or cpu0");
}

Indices choose_pools(const Runtime& runtime, const std::vector<std::string>& words) {
    Indices pools;
    for (const std::string& word : words) add_once(pools, find_pool(runtime, word));
    for (size_t pool = 0; words.empty() && pool < runtime.pools().size(); ++pool)
        if (runtime.pools()[pool].grain == Grain::coarse) pools.push_back(pool);
    return pools;
}

Indices choose_gpus(const Runtime& runtime, const std::vector<std::string>& words) {
    Indices all;
    for (size_t agent = 0; agent < runtime.agents().size(); ++agent)
        if (runtime.agents()[agent].is_gpu) all.push_back(agent);
    Indices chosen;
    for (const std::string& word : words) {
        const auto found = std::find_if(all.begin(), all.end(), [&](size_t index) {
            const Agent& agent = runtime.agents()[index];
            return is_called(agent, word) || is_called(agent, "gpu" + word);
        });
        if (found == all.end())
            throw std::invalid_argument("there is no GPU \"" + word + "\": the HSA runtime shows " +
                                        std::to_string(all.size()));
        add_once(chosen, *found);
    }
    return words.empty() ? all : chosen;
}

/// Why the transfer is not allowed, if it is not. In a copy, each owner must reach the other's
/// pool.
std::optional<std::string> obstacle(const Runtime& runtime, const Transfer& transfer) {
    const auto bar = [&](size_t agent, size_t pool) -> std::optional<std::string> {
        if (runtime.pools()[pool].open_to[agent]) return std::nullopt;
        return runtime.agents()[agent].label + " may not access " + runtime.pool_name(pool);
    };
    if (transfer.mode == Mode::read) return bar(transfer.to, transfer.from);
    if (transfer.mode == Mode::write) return bar(transfer.from, transfer.to);
    if (auto cause = bar(runtime.pools()[transfer.to].agent, transfer.from)) return cause;
    return bar(runtime.pools()[transfer.from].agent, transfer.to);
}

/// Throws before anything is measured if the user named both ends of a transfer that is barred.
void plan(const Runtime& runtime, const Request& request, Mode mode,
          std::vector<Transfer>& transfers) {
    const auto& from_words = mode == Mode::write ? request.gpus : request.from;
    const auto& to_words = mode == Mode::read ? request.gpus : request.to;
    const Indices sources = (mode == Mode::write ? choose_gpus : choose_pools)(runtime, from_words);
    const Indices targets = (mode == Mode::read ? choose_gpus : choose_pools)(runtime, to_words);
    for (const size_t from : sources) {
        for (const size_t to : targets) {
            const Transfer transfer{mode, from, to};
            const std::optional<std::string> cause = obstacle(runtime, transfer);
            if (cause && !from_words.empty() && !to_words.empty())
                throw std::invalid_argument(*cause);
            const auto is_mirror = [&](const Transfer& other) {
                return other.mode == Mode::two_way && other.from == to && other.to == from;
            };
            if (mode != Mode::two_way ||
                std::none_of(transfers.begin(), transfers.end(), is_mirror))
                transfers.push_back(transfer);
        }
    }
}

/// A smaller buffer would measure a GPU's last cache, which has 256 MiB on an MI300, and not its
/// memory. A two-way copy within a pool takes four buffers, and must leave half of the pool free.
uint64_t default_size_bytes(const Runtime& runtime, const std::vector<Transfer>& transfers) {
    constexpr uint64_t least_bytes = 1 << 20, buffers_in_a_pool = 8;
    uint64_t bytes = 1 << 30;
    const auto fit = [&](size_t pool) {
        while (bytes > least_bytes && bytes > runtime.pools()[pool].size_bytes / buffers_in_a_pool)
            bytes /= 2;
    };
    for (const Transfer& transfer : transfers) {
        if (transfer.mode != Mode::write) fit(transfer.from);
        if (transfer.mode != Mode::read) fit(transfer.to);
    }
    return bytes;
}

}  // namespace

int keel_bandwidth_run(const Request& asked) {
    Request request = asked;
    const Runtime runtime;
    check(hsa_amd_profiling_async_copy_enable(true), "turn on the timing of copies");
    Report report;
    report.agents.assign(runtime.agents().begin(), runtime.agents().end());
    report.pools.assign(runtime.pools().begin(), runtime.pools().end());

    std::vector<Transfer> transfers;
    for (const Mode mode : request.modes) plan(runtime, request, mode, transfers);
    if (transfers.empty() && !request.modes.empty())
        throw std::runtime_error("nothing to measure: the HSA runtime shows no GPU");
    if (request.sizes_bytes.empty()) request.sizes_bytes = {default_size_bytes(runtime, transfers)};

    Measurer measurer(runtime, request);
    for (const Transfer& transfer : transfers) {
        const std::optional<std::string> cause = obstacle(runtime, transfer);
        for (const uint64_t size_bytes : request.sizes_bytes)
            report.results.push_back(cause
                                         ? Result{transfer, size_bytes, Outcome::no_access, *cause}
                                         : measurer.measure(transfer, size_bytes));
    }
    return print(request, report);
}

}  // namespace keel::bandwidth
