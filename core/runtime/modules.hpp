// The libraries in the process, so that a reader can turn code addresses into source lines.
#pragma once

#include <array>
#include <atomic>
#include <set>
#include <string>

#include "fork_mutex.hpp"
#include "meta_file.hpp"

namespace keel::runtime {

/// Held during a scan and across fork: glibc leaves its list of libraries locked in the child.
ForkMutex& modules_mutex();

/// The path of the library that the loader has under this name, which is empty for the program.
std::string absolute_path(const std::string& name);

/// The library that is loaded at this address; one without a path if there is none.
format::ModuleMeta module_at(uint64_t address);

class Modules {
public:
    /// Adds to `meta` whatever was loaded since the last scan. Quick if nothing was.
    void scan(MetaFile& meta);
    /// Whether a scan has seen code at this address. Takes no lock.
    [[nodiscard]] bool covers(uint64_t address) const;

private:
    struct Range {
        uint64_t begin;
        uint64_t end;
    };
    std::array<Range, 4096> ranges_;
    std::atomic<size_t> range_count_ = 0;
    std::set<std::pair<uint64_t, std::string>> loaded_;  // by address and name
    uint64_t loads_seen_ = 0;
    uint64_t last_scan_ns_ = 0;
};

}  // namespace keel::runtime
