#include "call_stacks.hpp"

#include <format/stack_table.hpp>

#include "critical_section.hpp"
#include "own_libraries.hpp"
#include "process.hpp"
#include "race_detector.hpp"
#include "thread.hpp"

namespace keel::runtime {
namespace {

/// Python's frames stay as they are while their thread is in a call, so they need no checks.
struct UncheckedMemory {
    template <class T>
    bool get(uint64_t address, T& value) const {
        std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof value);
        return true;
    }
    [[nodiscard]] uint64_t word(uint64_t address) const {
        uint64_t value = 0;
        get(address, value);
        return value;
    }
};

/// Reads a thread's stack, wherever that is, and never faults. Each page is checked once.
class StackReader {
public:
    explicit StackReader(StackScratch& scratch) : pages_(scratch.stack_pages) {}

    [[gnu::no_sanitize("address", "thread")]] bool operator()(uint64_t address, uint64_t& word) {
        const uint64_t page = address / stacks::page_bytes;
        if (address % sizeof word != 0 || page == 0) return false;
        if (pages_[page % pages_.size()] != page) [[unlikely]] {
            if (!is_readable(address)) return false;
            pages_[page % pages_.size()] = page;
            doubtful_pages_[doubtful_count_++ % doubtful_pages_.size()] = page;
        }
        word = *reinterpret_cast<const volatile uint64_t*>(address);
        return true;
    }

    /// What was read has led to code, so it came from a stack.
    void confirm() { doubtful_count_ = 0; }
    /// A wrong rule may have led to other memory, which the program may unmap later.
    void forget_unconfirmed() {
        for (size_t i = 0; i < std::min(doubtful_count_, doubtful_pages_.size()); ++i)
            pages_[doubtful_pages_[i] % pages_.size()] = 0;
    }

private:
    decltype(StackScratch::stack_pages)& pages_;
    std::array<uint64_t, 4> doubtful_pages_{};
    size_t doubtful_count_ = 0;
};

struct Walk {
    void mix(uint64_t word) { hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15; }

    uint64_t hash = 1;
    size_t native_count = 0;
    bool is_native_whole = false;
    const stacks::Python* python = nullptr;
    stacks::Python::Walk python_walk;
};

}  // namespace

class CallStacks {
public:
    uint32_t capture(StackScratch& scratch, Trace& trace) {
        const stacks::Registers start = stacks::current_registers();
        if (Walk walk; walk_native(scratch, start, walk, false)) [[likely]] {
            walk_python(scratch, walk);
            // Another thread may just have filled the entry that was free.
            if (const uint64_t known = find(walk.hash); (known & ~number_mask) == tag_of(walk.hash))
                return known & number_mask;
            if (known_count_ == most_stacks) return 0;
        }
        return capture_new(scratch, start, trace);
    }

private:
    /// An entry is a stack's number below 41 bits of its hash. Two stacks are taken to be the same
    /// if those bits are, and the 16 that chose the entry nearly are.
    using Known = std::atomic<uint64_t>;
    static constexpr int known_bits = 16;
    static constexpr uint64_t number_mask = 2 * format::most_stack_nodes - 1;
    static constexpr size_t most_stacks = 50'000;

    /// The frames that the walk starts from stay as they are meanwhile.
    [[gnu::cold, gnu::noinline]] uint32_t capture_new(StackScratch& scratch,
                                                      const stacks::Registers& start,
                                                      Trace& trace) {
        return in_critical_section([&] {
            const HiddenFromRaceDetector hidden;
            const std::lock_guard lock(adding_);
            Walk walk;
            walk_native(scratch, start, walk, true);
            walk_python(scratch, walk);
            return add(scratch, walk, trace);
        });
    }

    /// Returns false if it meets code that is new, and may not learn its rule.
    [[gnu::noinline]] bool walk_native(StackScratch& scratch, stacks::Registers registers,
                                       Walk& walk, bool may_learn) {
        StackReader read(scratch);
        uint64_t checked_libraries = 1;  // a bit for each of the first, which need one check a walk
        uint32_t last_library = 0;
        const auto is_loaded = [&](uint32_t number) {
            const uint64_t bit = number < 64 ? uint64_t{1} << number : 0;
            if (number != last_library && (checked_libraries & bit) == 0 &&
                !libraries_[number].is_still_loaded())
                return false;
            checked_libraries |= bit;
            last_library = number;
            return true;
        };
        bool knows_all = true;
        for (size_t step = 0; step < StackScratch::most_frames; ++step) {
            OwnLibraries::Entry entry;
            if (!libraries_.remembers(registers.instruction(), entry) || !is_loaded(entry.library))
                [[unlikely]] {
                if (OwnLibraries::is_in_none(registers.instruction())) break;
                knows_all = may_learn;
                entry =
                    may_learn ? libraries_.learn(registers.instruction()) : OwnLibraries::Entry();
            }
            if (entry.library == 0) break;
            read.confirm();
            if (const OwnLibrary& library = libraries_[entry.library]; !library.is_keel) {
                scratch.native[walk.native_count++] = {registers.pc, &library, registers.is_exact};
                walk.mix(registers.pc + (uint64_t{entry.library} << 48));
            }
            if (!stacks::step_out(registers, entry.rule, read)) {
                walk.is_native_whole = entry.rule.cfa == stacks::Rule::Cfa::outermost;
                break;
            }
        }
        read.forget_unconfirmed();
        return knows_all;
    }

