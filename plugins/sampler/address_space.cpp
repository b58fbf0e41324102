#include "address_space.hpp"

#include <elf.h>

#include "proc_file.hpp"
#include "remote_memory.hpp"

namespace keel::sampler {

std::optional<ImageMark> ImageMark::of(uint32_t pid) {
    ProcFile file("/proc/" + std::to_string(pid) + "/auxv");
    Elf64_auxv_t entry;
    for (std::string_view rest = file.whole(); rest.size() >= sizeof entry;
         rest.remove_prefix(sizeof entry)) {
        std::memcpy(&entry, rest.data(), sizeof entry);
        if (entry.a_type != AT_RANDOM) continue;
        const ImageMark mark{entry.a_un.a_val, RemoteMemory(pid).word(entry.a_un.a_val)};
        if (mark.bytes != 0) return mark;
    }
    return {};
}

bool ImageMark::still_holds(uint32_t tid) const { return RemoteMemory(tid).word(address) == bytes; }

void AddressSpace::begin_look(uint64_t now_ns) {
    // Only perf tells of a library that takes the place of one that was unloaded.
    constexpr uint64_t longest_trusted_ns = 2'000'000'000;
    now_ns_ = now_ns;
    may_read_ = true;
    is_stale_ |= now_ns - read_ns_ > longest_trusted_ns;
}

void AddressSpace::note_mapping(stacks::AddressRange range) {
    const auto next = mappings_.upper_bound(range.begin);
    is_stale_ |=
        next != mappings_.end() && next->second.begin < range.end && next->second.file != nullptr;
}

void AddressSpace::read_mappings() {
    if (!std::exchange(may_read_, false)) return;
    ProcFile maps("/proc/" + std::to_string(pid_) + "/maps");
    std::string_view text = maps.whole();
    if (text.empty()) return;  // it has ended, and its last samples still need the old ones
    is_stale_ = has_looked_for_python_ = false;
    read_ns_ = now_ns_;
    mappings_.clear();
    File header{};  // the last mapping of the start of a file
    while (!text.empty()) {
        std::string_view line = take_until(text, '\n');
        const uint64_t begin = take_number(line, 16, '-');
        const uint64_t end = take_number(line, 16);
        const bool is_executable = take_until(line, ' ').find('x') != std::string_view::npos;
        const uint64_t offset = take_number(line, 16);
        take_until(line, ' ');
        const uint64_t inode = take_number(line);
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        if (constexpr std::string_view gone = " (deleted)"; line.ends_with(gone))
            line.remove_suffix(gone.size());

        const bool is_file = inode != 0 || line == "[vdso]";
        // lld maps the first page of a small file once for each segment that starts in it.
        if (is_file && offset == 0 && !(is_executable && header.path == line))
            header = {begin, inode, std::string(line)};
        if (!is_executable) continue;
        File* file = nullptr;
        if (is_file && header.path == line) {
            for (auto [at, last] = files_.equal_range(header.address); at != last; ++at)
                if (at->second.inode == inode && at->second.path == line) file = &at->second;
            if (file == nullptr) file = &files_.emplace(header.address, header)->second;
        }
        mappings_[end] = {begin, file};
    }
}

const AddressSpace::Mapping* AddressSpace::mapping_at(uint64_t address) const {
    const auto next = mappings_.upper_bound(address);
    return next != mappings_.end() && next->second.begin <= address ? &next->second : nullptr;
}

const stacks::Library* AddressSpace::library_of(const stacks::Memory& memory, File& file) {
    if (!file.library)
        if (auto image = stacks::Image::at(memory, file.address))
            file.library.emplace(memory, std::move(*image), file.path);
    return file.library ? &*file.library : nullptr;
}

AddressSpace::Code AddressSpace::code_at(const stacks::Memory& memory, uint64_t instruction,
                                         bool is_likely) {
    if (is_stale_ || (is_likely && mapping_at(instruction) == nullptr)) read_mappings();
    const Mapping* mapping = mapping_at(instruction);
    if (mapping == nullptr) return {};
    const stacks::Library* library =
        mapping->file != nullptr ? library_of(memory, *mapping->file) : nullptr;
    if (library == nullptr) return {.is_executable = true};
    if (python_ == nullptr && library->python) python_ = &*library->python;
    const auto [rule, is_new] = mapping->file->rules.try_emplace(instruction);
    if (is_new) rule->second = stacks::find_rule(memory, library->image, instruction);
    return {library, rule->second, true};
}

const stacks::Library* AddressSpace::library_named(const stacks::Memory& memory,
                                                   std::string_view part) {
    if (is_stale_) read_mappings();
    for (const auto& [end, mapping] : mappings_)
        if (mapping.file != nullptr && mapping.file->path.find(part) != std::string::npos)
            return library_of(memory, *mapping.file);
    return nullptr;
}

const stacks::Python* AddressSpace::python(const stacks::Memory& memory) {
    if (is_stale_) read_mappings();
    if (python_ == nullptr && !std::exchange(has_looked_for_python_, true))
        for (const std::string_view part : {"/" /* the program comes first */, "/libpython"})
            if (const stacks::Library* library = library_named(memory, part);
                library != nullptr && library->python)
                python_ = &*library->python;
    return python_;
}

const stacks::PythonCode* AddressSpace::python_code(RemoteMemory& memory, uint64_t address) {
    constexpr size_t most_functions = 200'000;  // a program may compile code without end
    const uint64_t fingerprint = python_->fingerprint(memory, address);
    if (const auto known = codes_.find(fingerprint); known != codes_.end()) return &known->second;
    if (codes_.size() >= most_functions) return nullptr;
    // The program runs on, so what is read of new code counts only if the code outlives the read.
    memory.forget();
    auto code = python_->read_code(memory, address);
    memory.forget();
    if (!code || !python_->is_live_code(memory, address) ||
        python_->fingerprint(memory, address) != fingerprint)
        return nullptr;
    return &codes_.emplace(fingerprint, std::move(*code)).first->second;
}

}  // namespace keel::sampler
