// The libraries in this process, and the rules that unwind their code, found without the loader's
// lock.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <stacks/frames.hpp>
#include <stacks/x86_64.hpp>

namespace keel::runtime {

/// Asks the kernel, at the cost of a system call.
bool is_readable(uint64_t address);

/// This process's memory, with each page checked before it is read. It is for the rare steps.
class CheckedMemory final : public stacks::Memory {
public:
    bool read(uint64_t address, void* out, size_t bytes) const override;
};

/// Where the loader has a library now.
struct Placement {
    uint64_t begin = 0;  ///< 0 for none
    uint64_t end = 0;
    const char* name = "";
};

struct OwnLibrary : stacks::Library {
    OwnLibrary(const Placement& placement, stacks::Image loaded, std::string file);

    /// False once it has been unloaded, also if another library has taken its place.
    [[nodiscard]] bool is_still_loaded() const;
    [[nodiscard]] bool is(const Placement& placement) const;

    stacks::AddressRange range;
    std::string loader_name;
    bool stays;  ///< it cannot be unloaded
    // If it is a Python that Keel can read.
    void* (*python_thread_state)() = nullptr;
    int (*python_is_ending)() = nullptr;
};

/// The innermost of these on a stack.
enum class Caller {
    unknown,  ///< the stack could not be followed, or the core has called itself
    program,  ///< none of the others, up to the start of the thread
    signal_handler,
    exit
};
/// `start` is in the core. It is slow, and must be called in a CriticalSection.
Caller caller_of_core(stacks::Registers start);

class OwnLibraries {
public:
    static constexpr uint32_t most_libraries = 4096;

    struct Entry {
        stacks::Rule rule;
        uint32_t library = 0;  ///< from 1; 0 for code that is in none
    };

    OwnLibraries();

    /// What is remembered of this instruction. Its library may since have been unloaded.
    [[nodiscard]] bool remembers(uint64_t instruction, Entry& entry) const {
        for (size_t step = 0; step < slots_for_each; ++step) {
            const Slot& slot = slots_[slot_of(instruction, step)];
            const uint64_t rule = slot.rule.load(std::memory_order_relaxed);
            const uint64_t key = slot.checked_key.load(std::memory_order_acquire) ^ scrambled(rule);
            entry = {std::bit_cast<stacks::Rule>(rule), static_cast<uint32_t>(key >> address_bits)};
            if ((key & address_mask) == instruction) [[likely]]
                return entry.library <= count_;
        }
        return false;
    }
    /// True if it is certain, without a lock, that no library holds this instruction.
    [[nodiscard]] static bool is_in_none(uint64_t instruction);
    /// Reads the unwind table. It is slow, and for one thread at a time.
    Entry learn(uint64_t instruction);

    const OwnLibrary& operator[](uint32_t number) const { return *libraries_[number]; }
    /// The last Python that a stack passed through, if Keel can read it; else null.
    [[nodiscard]] const OwnLibrary* python() const { return python_; }

private:
    /// A thread may read one while another changes it. The key is stored mixed with the rule, so
    /// a half-changed pair matches no instruction.
    struct Slot {
        std::atomic<uint64_t> checked_key;
        std::atomic<uint64_t> rule;
    };
    static constexpr int slot_bits = 14;
    static constexpr size_t slots_for_each = 8;
    static constexpr int address_bits = 48;
    static constexpr uint64_t address_mask = (uint64_t{1} << address_bits) - 1;

    static uint64_t scrambled(uint64_t word) { return word * 0x9e3779b97f4a7c15; }
    static size_t slot_of(uint64_t instruction, size_t step) {
        return ((scrambled(instruction) >> (64 - slot_bits)) + step) % (1 << slot_bits);
    }
    void remember(uint64_t instruction, Entry entry);
    [[nodiscard]] uint32_t number_of(const Placement& placement) const;
    uint32_t add(const Placement& placement);

    Slot* slots_;
    size_t evictions_ = 0;
    std::array<const OwnLibrary*, most_libraries> libraries_{};
    std::atomic<uint32_t> count_ = 0;
    std::atomic<const OwnLibrary*> python_ = nullptr;
};

}  // namespace keel::runtime
