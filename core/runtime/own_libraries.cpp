#include "own_libraries.hpp"

#include <keel/loaded.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "modules.hpp"
#include "process.hpp"

namespace keel::runtime {
namespace {

/// struct dl_find_object, which the headers of a C library before 2.35 lack.
struct FoundObject {
    uint64_t flags;
    uint64_t begin;
    uint64_t end;
    const link_map* map;
    std::array<uint64_t, 8> others;
};
using FindObject = int (*)(uint64_t, FoundObject*);
constinit FindObject find_object = nullptr;

/// This does take the loader's lock. The C library has no other way before version 2.35.
[[gnu::noinline]] Placement placement_by_search(uint64_t address) {
    Placement found{address};
    const auto is_it = [](dl_phdr_info* info, size_t /*size*/, void* user) {
        auto& result = *static_cast<Placement*>(user);
        const keel_library library = keel_library_of(info);
        if (result.begin < library.begin || result.begin >= library.end) return 0;
        result = {library.begin & -stacks::page_bytes, library.end, library.path};
        return 1;
    };
    const std::lock_guard lock(modules_mutex());
    return dl_iterate_phdr(is_it, &found) != 0 ? found : Placement();
}

Placement placement_of(uint64_t address) {
    if (find_object == nullptr) return placement_by_search(address);
    FoundObject found;
    if (find_object(address, &found) != 0) return {};
    return {found.begin & -stacks::page_bytes, found.end, found.map->l_name};
}

/// It is the program, the C library, or linked with "-z nodelete", as Keel and its plugins are.
bool cannot_be_unloaded(const Placement& placement) {
    FoundObject found;
    if (find_object == nullptr || find_object(placement.begin, &found) != 0) return false;
    const std::string_view name = found.map->l_name;
    if (name.empty() || name.ends_with("/libc.so.6")) return true;
    for (const auto* entry = found.map->l_ld; entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_FLAGS_1) return (entry->d_un.d_val & DF_1_NODELETE) != 0;
    return false;
}

/// Only what one library has mapped, so that a damaged table leads nowhere else.
class LibraryMemory final : public stacks::Memory {
public:
    explicit LibraryMemory(const stacks::Image& image) : image_(image) {}

