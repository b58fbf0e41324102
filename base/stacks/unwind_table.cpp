// The formats are those of the Linux Standard Base ("Exception Frames") and of DWARF 5, 6.4.
#include <algorithm>
#include <stacks/x86_64.hpp>

namespace keel::stacks {
namespace {

/// Reads forward through a range. After a failure it gives zeroes.
class Cursor {
public:
    Cursor(const Memory& memory, uint64_t begin, uint64_t end)
        : memory_(memory), at_(begin), end_(end), buffered_until_(begin) {}

    /// The body of the CIE or FDE that starts at `address`.
    static Cursor over_record(const Memory& memory, uint64_t address) {
        constexpr uint32_t longest_record = 1 << 20;
        uint32_t length = 0;
        if (!memory.get(address, length) || length > longest_record) length = 0;
        return {memory, address + sizeof length, address + sizeof length + length};
    }

    [[nodiscard]] bool ok() const { return ok_; }
    [[nodiscard]] bool has_more() const { return ok_ && at_ < end_; }
    [[nodiscard]] uint64_t position() const { return at_; }
    void fail() { ok_ = false; }
    void skip(uint64_t bytes) {
        ok_ = has_room(bytes);
        if (ok_) at_ += bytes;
    }

    uint8_t byte() {
        ok_ = has_room(1);
        if (ok_ && at_ >= buffered_until_) {
            buffered_from_ = at_;
            buffered_until_ = at_ + std::min<uint64_t>(buffer_.size(), end_ - at_);
            ok_ = memory_.read(at_, buffer_.data(), buffered_until_ - at_);
        }
        return ok_ ? buffer_[at_++ - buffered_from_] : 0;
    }
    uint64_t fixed(int bytes) {
        uint64_t value = 0;
        for (int i = 0; i < bytes; ++i) value |= uint64_t{byte()} << 8 * i;
        return value;
    }
    uint64_t leb(bool is_signed = false) {
        uint64_t value = 0;
        for (int shift = 0; shift < 63; shift += 7) {
            const uint8_t next = byte();
            value |= uint64_t{next & 0x7fU} << shift;
            if (next >= 0x80) continue;
            return is_signed && (next & 0x40) != 0 ? value | UINT64_MAX << (shift + 7) : value;
        }
        fail();
        return 0;
    }
    /// In one of the encodings DW_EH_PE_*.
    uint64_t pointer(uint8_t encoding) {
        constexpr uint8_t pc_relative = 0x10;
        const uint64_t base = (encoding & 0x70) == pc_relative ? at_ : 0;
        switch (encoding & 0x0f) {
            case 0x00:
            case 0x04:
            case 0x0c:
                return base + fixed(8);
            case 0x01:
                return base + leb();
            case 0x03:
                return base + fixed(4);
            case 0x0b:
                return base + static_cast<uint64_t>(int64_t{static_cast<int32_t>(fixed(4))});
            default:
                fail();
                return 0;
        }
    }

private:
    [[nodiscard]] bool has_room(uint64_t bytes) const {
        return ok_ && at_ <= end_ && bytes <= end_ - at_;
    }

    const Memory& memory_;
    uint64_t at_;
    uint64_t end_;
    uint64_t buffered_from_ = 0;
    uint64_t buffered_until_;
    std::array<uint8_t, 48> buffer_{};
    bool ok_ = true;
};

/// The address of the last FDE that begins at or before the instruction, or 0.
uint64_t find_entry(const Memory& memory, uint64_t index, uint64_t instruction) {
    struct Header {
        std::array<uint8_t, 4> version_and_encodings;
        int32_t frames;
        uint32_t count;
    } header;
    struct Row {
        int32_t function;
        int32_t entry;
    } row;
    constexpr std::array<uint8_t, 4> as_linkers_write_it{1, 0x1b, 0x03, 0x3b};
    if (index == 0 || !memory.get(index, header) ||
        header.version_and_encodings != as_linkers_write_it)
        return 0;
    uint64_t entry = 0;
    for (uint64_t low = 0, high = header.count; low < high;) {
        const uint64_t middle = (low + high) / 2;
        if (!memory.get(index + sizeof header + middle * sizeof row, row)) return 0;
        if (row.function > static_cast<int64_t>(instruction - index)) {
            high = middle;
        } else {
            low = middle + 1;
            entry = index + static_cast<uint64_t>(int64_t{row.entry});
        }
    }
    return entry;
}

/// What a CIE says of the FDEs that refer to it.
struct Common {
    /// Leaves the cursor at the CIE's instructions.
    explicit Common(Cursor& cie) {
        if (cie.fixed(4) != 0) cie.fail();
        const uint8_t version = cie.byte();
        std::array<char, 8> letters{};
        for (char& letter : letters)
            if ((letter = static_cast<char>(cie.byte())) == '\0') break;
        code_factor = cie.leb();
        data_factor = cie.leb(true);
        if ((version == 1 ? cie.byte() : cie.leb()) != return_register || letters.back() != '\0')
            cie.fail();
        has_extra_data = letters[0] == 'z';
        if (!has_extra_data) return;
        const uint64_t bytes = cie.leb();
        const uint64_t end = cie.position() + bytes;
        for (const char letter : letters) {
            // The letters of the "augmentation string", which the Linux Standard Base defines.
            constexpr char address_encoding = 'R';
            constexpr char language_data_encoding = 'L';
            constexpr char personality_routine = 'P';
            constexpr char signal_frame = 'S';
            if (letter == address_encoding) encoding = cie.byte();
            if (letter == language_data_encoding) cie.byte();
            if (letter == personality_routine) cie.pointer(cie.byte());
            is_signal |= letter == signal_frame;
        }
        cie.skip(end - cie.position());
    }

