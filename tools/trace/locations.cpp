#include "locations.hpp"

#include <fmt/format.h>

#include <base/place_text.hpp>

namespace keel::trace {

Locations::Recent Locations::look_up(const ProcessFiles& files, uint64_t address,
                                     uint64_t boot_ns) {
    const format::ModuleMeta* chosen = nullptr;
    int candidates = 0;
    for (const format::ModuleMeta& module : files.modules) {
        if (address < module.begin_address || address >= module.end_address) continue;
        if (candidates++ == 0 || module.absent_ns <= boot_ns) chosen = &module;
    }
    const std::lock_guard lock(mutex_);
    const keel_location& location =
        chosen != nullptr ? resolve({chosen->path, chosen->build_id}, address - chosen->load_bias)
                          : resolve({}, address);
    return {address, &location, candidates <= 1};
}

const keel_location& Locations::resolve(const LibraryName& name, uint64_t offset) {
    auto& [key, locations] = *locations_.try_emplace(name).first;
    const std::string& path = key.first;
    const auto [entry, is_new] = locations.try_emplace(offset);
    Location& location = entry->second;
    if (!is_new) return location.view;

    location.symbol = libraries_.call_returning_to(name, offset);
    location.text = base::place_text(location.symbol.function, location.symbol.file,
                                     location.symbol.line, path, offset);
    location.view = {
        sizeof(keel_location),        location.symbol.line, location.symbol.function.c_str(),
        location.symbol.file.c_str(), path.c_str(),         offset,
        location.text.c_str()};
    return location.view;
}

const char* Locations::label(const char* name, const keel_location& location) {
    if (*location.text == '\0') return name;
    const std::lock_guard lock(mutex_);
    auto& labels = const_cast<Location*>(reinterpret_cast<const Location*>(&location))->labels;
    auto known = labels.find(std::string_view(name));
    if (known == labels.end())
        known = labels.emplace(name, fmt::format("{} in {}", name, location.text)).first;
    return known->second.c_str();
}

}  // namespace keel::trace
