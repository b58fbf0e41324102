// The service of an importer that is written in C++.
#pragma once

#include <keel/ext/importer.h>

#include <importing/input.hpp>
#include <keel/cpp/plugin.hpp>
#include <span>
#include <stdexcept>

namespace keel::importing {

using Paths = std::span<const char* const>;

/// Runs `body`, and makes any failure one of that file.
template <class Body>
void with_file(const std::string& path, Body body) {
    try {
        body();
    } catch (const std::runtime_error& error) {
        throw std::runtime_error(path + ": " + error.what());
    }
}

/// Either function may throw.
template <bool (*Recognises)(Input&), void (*Read)(Paths, const keel_import&)>
inline constexpr keel_importer importer{
    .size = sizeof(keel_importer),
    .recognises = [](const char* path) -> int {
        bool fits = false;
        failure_of([&] {
            Input input(path);
            fits = Recognises(input);
        });
        return fits ? 1 : 0;
    },
    .read = [](const keel_host* /*host*/, const char* const* paths, uint32_t count,
               const keel_import* out) { return failure_of([=] { Read({paths, count}, *out); }); }};

}  // namespace keel::importing