    uint64_t code_factor;
    uint64_t data_factor;
    uint8_t encoding = 0;
    bool has_extra_data;
    bool is_signal = false;
};

/// DW_CFA_*. The last three have an operand in their low six bits.
enum Op : uint8_t {
    nop = 0x00,
    set_loc = 0x01,
    advance_loc1 = 0x02,
    advance_loc2 = 0x03,
    advance_loc4 = 0x04,
    offset_extended = 0x05,
    restore_extended = 0x06,
    undefined = 0x07,
    same_value = 0x08,
    in_register = 0x09,
    remember_state = 0x0a,
    restore_state = 0x0b,
    def_cfa = 0x0c,
    def_cfa_register = 0x0d,
    def_cfa_offset = 0x0e,
    def_cfa_expression = 0x0f,
    expression = 0x10,
    offset_extended_sf = 0x11,
    def_cfa_sf = 0x12,
    def_cfa_offset_sf = 0x13,
    val_offset = 0x14,
    val_offset_sf = 0x15,
    val_expression = 0x16,
    gnu_args_size = 0x2e,
    advance_loc = 0x40,
    offset = 0x80,
    restore = 0xc0,
};

/// Runs the instructions of a CIE and then of an FDE, up to the row for one address.
class Rows {
public:
    Rows(const Common& common, uint64_t function, uint64_t instruction)
        : common_(common), location_(function), instruction_(instruction) {}

    bool run(Cursor& code) {
        while (code.has_more() && location_ <= instruction_) {
            const uint8_t byte = code.byte();
            const auto op = static_cast<Op>(byte >= advance_loc ? byte & 0xc0 : byte);
            const uint8_t operand = byte & 0x3f;
            if (!move(op, operand, code) && !define_cfa(op, code) && !save(op, operand, code))
                code.fail();
        }
        return code.ok();
    }

    [[nodiscard]] Rule rule() const {
        if (row_.return_address == Return::none) return {.cfa = Rule::Cfa::outermost};
        return row_.return_address == Return::below_cfa ? row_.rule : Rule();
    }

private:
    enum class Return : uint8_t { below_cfa, none, elsewhere };
    struct Row {
        Rule rule;
        Return return_address = Return::elsewhere;
    };
    static constexpr uint8_t fp_plus_offset = 0x70 + fp_register;  // DW_OP_breg
    static constexpr uint8_t dereference = 0x06;

    bool move(Op op, uint8_t operand, Cursor& code) {
        if (op == advance_loc) {
            location_ += operand * common_.code_factor;
        } else if (op >= advance_loc1 && op <= advance_loc4) {
            location_ += code.fixed(1 << (op - advance_loc1)) * common_.code_factor;
        } else if (op == set_loc) {
            location_ = code.pointer(common_.encoding);
        } else if (op == remember_state && depth_ < remembered_.size()) {
            remembered_[depth_++] = row_;
        } else if (op == restore_state && depth_ > 0) {
            row_ = remembered_[--depth_];
        } else if (op == gnu_args_size) {
            code.leb();
        } else {
            return op == nop;
        }
        return true;
    }

