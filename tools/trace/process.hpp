// A process as the SDK shows it.
#pragma once

#include <algorithm>
#include <chrono>

#include "agent_numbers.hpp"
#include "locations.hpp"
#include "stack_store.hpp"
#include "work_names.hpp"

namespace keel::trace {

struct Process {
    Process(const std::filesystem::path& stem, Schemas& schemas, StackStore& store)
        : files(stem, schemas),
          key(files.key()),
          stacks(store, files.stacks),
          work_names(files, schemas) {}

    void complete_view() {
        const format::ProcessMeta& meta = files.process;
        for (const std::string& argument : meta.arguments) arguments.push_back(argument.c_str());
        for (const auto& [tid, name] : files.thread_names)
            threads.push_back({sizeof(keel_thread), tid, name.c_str()});
        for (const keel_thread& thread : threads) thread_pointers.push_back(&thread);
        view = {.size = sizeof(keel_process),
                .pid = static_cast<uint32_t>(meta.pid),
                .key = key.c_str(),
                .host = meta.host.c_str(),
                .program = meta.program.c_str(),
                .arguments = arguments.data(),
                .argument_count = static_cast<uint32_t>(arguments.size()),
                .rank = static_cast<int32_t>(meta.rank),
                .begin_ns = meta.boot_ns + shift_ns,
                .threads = thread_pointers.data(),
                .thread_count = static_cast<uint32_t>(threads.size()),
                .ending = static_cast<uint32_t>(files.ending),
                .alive_ns = alive_ns() + shift_ns};
    }

    [[nodiscard]] uint64_t alive_ns() const {
        const format::ProcessMeta& meta = files.process;
        if (files.ending != Ending::running)
            return std::max({meta.boot_ns, files.alive_ns,
                             files.clock.empty() ? 0 : files.clock.back().boot_ns});
        // By the wall clock, since the reader may be on another host.
        const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
        return meta.boot_ns + std::max<uint64_t>(now.count(), meta.wall_ns) - meta.wall_ns;
    }

    const char* string(uint64_t handle) {
        const char* text = files.string(handle);
        if (text != nullptr) return text;
        lacks_strings = true;
        return "";
    }

    ProcessFiles files;
    std::string key;
    StackStore::Resolver stacks;
    WorkNames work_names;
    std::optional<uint32_t> sampled;  ///< its index among the sampled processes
    uint64_t shift_ns = 0;            ///< modulo 2^64
    keel_process view{};
    std::vector<const char*> arguments;
    std::vector<keel_thread> threads;
    std::vector<const keel_thread*> thread_pointers;
    AgentNumbers agent_numbers;
    std::map<uint64_t, std::string> agent_names;
    Locations::Recents recent_locations;
    // What the passes so far have met.
    bool has_malformed_events = false;
    bool lacks_strings = false;
};

}  // namespace keel::trace
