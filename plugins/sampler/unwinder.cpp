#include "unwinder.hpp"

namespace keel::sampler {
namespace {

constexpr size_t most_frames = 512;

}  // namespace

class Unwinder::Walk {
public:
    Walk(AddressSpace& space, const RemoteMemory& memory, const Snapshot& snapshot)
        : space_(space), memory_(memory), snapshot_(snapshot) {}

    Native run() {
        native_.is_whole = follow(snapshot_.registers, most_searches);
        // The thread has run on since the copy. What lay beyond that is only believed if it leads
        // all the way to the thread's start, or is as deep as is ever followed.
        if (!native_.is_whole && native_.frames.size() < most_frames && !snapshot_.stack.empty())
            native_.frames.resize(std::min(native_.frames.size(), frames_in_copy_));
        return std::move(native_);
    }

private:
    static constexpr int most_searches = 2;

    bool read(uint64_t address, uint64_t& word) {
        const uint64_t offset = address - snapshot_.registers.sp;
        if (offset < snapshot_.stack.size() && snapshot_.stack.size() - offset >= sizeof word) {
            std::memcpy(&word, &snapshot_.stack[offset], sizeof word);
            return true;
        }
        frames_in_copy_ = std::min(frames_in_copy_, native_.frames.size());
        return memory_.get(address, word);
    }

    /// Adds frames, and returns whether they reach the thread's start.
    bool follow(stacks::Registers registers, int searches_left) {
        const auto read_word = [this](uint64_t address, uint64_t& word) {
            return read(address, word);
        };
        while (native_.frames.size() < most_frames) {
            const AddressSpace::Code code = space_.code_at(memory_, registers.instruction());
            if (!code.is_executable) return false;
            native_.frames.push_back({registers.pc, code.library, registers.is_exact});
            const stacks::Rule::Cfa cfa = code.found.rule.cfa;
            if (cfa == stacks::Rule::Cfa::outermost) return true;
            if (stacks::step_out(registers, code.found.rule, read_word)) continue;
            const bool lacks_rule = cfa == stacks::Rule::Cfa::unknown && code.library != nullptr &&
                                    native_.frames.size() == 1;
            const bool lacks_fp = registers.fp == 0 && (cfa == stacks::Rule::Cfa::from_fp ||
                                                        cfa == stacks::Rule::Cfa::through_fp);
            return (lacks_rule || lacks_fp) && searches_left > 0 &&
                   search(registers, code, searches_left - 1);
        }
        return false;
    }

    /// The kernel does not tell a blocked thread's frame pointer, and hand-written kernels, such as
    /// OpenBLAS's, have no unwind table. The frame's return address is then the first word above it
    /// that follows a call of this function, and from which the rules lead to the thread's start.
    bool search(const stacks::Registers& from, const AddressSpace::Code& code, int searches_left) {
        constexpr uint64_t farthest_bytes = 128 << 10;
        const bool has_rule = code.found.rule.cfa != stacks::Rule::Cfa::unknown;
        const uint64_t function = from.instruction() - code.found.function_bytes_before;
        const auto may_lead_here = [&](uint64_t target) {
            return target == 0 ||
                   (has_rule ? target == function : from.pc - target < farthest_bytes);
        };
        const size_t known_frames = native_.frames.size();
        uint64_t below = 0;
        uint64_t word = 0;
        for (uint64_t slot = from.sp; slot - from.sp < farthest_bytes && read(slot, word);
             slot += sizeof word, below = word) {
            if (space_.code_at(memory_, word - 1, false).library == nullptr) continue;
            const std::optional<uint64_t> target = stacks::call_before(memory_, word);
            if (!target || !may_lead_here(*target)) continue;
            if (--guesses_left_ < 0) break;
            if (follow(stacks::caller_at_slot(slot, word, has_rule ? below : 0), searches_left))
                return true;
            native_.frames.resize(known_frames);
        }
        return false;
    }

    AddressSpace& space_;
    const RemoteMemory& memory_;
    const Snapshot& snapshot_;
    Native native_;
    size_t frames_in_copy_ = SIZE_MAX;
    int guesses_left_ = 16;
};

/// Returns whether they are all of the thread's Python frames.
bool Unwinder::read_python(RemoteMemory& memory, std::vector<stacks::SourceFrame>& frames) {
    const stacks::Python* python = space_.python(memory);
    if (python == nullptr || !python->is_supported()) return false;
    if (python_state_ == 0 || !python->belongs_to(memory, python_state_, tid_))
        python_state_ = python->thread_state_of(memory, tid_);
    if (python_state_ == 0) return false;

    // The thread may return from a function while its frames are read.
    constexpr int attempts = 3;
    std::array<stacks::PythonFrame, most_frames> raw;
    stacks::Python::Walk walked;
    for (int attempt = 0; attempt < attempts && !walked.is_whole && walked.count < raw.size();
         ++attempt) {
        memory.forget();
        walked = python->walk(memory, python_state_, raw);
    }
    for (const stacks::PythonFrame& frame : std::span(raw).first(walked.count)) {
        const stacks::PythonCode* code = space_.python_code(memory, frame.code);
        if (code == nullptr) return false;
        frames.push_back({code, python_line(python->minor_version(), *code, frame.position_bytes),
                          frame.is_entry});
    }
    return walked.is_whole;
}

Frames Unwinder::stack(const Snapshot* snapshot) {
    RemoteMemory memory(tid_);
    std::vector<stacks::SourceFrame> python;
    const bool is_python_whole = read_python(memory, python);  // first, since it goes on changing
    const Native native = snapshot != nullptr ? Walk(space_, memory, *snapshot).run() : Native();
    return merge(native.frames, python, python.empty() ? native.is_whole : is_python_whole);
}

}  // namespace keel::sampler