    bool define_cfa(Op op, Cursor& code) {
        Rule& rule = row_.rule;
        if (op == def_cfa || op == def_cfa_sf || op == def_cfa_register) {
            const uint64_t number = code.leb();
            rule.cfa = number == sp_register   ? Rule::Cfa::from_sp
                       : number == fp_register ? Rule::Cfa::from_fp
                                               : Rule::Cfa::unknown;
        } else if (op == def_cfa_expression) {
            define_cfa_by_expression(code);
        } else if (op != def_cfa_offset && op != def_cfa_offset_sf) {
            return false;
        }
        if (op == def_cfa || op == def_cfa_offset)
            rule.cfa_offset = static_cast<int32_t>(code.leb());
        if (op == def_cfa_sf || op == def_cfa_offset_sf)
            rule.cfa_offset = static_cast<int32_t>(code.leb(true) * common_.data_factor);
        return true;
    }

    /// The first bytes of an expression, which is skipped.
    std::string_view take_expression(Cursor& code) {
        const uint64_t bytes = code.leb();
        const size_t kept = std::min<uint64_t>(bytes, expression_.size());
        for (size_t i = 0; i < kept; ++i) expression_[i] = static_cast<char>(code.byte());
        code.skip(bytes - kept);
        return {expression_.data(), kept};
    }
    /// A signed number that takes one byte.
    static int16_t small_number(char byte) {
        return static_cast<int16_t>((byte & 0x3f) - (byte & 0x40));
    }

    void define_cfa_by_expression(Cursor& code) {
        const std::string_view text = take_expression(code);
        Rule& rule = row_.rule;
        rule.cfa = Rule::Cfa::unknown;
        if (text.size() == 3 && text[0] == fp_plus_offset && text[2] == dereference) {
            rule.cfa = Rule::Cfa::through_fp;
            rule.cfa_offset = small_number(text[1]);
        } else if (const auto bytes = cfa_in_jump_table(text, instruction_)) {
            rule.cfa = Rule::Cfa::from_sp;
            rule.cfa_offset = *bytes;
        }
    }

    bool save(Op op, uint8_t operand, Cursor& code) {
        const uint64_t number = op >= advance_loc ? operand : code.leb();
        Rule::Fp place = Rule::Fp::unknown;
        int64_t distance = 0;
        if (op == offset || op == offset_extended || op == offset_extended_sf) {
            place = Rule::Fp::at_cfa;
            distance =
                static_cast<int64_t>(code.leb(op == offset_extended_sf) * common_.data_factor);
        } else if (op == restore || op == restore_extended || op == same_value) {
            place = Rule::Fp::unchanged;
        } else if (op == expression || op == val_expression) {
            const std::string_view text = take_expression(code);
            if (op == expression && text.size() == 2 && text[0] == fp_plus_offset) {
                place = Rule::Fp::at_fp;
                distance = small_number(text[1]);
            }
        } else if (op == in_register || op == val_offset || op == val_offset_sf) {
            code.leb();
        } else if (op != undefined) {
            return false;
        }
        note_saved(number, op == undefined, place, distance);
        return true;
    }

    void note_saved(uint64_t number, bool is_undefined, Rule::Fp place, int64_t distance) {
        if (number == fp_register) {
            row_.rule.fp_offset = static_cast<int16_t>(distance);
            row_.rule.fp = row_.rule.fp_offset == distance ? place : Rule::Fp::unknown;
        } else if (number == return_register) {
            const bool is_usual = place == Rule::Fp::unchanged ||
                                  (place == Rule::Fp::at_cfa && distance == -int64_t{8});
            row_.return_address = is_undefined ? Return::none
                                  : is_usual   ? Return::below_cfa
                                               : Return::elsewhere;
        }
    }

    const Common& common_;
    uint64_t location_;
    uint64_t instruction_;
    Row row_;
    std::array<Row, 4> remembered_;
    size_t depth_ = 0;
    std::array<char, 8> expression_{};
};

}  // namespace

FoundRule find_rule(const Memory& memory, const Image& image, uint64_t instruction) {
    const uint64_t entry = find_entry(memory, image.unwind_index, instruction);
    if (entry == 0) return {};
    Cursor fde = Cursor::over_record(memory, entry);
    const uint64_t reference = fde.position();
    Cursor cie = Cursor::over_record(memory, reference - fde.fixed(4));
    const Common common(cie);
    const uint64_t function = fde.pointer(common.encoding);
    const uint64_t function_bytes = fde.pointer(common.encoding & 0x0f);
    if (common.has_extra_data) fde.skip(fde.leb());
    if (!cie.ok() || !fde.ok() || instruction - function >= function_bytes) return {};
    if (common.is_signal) return {{.cfa = Rule::Cfa::signal}};

    Rows rows(common, function, instruction);
    if (!rows.run(cie) || !rows.run(fde)) return {};
    return {rows.rule(), instruction - function};
}

}  // namespace keel::stacks
