// The service of keel/ext/symbols.h. The libraries that read debug information must not enter the
// program, so a helper process does that: tools/trace/locate_main.cpp.
#include <base/place_text.hpp>
#include <map>
#include <runtime/services.hpp>

#include "critical_section.hpp"
#include "hidden_child.hpp"
#include "modules.hpp"

namespace keel::runtime {
namespace {

struct Place {
    std::string path;
    std::string build_id;
    uint64_t offset;

    auto operator<=>(const Place&) const = default;
};

struct Location {
    std::string function;
    std::string file;
    uint32_t line = 0;
    std::string text;
    keel_location view{};
};

constinit const std::string* helper_path = nullptr;
constinit std::map<Place, Location>* known = nullptr;  // under modules_mutex

/// The helper answers with the function, the file and the line, and a NUL after each.
Location ask_helper(const Place& place) {
    std::string id_digits;
    for (const unsigned char byte : place.build_id)
        for (const int digit : {byte / 16, byte % 16}) id_digits += "0123456789abcdef"[digit];
    const std::string answer =
        output_of_hidden_child({*helper_path, place.path, id_digits, std::to_string(place.offset)});
    if (std::ranges::count(answer, '\0') != 3) return {};
    Location location{answer.c_str()};
    location.file = &answer[location.function.size() + 1];
    std::from_chars(&answer[location.function.size() + location.file.size() + 2], &answer.back(),
                    location.line);
    return location;
}

const keel_location* locate(uint64_t address) {
    const format::ModuleMeta module = module_at(address);
    const Place place{module.path, module.build_id, address - module.load_bias};
    std::unique_lock lock(modules_mutex());
    if (known == nullptr) known = new std::map<Place, Location>;
    if (const auto found = known->find(place); found != known->end()) return &found->second.view;

    lock.unlock();
    Location answer = place.path.empty() ? Location() : ask_helper(place);
    answer.text =
        base::place_text(answer.function, answer.file, answer.line, place.path, place.offset);
    lock.lock();
    const auto [entry, is_new] = known->emplace(place, std::move(answer));
    auto& [key, location] = *entry;
    if (is_new)
        location.view = {.size = sizeof(keel_location),
                         .line = location.line,
                         .function = location.function.c_str(),
                         .file = location.file.c_str(),
                         .module = key.path.c_str(),
                         .offset = key.offset,
                         .text = location.text.c_str()};
    return &location.view;
}

}  // namespace

const keel_symbols& symbols_service(const std::string& helper) {
    static constexpr keel_location unknown{sizeof(keel_location), 0, "", "", "", 0, ""};
    static constexpr keel_symbols service{
        .size = sizeof(keel_symbols), .locate = [](uint64_t address) {
            const keel_location* found = in_critical_section([address] { return locate(address); });
            return found != nullptr ? found : &unknown;
        }};
    if (helper_path == nullptr) helper_path = new std::string(helper);
    return service;
}

}  // namespace keel::runtime
