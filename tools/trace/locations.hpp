// Code addresses, resolved once for each place in each library.
#pragma once

#include "process_files.hpp"
#include "symbols.hpp"

namespace keel::trace {

class Locations {
public:
    /// Starts from the locations that the trace has stored.
    Locations(const std::filesystem::path& directory,
              const std::vector<std::filesystem::path>& stored_files);

    /// `boot_ns`, on the process's own clock, tells apart libraries that shared an address.
    const keel_location& locate(const ProcessFiles& files, uint64_t address, uint64_t boot_ns);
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
    struct Recent {
        const ProcessFiles* files = nullptr;
        uint64_t address = 0;
        const keel_location* location = nullptr;
    };

    const keel_location& resolve(const LibraryName& name, uint64_t offset);

    std::filesystem::path directory_;
    std::map<LibraryName, Library> libraries_;
    std::vector<Recent> recent_ = std::vector<Recent>(4096);
    std::string unstored_;  // frames
    std::vector<std::string> problems_;
};

}  // namespace keel::trace
