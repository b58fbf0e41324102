// keel bandwidth: checks the request, and hands it to the library in tools/bandwidth.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <base/rocm_library.hpp>
#include <config/options.hpp>
#include <keel/cpp/schema.hpp>
#include <set>

#include "../../bandwidth/request.hpp"
#include "../command.hpp"
#include "../services.hpp"

namespace keel::cli {
namespace {

using namespace bandwidth;

constexpr uint64_t max_repeats = 1'000'000;
constexpr uint64_t kernel_unit_bytes = 16;

struct BandwidthOptions {
    std::vector<std::string> modes, sizes;
    Request request{.repeats = 10};
    bool list = false;
};

/// Sizes are written as in a config.
uint64_t parse_size(const std::string& text) {
    static constexpr keel_option declared[] = {option("size", KEEL_OPTION_SIZE, "0", "")};
    const config::Table given{"--sizes", {{"size", {text, "--sizes"}}}};
    const int64_t bytes = config::Options("", declared, &given)["size"].view.integer;
    if (bytes == 0) throw UsageError("--sizes: a size must be at least 1 byte");
    return static_cast<uint64_t>(bytes);
}

/// Each word is a size, or FIRST..LAST, which doubles from the first and ends with the last.
std::vector<uint64_t> parse_sizes(const std::vector<std::string>& words) {
    std::set<uint64_t> sizes;
    for (const std::string& word : words) {
        const size_t dots = word.find("..");
        const uint64_t first = parse_size(word.substr(0, dots));
        const uint64_t last = dots == std::string::npos ? first : parse_size(word.substr(dots + 2));
        if (first > last) throw UsageError("--sizes: \"" + word + "\" must go from small to large");
        for (uint64_t size = first; size < last; size *= 2) sizes.insert(size);
        sizes.insert(last);
    }
    return {sizes.begin(), sizes.end()};
}

std::vector<Mode> parse_modes(const std::vector<std::string>& words) {
    std::set<Mode> modes;
    for (const std::string& word : words) {
        const auto* found = std::find(std::begin(mode_names), std::end(mode_names), word);
        if (found == std::end(mode_names))
            throw UsageError(
                fmt::format("--mode: \"{}\" is not one of {}", word, fmt::join(mode_names, ", ")));
        modes.insert(static_cast<Mode>(found - mode_names));
    }
    if (modes.empty()) modes.insert(Mode::one_way);
    return {modes.begin(), modes.end()};
}

Request make_request(const BandwidthOptions& options) {
    Request request = options.request;
    request.modes = parse_modes(options.modes);
    request.sizes_bytes = parse_sizes(options.sizes);
    request.kernel_folder = installation_prefix() / "share/keel/bandwidth";
    if (request.repeats == 0 || request.repeats > max_repeats)
        throw UsageError(fmt::format("--repeats must be from 1 to {}", max_repeats));

    const bool runs_kernels = !is_copy(request.modes.back());
    if (!runs_kernels && !request.gpus.empty())
        throw UsageError("--gpus is for --mode read and write; for copies use --from and --to");
    if (request.modes == std::vector{Mode::read} && !request.to.empty())
        throw UsageError("a read has no --to: give the pools with --from, the readers with --gpus");
    if (request.modes == std::vector{Mode::write} && !request.from.empty())
        throw UsageError(
            "a write has no --from: give the pools with --to, the writers with --gpus");
    for (const uint64_t size : request.sizes_bytes)
        if (runs_kernels && size % kernel_unit_bytes != 0)
            throw UsageError(
                fmt::format("--sizes: the kernels move {} bytes at a time, and {} is "
                            "no multiple of that",
                            kernel_unit_bytes, size));
    if (options.list) request.modes.clear();
    return request;
}

int measure(const Request& request) {
    const std::filesystem::path path = installation_prefix() / "lib/keel/libkeel-bandwidth.so";
    if (!std::filesystem::exists(path))
        throw std::runtime_error(
            "this Keel was built without the HSA runtime, which keel "
            "bandwidth needs: install ROCm and build again");
    // First, since it knows the runtime that it was built with.
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library == nullptr) {
        base::open_rocm_library("libhsa-runtime64.so.1");
        library = dlopen(path.c_str(), RTLD_NOW);
    }
    void* entry = library != nullptr ? dlsym(library, "keel_bandwidth_run") : nullptr;
    if (entry == nullptr)
        throw std::runtime_error(std::string("keel bandwidth needs ROCm's HSA runtime: ") +
                                 dlerror());
    try {
        return reinterpret_cast<decltype(&keel_bandwidth_run)>(entry)(request);
    } catch (const std::invalid_argument& error) {
        throw UsageError(error.what());
    }
}

}  // namespace

void add_bandwidth(Command& keel) {
    const auto options = std::make_shared<BandwidthOptions>();
    Request& request = options->request;
    Command command =
        keel.subcommand("bandwidth", "Measure how fast data moves between CPUs and GPUs");
    command.option("-m,--mode", "MODE,...", options->modes,
                   "one-way (the default) or two-way copies; read or write by a kernel");
    command.option("--from", "POOL,...", request.from,
                   "Copy or read from these: gpu0, cpu0 or a pool's number. Default: every "
                   "coarse-grained pool");
    command.option("--to", "POOL,...", request.to, "Copy or write to these. Default: the same");
    command.option("--gpus", "GPU,...", request.gpus, "The GPUs that read or write. Default: all");
    command.option("--sizes", "SIZE,...", options->sizes,
                   "Sizes, or doubling ranges such as 4KiB..4GiB. Default: 1GiB, or less for a "
                   "small memory");
    command.option("--repeats", "N", request.repeats, "Timed runs of each. Default: 10");
    command.flag("--list", options->list, "Only list the memory pools");
    command.flag("--json", request.json, "Print JSON");
    command.action([options] { return measure(make_request(*options)); });
}

}  // namespace keel::cli
