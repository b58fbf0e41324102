// Variations of the simulator's built-in machine, for --topology.
#pragma once

#include <testing/testing.hpp>

namespace testing {

/// The gfx90a machine, with other values for some properties of its first GPU or that GPU's memory.
inline fs::path machine_with(const Scratch& scratch,
                             const std::map<std::string, std::string>& properties) {
    const fs::path machine = scratch / "machine";
    fs::copy(build_dir() / "share/keel/gpusim/gfx90a", machine, fs::copy_options::recursive);
    for (const char* file : {"nodes/1/properties", "nodes/1/mem_banks/0/properties"}) {
        std::string text = read_file(machine / file);
        for (const auto& [key, value] : properties)
            if (const size_t at = text.find(key + " "); at != std::string::npos)
                text.replace(at, text.find('\n', at) - at, key + " " + value);
        write_file(machine / file, text);
    }
    return machine;
}

}  // namespace testing
