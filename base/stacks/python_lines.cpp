// CPython's tables from instructions to lines. Objects/lnotab_notes.txt describes those of 3.9 and
// 3.10, and InternalDocs/code_objects.md the later one.
#include <stacks/python.hpp>

namespace keel::stacks {
namespace {

/// Pairs of bytes: how many more bytes of code, and how many more lines.
uint32_t line_from_pairs(bool has_ranges, std::string_view table, uint32_t line,
                         uint32_t position_bytes) {
    constexpr int8_t no_line = -128;
    uint64_t end_bytes = 0;
    for (; table.size() >= 2; table.remove_prefix(2)) {
        end_bytes += static_cast<uint8_t>(table[0]);
        const auto lines = static_cast<int8_t>(table[1]);
        if (!has_ranges && end_bytes > position_bytes) break;
        if (!has_ranges || lines != no_line) line += static_cast<uint32_t>(int32_t{lines});
        if (end_bytes > position_bytes) break;
    }
    return line;
}

/// Six bits to a byte, with the sign in the lowest.
uint32_t signed_number_in(std::string_view bytes) {
    uint32_t value = 0;
    for (size_t i = 0; i < bytes.size() && i < 5; ++i) {
        value |= (static_cast<uint8_t>(bytes[i]) & 0x3fU) << 6 * i;
        if ((bytes[i] & 0x40) == 0) break;
    }
    return (value & 1) != 0 ? 0 - (value >> 1) : value >> 1;
}

/// Each entry starts with a byte that has its top bit set, a form, and a count of instructions.
uint32_t line_from_locations(std::string_view table, uint32_t line, uint32_t position_bytes) {
    enum Form : uint8_t { same_line = 10, two_lines_on = 12, no_columns = 13, long_form = 14 };
    uint64_t end_bytes = 0;
    for (size_t at = 0; at < table.size() && end_bytes <= position_bytes; ++at) {
        const auto head = static_cast<uint8_t>(table[at]);
        if (head < 0x80) continue;
        const uint32_t form = head >> 3 & 15;
        if (form >= same_line && form <= two_lines_on) line += form - same_line;
        if (form == no_columns || form == long_form) line += signed_number_in(table.substr(at + 1));
        end_bytes += uint64_t{2} * ((head & 7U) + 1);
    }
    return line;
}

}  // namespace

uint32_t python_line(int minor_version, const PythonCode& code, uint32_t position_bytes) {
    const uint32_t line =
        minor_version >= 11 ? line_from_locations(code.line_table, code.first_line, position_bytes)
                            : line_from_pairs(minor_version == 10, code.line_table, code.first_line,
                                              position_bytes);
    return line != 0 ? line : code.first_line;
}

}  // namespace keel::stacks
