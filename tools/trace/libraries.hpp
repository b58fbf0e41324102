// What is known of the code in each library: from the trace's symbols files, or else from the
// library itself.
#pragma once

#include <keel/ext/exporter.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <trace/own_code.hpp>

#include "symbols.hpp"

namespace keel::trace {

using LibraryName = std::pair<std::string, std::string>;  ///< its path and its build ID

/// A file is named for its content, since the ranks of a job mostly resolve the same addresses.
std::string symbols_file_name(const std::string& frames);

/// Several threads may look up symbols at once.
class Libraries {
public:
    Libraries(std::filesystem::path directory,
              const std::vector<std::filesystem::path>& stored_files);

    /// For a code address in an event.
    Symbol call_returning_to(const LibraryName& name, uint64_t offset);
    /// For a frame of a stack: at least one, the innermost first. Only the user's own code gets
    /// lines and inlined functions, since the debug information of others takes seconds to read.
    std::vector<Symbol> functions_at(const LibraryName& name, uint64_t offset, bool is_return);

    /// As set, or else as it was when the trace was recorded.
    [[nodiscard]] const OwnCode& own_code() const { return own_code_; }
    /// Before the first look-up.
    void set_own_code(const OwnCode& border);

    /// Stores what was resolved, so that the trace reads the same after its program is rebuilt,
    /// or on another machine. Does nothing if the directory is not writable.
    void store() const;
    [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

private:
    struct StoredFrame {
        std::vector<Symbol> functions;
        bool sought_lines;
    };
    struct Library {
        bool opened = false;
        std::unique_ptr<SymbolFile> symbols;
        std::map<uint64_t, Symbol> calls;
        std::map<std::pair<uint64_t, bool>, StoredFrame> frames;
        std::optional<bool> is_own;
    };

    void read_stored(const std::filesystem::path& file);
    /// Null if it cannot be read.
    SymbolFile* open(const LibraryName& name, Library& library);
    template <class Meta>
    void keep(const Meta& meta);

    std::filesystem::path directory_;
    OwnCode own_code_;
    std::mutex mutex_;  // guards the rest
    std::map<LibraryName, Library> libraries_;
    std::string unstored_;  // frames
    std::vector<std::string> problems_;
};

}  // namespace keel::trace
