#include "line.hpp"

#include <utility>

namespace keel::kfd {
namespace {

constexpr std::array<uint8_t, 256> digit_values = [] {
    std::array<uint8_t, 256> values{};
    values.fill(UINT8_MAX);
    for (uint8_t digit = 0; digit < 16; ++digit) values[uint8_t("0123456789abcdef"[digit])] = digit;
    return values;
}();

/// Each function takes one token off the front of the text, or fails.
class Scanner {
public:
    explicit Scanner(std::string_view text) : rest_(text) {}

    bool take(std::string_view token) {
        if (!rest_.starts_with(token)) return false;
        rest_.remove_prefix(token.size());
        return true;
    }
    template <class Integer>
    bool decimal(Integer& value) {
        return number<10>(value);
    }
    template <class Integer>
    bool hex(Integer& value) {
        return number<16>(value);
    }
    /// A one-letter field: `value` says whether it is `yes` or `no`.
    bool either(std::string_view yes, std::string_view no, bool& value) {
        value = take(yes);
        return value || take(no);
    }
    bool rest(std::string_view& text) {
        text = std::exchange(rest_, {});
        return true;
    }
    [[nodiscard]] bool field_ends() const { return rest_.empty() || rest_.front() == ' '; }

private:
    // Not from_chars, which checks for overflow at every digit.
    template <unsigned Base, class Integer>
    bool number(Integer& value) {
        constexpr size_t max_digits = Base == 16 ? 16 : 19;  // these cannot overflow 64 bits
        uint64_t sum = 0;
        size_t digits = 0;
        for (; digits < rest_.size(); ++digits) {
            const unsigned digit = digit_values[static_cast<uint8_t>(rest_[digits])];
            if (digit >= Base) break;
            sum = sum * Base + digit;
        }
        rest_.remove_prefix(digits);
        value = static_cast<Integer>(sum);
        return digits != 0 && digits <= max_digits && std::in_range<Integer>(sum);
    }

    std::string_view rest_;
};

// The dash before the pid is a separator, not a sign.
bool time_and_pid(Scanner& in, Line& line) {
    return in.decimal(line.ns) && in.take(" -") && in.decimal(line.pid) && in.take(" ");
}

bool page_range(Scanner& in, Line& line) {
    return time_and_pid(in, line) && in.take("@") && in.hex(line.page) && in.take("(") &&
           in.hex(line.pages) && in.take(") ");
}

bool migration(Scanner& in, Line& line) {
    return page_range(in, line) && in.hex(line.from) && in.take("->") && in.hex(line.to);
}

bool fault(Scanner& in, Line& line) {
    return time_and_pid(in, line) && in.take("@") && in.hex(line.page) && in.take("(") &&
           in.hex(line.gpu) && in.take(") ");
}

bool trigger(Scanner& in, Line& line) { return in.take(" ") && in.decimal(line.trigger); }

bool optional_text(Scanner& in, Line& line) { return !in.take(" ") || in.rest(line.text); }

bool payload(Scanner& in, Line& line) {
    switch (line.kind) {
        case LineKind::vm_fault:
            return in.hex(line.pid) && in.take(":") && in.rest(line.text);
        case LineKind::throttle:
            return in.hex(line.causes) && in.take(":") && in.hex(line.count);
        case LineKind::before_reset:
        case LineKind::after_reset:
            return in.hex(line.count) && optional_text(in, line);
        case LineKind::migrate_start:
            return migration(in, line) && in.take(" ") && in.hex(line.prefetch) && in.take(":") &&
                   in.hex(line.preferred) && trigger(in, line);
        case LineKind::migrate_end: {
            if (!migration(in, line) || !trigger(in, line)) return false;
            Scanner tail = in;
            if (uint32_t error = 0; (tail.take(" -") || tail.take(" ")) && tail.decimal(error))
                line.error = error;
            return true;
        }
        case LineKind::fault_start:
            return fault(in, line) && in.either("W", "R", line.write);
        case LineKind::fault_end:
            return fault(in, line) && in.either("M", "U", line.migrated);
        case LineKind::queue_eviction:
            return time_and_pid(in, line) && in.hex(line.gpu) && trigger(in, line);
        case LineKind::queue_restore:
            // Success has no tail, a NUL or a "0", depending on the kernel.
            if (!time_and_pid(in, line) || !in.hex(line.gpu)) return false;
            line.rescheduled = in.take(" R");
            return true;
        case LineKind::unmap:
            return page_range(in, line) && in.hex(line.gpu) && trigger(in, line);
        case LineKind::process_start:
        case LineKind::process_end:
            return in.hex(line.pid) && optional_text(in, line);
        case LineKind::dropped:
            return time_and_pid(in, line) && in.decimal(line.count);
        case LineKind::unknown:
            break;
    }
    return false;
}

}  // namespace

// Inlined, the scanner stays in registers and each token has a known length.
[[gnu::flatten]] Line parse_line(std::string_view text) {
    while (text.ends_with('\0') || text.ends_with(' ') || text.ends_with('\r'))
        text.remove_suffix(1);
    Scanner in(text);
    Line line;
    if (uint32_t id = 0; in.hex(id) && in.take(" ")) line.kind = static_cast<LineKind>(id);
    if (!payload(in, line) || !in.field_ends()) line.kind = LineKind::unknown;
    return line;
}

}  // namespace keel::kfd
