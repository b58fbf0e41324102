// Code addresses, resolved once for each place in each library.
#pragma once

#include <mutex>

#include "process_files.hpp"
#include "symbols.hpp"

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

    /// Starts from the locations that the trace has stored.
    Locations(const std::filesystem::path& directory,
              const std::vector<std::filesystem::path>& stored_files);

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
    /// Stores what was resolved, so that the trace reads the same after its program is rebuilt,
    /// or on another machine. Does nothing if the directory is not writable.
    void store() const;
    [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

private:
    struct Location {
        keel_location view{};  ///< points into the members below
        Symbol symbol;
        std::string text;
        std::map<std::string, std::string, std::less<>> labels;
    };
    struct Library {
        bool opened = false;
        std::unique_ptr<SymbolFile> symbols;
        std::map<uint64_t, Symbol> stored;
        std::map<uint64_t, Location> locations;
    };
    using LibraryName = std::pair<std::string, std::string>;  // path and build ID
    static constexpr size_t recent_count = 256;

    Recent look_up(const ProcessFiles& files, uint64_t address, uint64_t boot_ns);
    const keel_location& resolve(const LibraryName& name, uint64_t offset);

    std::filesystem::path directory_;
    std::mutex mutex_;  // guards the rest
    std::map<LibraryName, Library> libraries_;
    std::string unstored_;  // frames
    std::vector<std::string> problems_;
};

}  // namespace keel::trace
