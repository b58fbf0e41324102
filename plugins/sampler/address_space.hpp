// The code in one program image: its libraries, their unwind rules, and its Python functions.
#pragma once

#include <map>
#include <stacks/frames.hpp>
#include <stacks/unwind_table.hpp>
#include <unordered_map>

#include "remote_memory.hpp"

namespace keel::sampler {

/// Tells one program image from the next: where the kernel put its 16 random bytes, and 8 of them.
struct ImageMark {
    /// Nothing if the process has ended, is in the middle of an exec, or may not be read.
    static std::optional<ImageMark> of(uint32_t pid);
    /// `tid` is any living thread of the process.
    [[nodiscard]] bool still_holds(uint32_t tid) const;

    uint64_t address = 0;
    uint64_t bytes = 0;
};

class AddressSpace {
public:
    struct Code {
        const stacks::Library* library = nullptr;
        stacks::FoundRule found;
        bool is_executable = false;  ///< with no library, it was generated
    };

    explicit AddressSpace(uint32_t pid) : pid_(pid) {}

    /// Once at each look. It lets the list of mappings be read again, if that turns out to be
    /// needed.
    void begin_look(uint64_t now_ns);
    /// The process has mapped code here.
    void note_mapping(stacks::AddressRange range);

    /// With `is_likely` false, the address may be any word, and is no sign of a new library.
    Code code_at(const stacks::Memory& memory, uint64_t instruction, bool is_likely = true);
    /// The first library whose path has this part; null if there is none.
    const stacks::Library* library_named(const stacks::Memory& memory, std::string_view part);
    /// Null unless the process has a Python, which may be one that Keel cannot read.
    const stacks::Python* python(const stacks::Memory& memory);
    /// Null if it cannot be read. The result lives as long as this object.
    const stacks::PythonCode* python_code(RemoteMemory& memory, uint64_t address);

private:
    struct File {
        uint64_t address;
        uint64_t inode;
        std::string path;
        std::optional<stacks::Library> library = {};
        std::unordered_map<uint64_t, stacks::FoundRule> rules = {};
    };
    struct Mapping {
        uint64_t begin;
        File* file;  ///< null if it is anonymous
    };

    void read_mappings();
    const Mapping* mapping_at(uint64_t address) const;
    static const stacks::Library* library_of(const stacks::Memory& memory, File& file);

    uint32_t pid_;
    std::multimap<uint64_t, File> files_;  // by address; frames point into them, so none is dropped
    std::map<uint64_t, Mapping> mappings_;  // the executable ones, by their ends
    bool is_stale_ = true;
    bool may_read_ = true;
    uint64_t now_ns_ = 0;
    uint64_t read_ns_ = 0;
    bool has_looked_for_python_ = false;
    const stacks::Python* python_ = nullptr;
    std::unordered_map<uint64_t, stacks::PythonCode> codes_;  // by fingerprint
};

}  // namespace keel::sampler
