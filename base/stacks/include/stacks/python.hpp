// CPython's frames, read straight from its memory. Its own functions for this need the global
// interpreter lock, for which a thread may have to wait milliseconds.
#pragma once

#include <span>
#include <stacks/image.hpp>

namespace keel::stacks {

/// Offsets in CPython's structs, from its headers.
struct PythonLayout {
    int minor_version;
    // In _PyRuntimeState, PyInterpreterState and PyThreadState.
    uint64_t first_interpreter;
    uint64_t next_interpreter;
    uint64_t first_thread;
    uint64_t next_thread;
    uint64_t pthread;
    uint64_t top_frame;  ///< in 3.11 and 3.12, this leads to a _PyCFrame
    // In a frame.
    uint64_t caller;
    uint64_t code;
    uint64_t position;
    uint64_t entry_mark;  ///< `is_entry` in 3.11, and later `owner`
    // In PyCodeObject.
    uint64_t first_line;
    uint64_t file;
    uint64_t name;
    uint64_t line_table;
    uint64_t instructions;
};

struct PythonFrame {
    uint64_t code;
    uint32_t position_bytes;  ///< of the current instruction
    /// It is the outermost of the frames that one native call of the interpreter's loop runs.
    bool is_entry;
};

struct PythonCode {
    std::string function;
    std::string file;
    uint32_t first_line = 0;
    std::string line_table;
};

/// The line of the instruction at `position_bytes`, or the function's first if it has none.
uint32_t python_line(int minor_version, const PythonCode& code, uint32_t position_bytes);

class Python {
public:
    /// Nothing unless the image is CPython's interpreter.
    static std::optional<Python> in(const Memory& memory, const Image& image);

    [[nodiscard]] bool is_supported() const { return refusal_.empty(); }
    /// For the user, if it is not supported: which Python this is, and what they miss.
    [[nodiscard]] const std::string& refusal() const { return refusal_; }
    [[nodiscard]] int minor_version() const { return layout_.minor_version; }
    /// Where _PyEval_EvalFrameDefault lies.
    [[nodiscard]] AddressRange loop() const { return loop_; }

    // The rest needs a supported version.

    /// The PyThreadState of the thread with this kernel ID, or 0.
    [[nodiscard]] uint64_t thread_state_of(const Memory& memory, uint32_t tid) const;
    [[nodiscard]] bool belongs_to(const Memory& memory, uint64_t thread_state, uint32_t tid) const;
    /// False if the program has freed the code that was there, as far as its memory shows.
    [[nodiscard]] bool is_live_code(const Memory& memory, uint64_t code) const;
    [[nodiscard]] std::optional<PythonCode> read_code(const Memory& memory, uint64_t code) const;

    /// Tells a code object from another that later has the same address. Its name, file and table
    /// of lines may then have the same addresses too, so a little of each counts.
    template <class Reader>
    [[nodiscard]] uint64_t fingerprint(const Reader& memory, uint64_t code) const {
        constexpr uint64_t hash_offset = 24;
        uint32_t first_line = 0;
        memory.get(code + layout_.first_line, first_line);
        const uint64_t file = memory.word(code + layout_.file);
        const uint64_t file_length = memory.word(file + length_offset);
        const uint64_t end_of_file = file + ascii_offset() + file_length - sizeof(uint64_t);
        const uint64_t table = memory.word(code + layout_.line_table);
        return code + (uint64_t{first_line} << 44) +
               3 * memory.word(memory.word(code + layout_.name) + hash_offset) + 5 * file +
               (file_length << 52) + 7 * memory.word(end_of_file) +
               (memory.word(table + length_offset) << 36) +
               11 * memory.word(table + content_offset);
    }

    struct Walk {
        size_t count = 0;
        bool is_whole = false;
    };
    /// Fills `frames`, the innermost first. A `Reader` has the `get` and `word` of a Memory.
    template <class Reader>
    Walk walk(const Reader& memory, uint64_t thread_state, std::span<PythonFrame> frames) const {
        const int version = layout_.minor_version;
        uint64_t frame = memory.word(thread_state + layout_.top_frame);
        if (frame != 0 && (version == 11 || version == 12))
            frame = memory.word(frame + (version == 11 ? sizeof(uint64_t) : 0));
        Walk walked;
        for (size_t step = 0; frame != 0; ++step) {
            uint8_t mark = 1;
            if (walked.count == frames.size() || step == 2 * frames.size() ||
                (version >= 11 && !memory.get(frame + layout_.entry_mark, mark)))
                return walked;
            if (version >= 12 && mark >= owned_by_native_code) {
                if (walked.count != 0) frames[walked.count - 1].is_entry = true;
            } else if (read_frame(memory, frame, frames[walked.count])) {
                frames[walked.count++].is_entry = version < 12 && mark != 0;
            } else {
                return walked;
            }
            if (!memory.get(frame + layout_.caller, frame)) return walked;
        }
        walked.is_whole = true;
        return walked;
    }

private:
    static constexpr uint8_t owned_by_native_code = 3;
    static constexpr uint64_t type_of_object = 8;
    // In every string and bytes object.
    static constexpr uint64_t length_offset = 16;
    static constexpr uint64_t content_offset = 32;

    /// Where a string's characters are, if all are ASCII; others come later.
    [[nodiscard]] uint64_t ascii_offset() const { return layout_.minor_version < 12 ? 48 : 40; }

    template <class Reader>
    bool read_frame(const Reader& memory, uint64_t frame, PythonFrame& out) const {
        constexpr uint64_t tag_bits = 3;
        out.code = memory.word(frame + layout_.code) & ~tag_bits;
        if (out.code == 0 || memory.word(out.code + type_of_object) != code_type_) return false;
        int32_t position = 0;
        memory.get(frame + layout_.position, position);
        // Before 3.11 it is an index, and then an address. Its low half is enough for a distance.
        auto bytes = static_cast<uint32_t>(position);
        if (layout_.minor_version == 10) bytes *= 2;
        if (layout_.minor_version >= 11)
            bytes -= static_cast<uint32_t>(out.code + layout_.instructions);
        out.position_bytes = static_cast<int32_t>(bytes) < 0 ? 0 : bytes;
        return true;
    }
    [[nodiscard]] std::optional<std::string> read_text(const Memory& memory, uint64_t text) const;
    bool adopt_published_offsets(const Memory& memory);

    PythonLayout layout_{};
    std::string refusal_;
    uint64_t runtime_ = 0;
    uint64_t code_type_ = 0;
    AddressRange loop_;
};

}  // namespace keel::stacks
