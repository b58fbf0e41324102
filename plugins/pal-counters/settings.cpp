#include "settings.hpp"

#include <base/agents.hpp>
#include <cstdio>

namespace keel::pal {

Settings::Settings(Host host)
    : counters(host.list_option("counters")),
      kernels(host.list_option("kernels")),
      launches(host.list_option("launches")),
      rerun(std::string_view(host.option("passes").text) == "rerun"),
      exclusive(host.option("exclusive").integer != 0),
      catalogue(host.option("catalogue").text),
      orca_numbering(host.option("orca_numbering").text) {
    if (orca_numbering == "auto") orca_numbering.clear();
}

Target Settings::target(const Chip& chip, const keel_agent* gpu) const {
    Target target{&chip, {}, orca_numbering};
    if (gpu == nullptr) return target;
    // As 0, an unknown figure leaves the formulas that divide by it without a value.
    const auto figure = [](uint64_t value, uint32_t unknown = 0) {
        return value == KEEL_NONE || value == 0 ? unknown : static_cast<uint32_t>(value);
    };
    target.geometry = {.cus = figure(gpu->cu_count),
                       .simds = figure(gpu->simd_count),
                       .engines = figure(gpu->num_shader_banks),
                       .xccs = figure(gpu->num_xcc, 1),
                       .arrays = figure(gpu->array_count, 1),
                       .cus_per_array = figure(gpu->cu_per_simd_array),
                       .wave_size = figure(gpu->wave_front_size)};
    return target;
}

std::vector<const keel_agent*> visible_gpus(Host host) {
    const auto* service = host.service<keel_agents>(KEEL_AGENTS_SERVICE);
    if (service == nullptr) throw std::runtime_error("the agent-topology plugin is missing");
    std::vector<const keel_agent*> gpus;
    for (const keel_agent* agent : base::query_agents(*service).agents)
        if (agent->type == KEEL_AGENT_GPU && (agent->runtime_visibility & KEEL_RUNTIME_HSA) != 0)
            gpus.push_back(agent);
    return gpus;
}

std::optional<std::string> unstable_power_state(const Chip& chip, const keel_agent& gpu) {
    if (chip.family != "rdna") return {};
    const std::string path = "/sys/class/drm/renderD" + std::to_string(gpu.drm_render_minor) +
                             "/device/power_dpm_force_performance_level";
    std::string state = "unknown";
    if (FILE* file = fopen(path.c_str(), "re")) {
        if (char word[32]; fscanf(file, "%31s", word) == 1) state = word;
        fclose(file);
    }
    return state.starts_with("profile_") ? std::nullopt : std::optional(state);
}

std::string not_in_catalogue(const std::string& gfx_name, const Catalogue& catalogue) {
    return "no counters are known for " + gfx_name + ": the catalogue has " +
           catalogue.chip_names() + ", and the catalogue option can add chips";
}

}  // namespace keel::pal
