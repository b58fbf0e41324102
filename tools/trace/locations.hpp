// Code addresses, resolved once for each place in each library.
#pragma once

#include <mutex>

#include "libraries.hpp"
#include "process_files.hpp"

namespace keel::trace {

/// Several threads may call `locate` and `label` at once, each for processes of its own.
class Locations {
public:
    struct Labelled {
        const char* name = nullptr;
        const char* label = nullptr;
    };
    struct Recent {
        uint64_t address = 0;
        const keel_location* location = nullptr;
        bool is_unique = false;  ///< no other library was ever at the address
        /// For the caller: the last names that it had labelled here. A region and its threads'
        /// shares have one address.
        std::array<Labelled, 2> labelled{};
    };
    /// What one process has looked up lately.
    using Recents = std::vector<Recent>;

    explicit Locations(Libraries& libraries) : libraries_(libraries) {}

    /// `boot_ns`, on the process's own clock, tells apart libraries that shared an address.
    Recent& locate(const ProcessFiles& files, Recents& recents, uint64_t address,
                   uint64_t boot_ns) {
        if (recents.empty()) recents.resize(recent_count);
        Recent& recent = recents[(address ^ address >> 8) % recent_count];
        if (recent.address != address || !recent.is_unique)
            recent = look_up(files, address, boot_ns);
        return recent;
    }
    /// `name`, followed by where it is.
    const char* label(const char* name, const keel_location& location);

private:
    struct Location {
        keel_location view{};  ///< points into the members below
        Symbol symbol;
        std::string text;
        std::map<std::string, std::string, std::less<>> labels;
    };
    static constexpr size_t recent_count = 256;

    Recent look_up(const ProcessFiles& files, uint64_t address, uint64_t boot_ns);
    const keel_location& resolve(const LibraryName& name, uint64_t offset);

    Libraries& libraries_;
    std::mutex mutex_;
    std::map<LibraryName, std::map<uint64_t, Location>> locations_;  // by offset, under the mutex
};

}  // namespace keel::trace