    [[gnu::noinline]] void walk_python(StackScratch& scratch, Walk& walk) const {
        const OwnLibrary* library = libraries_.python();
        // At its end, Python frees the frames of the threads that still run.
        if (library == nullptr || !library->python || !library->is_still_loaded() ||
            library->python_is_ending() != 0)
            return;
        const auto state = reinterpret_cast<uintptr_t>(library->python_thread_state());
        if (state == 0) return;
        walk.python = &*library->python;
        walk.python_walk = walk.python->walk(UncheckedMemory(), state, scratch.python);
        for (const stacks::PythonFrame& frame :
             std::span(scratch.python).first(walk.python_walk.count))
            walk.mix(walk.python->fingerprint(UncheckedMemory(), frame.code) +
                     (uint64_t{frame.position_bytes} << 36));
    }

    static uint64_t tag_of(uint64_t hash) {
        return (hash << known_bits | (number_mask + 1)) & ~number_mask;
    }

    /// Its entry, or the free one that it would get.
    [[nodiscard]] Known& find(uint64_t hash) const {
        for (size_t at = hash >> (64 - known_bits);; at = (at + 1) % (1 << known_bits))
            if (const uint64_t found = known_[at];
                found == 0 || (found & ~number_mask) == tag_of(hash))
                return known_[at];
    }

    std::vector<stacks::SourceFrame> source_frames(const StackScratch& scratch, const Walk& walk) {
        std::vector<stacks::SourceFrame> frames;
        for (const stacks::PythonFrame& frame :
             std::span(scratch.python).first(walk.python_walk.count)) {
            auto& code = codes_[walk.python->fingerprint(UncheckedMemory(), frame.code)];
            if (!code) code = walk.python->read_code(CheckedMemory(), frame.code);
            if (!code) break;
            frames.push_back(
                {&*code, python_line(walk.python->minor_version(), *code, frame.position_bytes),
                 frame.is_entry});
        }
        return frames;
    }

    uint32_t add(const StackScratch& scratch, const Walk& walk, Trace& trace) {
        Known& known = find(walk.hash);
        if (known != 0 || known_count_ == most_stacks) return known & number_mask;
        const std::vector<stacks::SourceFrame> python = source_frames(scratch, walk);
        const bool is_whole =
            python.empty() ? walk.is_native_whole
                           : walk.python_walk.is_whole && python.size() == walk.python_walk.count;
        const uint32_t number =
            table_.add(merge(std::span(scratch.native).first(walk.native_count), python, is_whole));
        if (const std::string part = table_.take_part(); !part.empty())
            trace.meta.add_payload(format::FrameType::stacks, part);
        known = tag_of(walk.hash) | number;
        if (++known_count_ == most_stacks)
            note("a process has 50,000 different call stacks, so its further new ones are unknown");
        return number;
    }

    OwnLibraries libraries_;
    Known* known_ = static_cast<Known*>(map_wiped_on_fork(sizeof(Known) << known_bits));
    std::atomic<size_t> known_count_ = 0;
    std::mutex adding_;  // guards the rest, and the learning of libraries
    format::StackTableWriter table_;
    std::unordered_map<uint64_t, std::optional<stacks::PythonCode>> codes_;  // by fingerprint
};

void prepare_for_stacks(ColdState& cold) {
    in_critical_section([&] {
        const HiddenFromRaceDetector hidden;
        cold.stack_scratch = std::make_unique<StackScratch>();
        Process& self = process();
        const std::lock_guard lock(self.threads_mutex);
        if (self.call_stacks == nullptr) self.call_stacks = new CallStacks;
        cold.call_stacks = self.call_stacks;
    });
}

uint32_t walk_stack(Thread& thread) {
    StackScratch& scratch = *thread.cold().stack_scratch;
    // Keel's own slow steps may call a function that a plugin traces.
    if (std::exchange(scratch.is_walking, true)) return 0;
    const uint32_t stack = thread.cold().call_stacks->capture(scratch, *thread.trace);
    scratch.is_walking = false;
    return stack;
}

}  // namespace keel::runtime
