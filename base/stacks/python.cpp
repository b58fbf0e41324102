#include <algorithm>
#include <stacks/python.hpp>
#include <stacks/x86_64.hpp>

namespace keel::stacks {
namespace {

// From 3.13 the interpreter publishes the first six offsets, and these say where it does.
// tests/e2e/stacks compares the frames that they give with each version's own traceback.
constexpr PythonLayout layouts[] = {
    {9, 32, 0, 8, 8, 176, 24, 24, 32, 104, 0, 40, 104, 112, 120, 0},
    {10, 32, 0, 8, 8, 176, 24, 24, 32, 96, 0, 40, 104, 112, 120, 0},
    {11, 40, 0, 16, 8, 152, 56, 48, 32, 56, 68, 72, 112, 128, 136, 184},
    {12, 40, 0, 72, 8, 136, 56, 8, 0, 56, 70, 68, 112, 128, 136, 192},
    {13, 40, 64, 72, 168, 192, 184, 8, 0, 56, 70, 68, 112, 128, 136, 200},
    {14, 40, 64, 72, 192, 216, 208, 8, 0, 56, 74, 68, 112, 128, 136, 208},
};
constexpr int first_to_publish_offsets = 13;

/// 0 for a version before 3.9.
int minor_version_of(const Memory& memory, const Image& image) {
    if (const uint64_t version = image.symbol(memory, "Py_Version").begin)
        return static_cast<int>(memory.word(version) >> 16 & 0xff);
    if (image.symbol(memory, "PyModule_AddObjectRef").begin != 0) return 10;
    return image.symbol(memory, "PyFrame_GetCode").begin != 0 ? 9 : 0;
}

void append_utf8(std::string& text, uint32_t point) {
    // Python keeps a byte of a file's name that is not UTF-8 as one of these surrogates.
    const bool is_raw_byte = point >= 0xdc80 && point <= 0xdcff;
    if (point < 0x80 || is_raw_byte) return text.push_back(static_cast<char>(point));
    int rest = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    text.push_back(static_cast<char>(0xff80 >> rest | point >> 6 * rest));
    while (rest-- > 0) text.push_back(static_cast<char>(0x80 | (point >> 6 * rest & 0x3f)));
}

}  // namespace

std::optional<Python> Python::in(const Memory& memory, const Image& image) {
    Python python;
    python.loop_ = image.symbol(memory, "_PyEval_EvalFrameDefault");
    if (python.loop_.begin == 0) return {};
    python.runtime_ = image.symbol(memory, "_PyRuntime").begin;
    python.code_type_ = image.symbol(memory, "PyCode_Type").begin;

    const int version = minor_version_of(memory, image);
    const auto* layout = std::ranges::find(layouts, version, &PythonLayout::minor_version);
    std::string name = version != 0 ? "Python 3." + std::to_string(version) : "a Python before 3.9";
    if (layout != std::end(layouts) && python.runtime_ != 0) {
        python.layout_ = *layout;
        if (version < first_to_publish_offsets || python.adopt_published_offsets(memory))
            return python;
        name = "a free-threaded " + name;
    }
    python.refusal_ = "the program runs " + name +
                      ", whose stacks Keel cannot read, so only native frames are shown; Python "
                      "3.9 to 3.14 with the global interpreter lock work";
    return python;
}

/// From _Py_DebugOffsets. They may differ between two patch releases.
bool Python::adopt_published_offsets(const Memory& memory) {
    constexpr uint64_t free_threaded = 16;
    for (uint64_t* offset :
         {&layout_.first_interpreter, &layout_.next_interpreter, &layout_.first_thread,
          &layout_.next_thread, &layout_.pthread, &layout_.top_frame})
        *offset = memory.word(runtime_ + *offset);
    return memory.word(runtime_ + free_threaded) == 0;
}

bool Python::belongs_to(const Memory& memory, uint64_t thread_state, uint32_t tid) const {
    uint32_t owner = 0;
    return memory.get(memory.word(thread_state + layout_.pthread) + tid_in_pthread, owner) &&
           owner == tid;
}

uint64_t Python::thread_state_of(const Memory& memory, uint32_t tid) const {
    int steps_left = 4096;  // the lists may change while they are read
    for (uint64_t interpreter = memory.word(runtime_ + layout_.first_interpreter);
         interpreter != 0 && --steps_left > 0;
         interpreter = memory.word(interpreter + layout_.next_interpreter))
        for (uint64_t state = memory.word(interpreter + layout_.first_thread);
             state != 0 && --steps_left > 0; state = memory.word(state + layout_.next_thread))
            if (belongs_to(memory, state, tid)) return state;
    return 0;
}

std::optional<std::string> Python::read_text(const Memory& memory, uint64_t text) const {
    constexpr uint64_t longest = 4096;
    constexpr uint8_t compact_bit = 0x20;
    constexpr uint8_t ascii_bit = 0x40;
    const uint64_t length = memory.word(text + length_offset);
    uint8_t state = 0;
    memory.get(text + content_offset, state);
    const size_t width = state >> 2 & 7;
    if (length > longest || (state & compact_bit) == 0 || (width != 1 && width != 2 && width != 4))
        return {};
    const uint64_t wide_offset = layout_.minor_version < 12 ? 72 : 56;
    const uint64_t header_bytes = (state & ascii_bit) != 0 ? ascii_offset() : wide_offset;
    std::string points(length * width, '\0');
    if (!memory.read(text + header_bytes, points.data(), points.size())) return {};
    std::string utf8;
    for (size_t at = 0; at < points.size(); at += width) {
        uint32_t point = 0;
        std::memcpy(&point, &points[at], width);
        append_utf8(utf8, point);
    }
    return utf8;
}

/// A freed object may keep its type. Its count of references is then 0, or the allocator's link to
/// the next free block. From 3.14, the top 16 bits of that word are flags.
bool Python::is_live_code(const Memory& memory, uint64_t code) const {
    const uint64_t references = memory.word(code) & 0xffff'ffff'ffff;
    return references != 0 && references <= UINT32_MAX &&
           memory.word(code + type_of_object) == code_type_;
}

std::optional<PythonCode> Python::read_code(const Memory& memory, uint64_t code) const {
    constexpr uint64_t longest_table = 4 << 20;
    const uint64_t name = memory.word(code + layout_.name);
    auto function = read_text(memory, name);
    auto file = read_text(memory, memory.word(code + layout_.file));
    const uint64_t table = memory.word(code + layout_.line_table);
    const uint64_t table_bytes = memory.word(table + length_offset);
    if (!function || !file || table_bytes > longest_table) return {};
    PythonCode found{std::move(*function), std::move(*file), 0, std::string(table_bytes, '\0')};
    if (!memory.get(code + layout_.first_line, found.first_line) ||
        !memory.read(table + content_offset, found.line_table.data(), table_bytes))
        return {};
    // The code's own type may have been read before its memory was reused. A tuple of names would
    // then pass for code, except that a table of lines is never a string.
    const auto type_of = [&](uint64_t object) { return memory.word(object + type_of_object); };
    if (!is_live_code(memory, code) || type_of(table) == type_of(name)) return {};
    return found;
}

}  // namespace keel::stacks
