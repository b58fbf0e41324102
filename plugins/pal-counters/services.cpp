#include "services.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <base/rocm_library.hpp>
#include <set>

#include "aqlprofile.hpp"
#include "settings.hpp"

namespace keel::pal {
namespace {

/// This machine's GPUs, as the catalogue sees them.
struct Machine {
    std::vector<Target> targets;
    std::set<std::string> unknown_gpus;
    std::map<const Chip*, std::string> unstable_power;  // the state of one such GPU

    Machine(Host host, const Settings& settings, const Catalogue& catalogue) {
        for (const keel_agent* gpu : visible_gpus(host)) {
            const Chip* chip = catalogue.find(gpu->name);
            if (chip == nullptr) {
                unknown_gpus.insert(gpu->name);
                continue;
            }
            targets.push_back(settings.target(*chip, gpu));
            if (const auto state = unstable_power_state(*chip, *gpu)) unstable_power[chip] = *state;
        }
    }

    [[nodiscard]] bool has(const Chip& chip) const {
        return std::any_of(targets.begin(), targets.end(),
                           [&](const Target& target) { return target.chip == &chip; });
    }
};

/// Throws for a request that no target can serve. Returns the most passes that one needs.
size_t check_requests(const std::vector<std::string>& requests,
                      const std::vector<Target>& targets) {
    size_t passes = 0;
    std::map<std::string, std::vector<Refusal>> refusals;
    for (const Target& target : targets) {
        const Plan plan = make_plan(requests, target);
        passes = std::max(passes, plan.passes.size());
        for (const Refusal& refusal : plan.refusals) refusals[refusal.request].push_back(refusal);
    }
    std::string message;
    for (const auto& [request, by_target] : refusals)
        if (by_target.size() == targets.size()) message += by_target.back().message() + "; ";
    if (!message.empty()) throw std::runtime_error(message + "`keel counters` lists what there is");
    return passes;
}

void prepare(Host host, const keel_launch& launch) {
    const auto notice = [&](const std::string& text) { launch.notice(&launch, text.c_str()); };
    const Settings settings(host);
    const Catalogue catalogue = load_catalogue(settings.catalogue);
    if (settings.counters.empty()) {
        if (launch.program != nullptr) notice("no counters are named, so none are counted");
        return;
    }

    const Machine machine(host, settings, catalogue);
    if (machine.targets.empty()) {
        // Perhaps a login node: all that can be asked is that some chip would do.
        std::vector<Target> all;
        for (const Chip& chip : catalogue.chips) all.push_back(settings.target(chip, nullptr));
        check_requests(settings.counters, all);
        if (machine.unknown_gpus.empty()) notice("this machine has no AMD GPU to count on");
        if (launch.program == nullptr)  // else the program says so, if it uses that GPU
            for (const std::string& name : machine.unknown_gpus)
                notice(not_in_catalogue(name, catalogue));
        return;
    }

    const size_t passes = check_requests(settings.counters, machine.targets);
    if (passes < 2) return;
    const std::string need = "the counters need " + std::to_string(passes) + " passes";
    if (!settings.rerun) {
        notice(need + ", which rotate over each kernel's launches");
    } else if (launch.program != nullptr) {
        notice(need + ", so the program runs that many times");
        launch.repeat(&launch, static_cast<uint32_t>(passes));
    }
}

void check_library(const keel_checkup& checkup) {
    std::string failure;
    void* library = base::open_rocm_library(aqlprofile_file, &failure);
    if (library == nullptr)
        return checkup.report(&checkup, KEEL_HEALTH_BROKEN, "aqlprofile", failure.c_str(),
                              aqlprofile_advice);

    void* major = dlsym(library, "hsa_ven_amd_aqlprofile_version_major");
    void* minor = dlsym(library, "hsa_ven_amd_aqlprofile_version_minor");
    using Version = uint32_t (*)();
    if (major == nullptr || minor == nullptr ||
        reinterpret_cast<Version>(major)() != HSA_AQLPROFILE_VERSION_MAJOR)
        return checkup.report(&checkup, KEEL_HEALTH_BROKEN, "aqlprofile",
                              "a version that the HSA runtime refuses", aqlprofile_advice);
    checkup.report(
        &checkup, KEEL_HEALTH_OK, "aqlprofile",
        aqlprofile_identity(reinterpret_cast<Version>(major), reinterpret_cast<Version>(minor))
            .c_str(),
        nullptr);
}

void check_gpus(Host host, const keel_checkup& checkup) {
    const Settings settings(host);
    const Catalogue catalogue = load_catalogue(settings.catalogue);
    const Machine machine(host, settings, catalogue);
    for (const Chip& chip : catalogue.chips) {
        if (!machine.has(chip)) continue;
        const std::string found = std::to_string(chip.counters.size()) + " counters and metrics";
        const auto power = machine.unstable_power.find(&chip);
        if (power == machine.unstable_power.end())
            checkup.report(&checkup, KEEL_HEALTH_OK, chip.name.c_str(), found.c_str(), nullptr);
        else
            checkup.report(
                &checkup, KEEL_HEALTH_LIMITED, chip.name.c_str(),
                (found + ", of which some stand still in the power state \"" + power->second + '"')
                    .c_str(),
                power_advice);
    }
    for (const std::string& name : machine.unknown_gpus)
        checkup.report(&checkup, machine.targets.empty() ? KEEL_HEALTH_BROKEN : KEEL_HEALTH_LIMITED,
                       name.c_str(), "not in the catalogue",
                       "describe it in a file of your own, with the catalogue option");
    if (machine.targets.empty() && machine.unknown_gpus.empty())
        checkup.report(&checkup, KEEL_HEALTH_BROKEN, "GPU", "no AMD GPU is visible",
                       "`keel agents` shows what the driver offers");
}

void list(Host host, const char* gfx_name, void (*visit)(void*, const keel_counter*), void* user) {
    const Settings settings(host);
    const Catalogue catalogue = load_catalogue(settings.catalogue);
    const Machine machine(host, settings, catalogue);
    const bool all =
        gfx_name != nullptr ? std::string_view(gfx_name) == "all" : machine.targets.empty();
    const Chip* named = gfx_name != nullptr ? catalogue.find(gfx_name) : nullptr;
    if (gfx_name != nullptr && !all && named == nullptr)
        throw std::runtime_error(not_in_catalogue(gfx_name, catalogue));

    for (const Chip& chip : catalogue.chips) {
        if (!all && !(named != nullptr ? named == &chip : machine.has(chip))) continue;
        for (const auto& [name, definition] : chip.counters) {
            const keel_counter counter{sizeof(keel_counter),
                                       definition.event,
                                       chip.name.c_str(),
                                       name.c_str(),
                                       definition.description.c_str(),
                                       definition.unit.c_str(),
                                       definition.block.c_str(),
                                       definition.formula.c_str()};
            visit(user, &counter);
        }
    }
}

}  // namespace

constinit const keel_launch_hook launch_service{
    sizeof(keel_launch_hook), [](const keel_host* host, const keel_launch* launch) {
        return failure_of([&] { prepare(host, *launch); });
    }};

constinit const keel_doctor doctor_service{
    sizeof(keel_doctor), [](const keel_host* host, const keel_checkup* checkup) {
        if (const char* failure = failure_of([&] {
                check_library(*checkup);
                check_gpus(host, *checkup);
            }))
            checkup->report(checkup, KEEL_HEALTH_BROKEN, "settings", failure, nullptr);
    }};

constinit const keel_counters counters_service{
    sizeof(keel_counters),
    [](const keel_host* host, const char* gfx_name, void (*visit)(void*, const keel_counter*),
       void* user) { return failure_of([&] { list(host, gfx_name, visit, user); }); }};

}  // namespace keel::pal