    bool read(uint64_t address, void* out, size_t bytes) const override {
        if (!image_.is_readable(address, bytes)) return false;
        std::memcpy(out, reinterpret_cast<const void*>(address), bytes);
        return true;
    }

private:
    const stacks::Image& image_;
};

}  // namespace

// A futex operation that moves no waiter only compares the word. No sandbox bars futexes.
bool is_readable(uint64_t address) {
    const int program_errno = errno;
    uint32_t other = 0;
    const bool is_fault = syscall(SYS_futex, address & -sizeof other, FUTEX_CMP_REQUEUE_PRIVATE, 0,
                                  0, &other, 0) < 0 &&
                          errno != EAGAIN;
    errno = program_errno;
    return !is_fault;
}

[[gnu::no_sanitize("address", "thread")]] bool CheckedMemory::read(uint64_t address, void* out,
                                                                   size_t bytes) const {
    for (uint64_t at = address; at - address < bytes; at = (at | (stacks::page_bytes - 1)) + 1)
        if (!is_readable(at)) return false;
    std::memcpy(out, reinterpret_cast<const void*>(address), bytes);
    return true;
}

Caller caller_of_core(stacks::Registers start) {
    constexpr int most_frames = 256;
    const CheckedMemory memory;
    const auto read = [&](uint64_t address, uint64_t& word) { return memory.get(address, word); };
    const uint64_t core = placement_of(start.pc).begin;
    uint64_t library = 0;
    std::optional<stacks::Image> image;
    stacks::AddressRange exit;
    for (int frame = 0; frame < most_frames; ++frame) {
        const uint64_t instruction = start.instruction();
        if (const uint64_t next = placement_of(instruction).begin; next != library) {
            if (next == 0 || (next == core && frame != 0)) break;
            image = stacks::Image::at(memory, library = next);
            if (image) exit = image->symbol(memory, "exit");
        }
        if (!image) break;
        if (exit.holds(instruction)) return Caller::exit;
        const stacks::Rule rule = find_rule(LibraryMemory(*image), *image, instruction).rule;
        if (rule.cfa == stacks::Rule::Cfa::signal) return Caller::signal_handler;
        if (rule.cfa == stacks::Rule::Cfa::outermost) return Caller::program;
        if (!stacks::step_out(start, rule, read)) break;
    }
    return Caller::unknown;
}

OwnLibrary::OwnLibrary(const Placement& placement, stacks::Image loaded, std::string file)
    : Library(CheckedMemory(), std::move(loaded), std::move(file)),
      range{placement.begin, placement.end},
      loader_name(placement.name),
      stays(cannot_be_unloaded(placement)) {
    if (!python || !python->is_supported()) return;
    const auto function = [this](const char* name) {
        return image.symbol(CheckedMemory(), name).begin;
    };
    python_thread_state = reinterpret_cast<void* (*)()>(function("PyGILState_GetThisThreadState"));
    python_is_ending = reinterpret_cast<int (*)()>(
        function(python->minor_version() < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing"));
}

bool OwnLibrary::is(const Placement& placement) const {
    if (placement.begin != range.begin || placement.end != range.end) return false;
    // The first page is mapped whichever library this is.
    const bool has_id =
        image.build_id_address - range.begin + image.build_id.size() <= stacks::page_bytes &&
        !image.build_id.empty();
    return has_id ? std::memcmp(reinterpret_cast<const void*>(image.build_id_address),
                                image.build_id.data(), image.build_id.size()) == 0
                  : loader_name == placement.name;
}

// Without _dl_find_object the check would take a lock for each event, and is left out.
bool OwnLibrary::is_still_loaded() const {
    return stays || find_object == nullptr || is(placement_of(range.begin));
}

OwnLibraries::OwnLibraries()
    : slots_(static_cast<Slot*>(map_wiped_on_fork(sizeof(Slot) << slot_bits))) {
    if (find_object != nullptr) return;
    const std::lock_guard lock(modules_mutex());
    find_object =
        reinterpret_cast<FindObject>(keel_find_function("_dl_find_object", nullptr).function);
}

uint32_t OwnLibraries::number_of(const Placement& placement) const {
    uint32_t number = count_;
    while (number != 0 && !libraries_[number]->is(placement)) --number;
    return number;
}

uint32_t OwnLibraries::add(const Placement& placement) {
    auto image = stacks::Image::at(CheckedMemory(), placement.begin);
    if (!image || count_ + 1 == most_libraries) return 0;
    const auto* library =
        new OwnLibrary(placement, std::move(*image), absolute_path(placement.name));
    if (library->python && !library->python->is_supported()) note(library->python->refusal());
    if (library->python_thread_state != nullptr && library->python_is_ending != nullptr)
        python_ = library;
    libraries_[count_ + 1] = library;
    return ++count_;
}

bool OwnLibraries::is_in_none(uint64_t instruction) {
    return instruction > address_mask ||
           (find_object != nullptr && placement_of(instruction).begin == 0);
}

/// In its own slot or a free one; or else in place of another.
void OwnLibraries::remember(uint64_t instruction, Entry entry) {
    Slot* slot = &slots_[slot_of(instruction, ++evictions_ % slots_for_each)];
    for (size_t step = slots_for_each; step-- > 0;) {
        Slot& other = slots_[slot_of(instruction, step)];
        const uint64_t key = other.checked_key ^ scrambled(other.rule);
        if (key == 0 || (key & address_mask) == instruction) slot = &other;
    }
    const auto word = std::bit_cast<uint64_t>(entry.rule);
    slot->rule = word;
    slot->checked_key = (instruction | uint64_t{entry.library} << address_bits) ^ scrambled(word);
}

OwnLibraries::Entry OwnLibraries::learn(uint64_t instruction) {
    const Placement placement = placement_of(instruction);
    Entry entry{{}, number_of(placement)};
    if (entry.library == 0 && placement.begin != 0) entry.library = add(placement);
    if (entry.library != 0) {
        const stacks::Image& image = libraries_[entry.library]->image;
        entry.rule = stacks::find_rule(LibraryMemory(image), image, instruction).rule;
    }
    remember(instruction, entry);
    return entry;
}

}  // namespace keel::runtime
