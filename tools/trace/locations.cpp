#include "locations.hpp"

#include <fmt/format.h>

#include <base/replace_file.hpp>
#include <format/checksum.hpp>
#include <utility>

#include "frames.hpp"

namespace keel::trace {
namespace {

using base::base_name;

/// A file is named for its content, since the ranks of a job mostly resolve the same addresses.
std::string file_name_for(const std::string& frames) {
    const format::Frame whole{.payload_bytes = static_cast<uint32_t>(frames.size())};
    return fmt::format("{:08x}{}", format::checksum(whole, frames.data()), format::symbols_suffix);
}

std::string short_form(const Symbol& symbol, const std::string& module, uint64_t offset) {
    const std::string place = symbol.line != 0
                                  ? fmt::format("{}:{}", base_name(symbol.file), symbol.line)
                              : !module.empty() ? fmt::format("{}+{:#x}", base_name(module), offset)
                              : offset != 0     ? fmt::format("{:#x}", offset)
                                                : "";
    return symbol.function.empty() ? place : fmt::format("{} ({})", symbol.function, place);
}

}  // namespace

Locations::Locations(const std::filesystem::path& directory,
                     const std::vector<std::filesystem::path>& stored_files)
    : directory_(directory) {
    for (const std::filesystem::path& file : stored_files) {
        FrameScanner scanner(file);
        std::string intact;
        while (const auto found = scanner.next()) {
            intact += format::framed(found->frame, found->payload);
            format::SymbolMeta meta;
            format::MetaReader reader(found->payload);
            meta.visit(reader);
            if (found->frame.type == meta.type && reader.ok())
                libraries_[{meta.path, meta.build_id}].stored[meta.offset] = {
                    meta.function, meta.file, static_cast<uint32_t>(meta.line)};
        }
        if (const std::string name = file.filename(); name != file_name_for(intact))
            problems_.push_back(name +
                                " is cut short or damaged, so some function names and "
                                "lines are only known if the program is still there");
    }
}

void Locations::store() const {
    if (unstored_.empty()) return;
    const std::filesystem::path path = directory_ / file_name_for(unstored_);
    try {
        if (!std::filesystem::exists(path)) base::replace_file(path, unstored_);
    } catch (const std::system_error&) {  // the next reader resolves them again
    }
}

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
    auto& [key, library] = *libraries_.try_emplace(name).first;
    const auto& [path, build_id] = key;
    const auto [entry, is_new] = library.locations.try_emplace(offset);
    Location& location = entry->second;
    if (!is_new) return location.view;

    if (const auto stored = library.stored.find(offset); stored != library.stored.end()) {
        location.symbol = stored->second;
    } else if (!path.empty()) {
        try {
            if (!std::exchange(library.opened, true)) {
                if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
                    throw std::runtime_error("the file is gone");
                library.symbols = std::make_unique<SymbolFile>(path, build_id);
            }
        } catch (const std::runtime_error& error) {
            problems_.push_back(
                fmt::format("no function names or lines for {}: {}", path, error.what()));
        }
        if (library.symbols) {
            const Symbol& symbol = location.symbol = library.symbols->resolve_return(offset);
            const format::SymbolMeta meta{path,        build_id,   offset, symbol.function,
                                          symbol.file, symbol.line};
            if (symbol.line != 0 || !symbol.function.empty())
                unstored_ += format::framed({.type = meta.type}, format::payload_of(meta));
        }
    }
    location.text = short_form(location.symbol, path, offset);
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
