// Writing a protobuf message.
//
// Protozero's pbf_writer leaves five bytes for the length of each nested message, and then moves
// the content up. Nearly all of ours need one byte, and there are five or more to an event, so this
// leaves one and moves the rest down only when it must.
#pragma once

#include <base/text.hpp>
#include <bit>
#include <protozero/types.hpp>
#include <protozero/varint.hpp>

namespace keel::perfetto {

using Wire = protozero::pbf_wire_type;

// The put_ functions are for what every event has. They write where the caller has made room, and
// return the end. A Message is slower, since it checks for room at each field.

/// A varint has seven bits of its value in each byte. The eighth bit says that another byte
/// follows, so that bit's value is also the first that takes two bytes.
constexpr unsigned varint_bits = 7;
constexpr uint64_t varint_continues = 1 << varint_bits;
/// A tag has the wire type in its low bits.
constexpr unsigned wire_bits = 3;

/// What any one of the put_ functions writes at most.
constexpr size_t most_field_bytes = 4 * protozero::max_varint_length;

[[gnu::always_inline]] inline char* put_varint(char* at, uint64_t value) {
    if (value >= varint_continues) [[unlikely]]
        for (; value >= varint_continues; value >>= varint_bits)
            *at++ = static_cast<char>(value | varint_continues);
    *at = static_cast<char>(value);
    return at + 1;
}
[[gnu::always_inline]] inline char* put_tag(char* at, uint32_t field, Wire wire) {
    return put_varint(at, field << wire_bits | static_cast<uint32_t>(wire));
}
/// For every integer type but the fixed and zigzag ones, and for enums and booleans.
[[gnu::always_inline]] inline char* put_number(char* at, uint32_t field, uint64_t value) {
    return put_varint(put_tag(at, field, Wire::varint), value);
}
/// A nested message of two such numbers.
[[gnu::always_inline]] inline char* put_pair(char* at, uint32_t field, uint32_t first_field,
                                             uint64_t first, uint32_t second_field,
                                             uint64_t second) {
    char* length = put_tag(at, field, Wire::length_delimited);
    at = put_number(put_number(length + 1, first_field, first), second_field, second);
    *length = static_cast<char>(at - length - 1);
    return at;
}

class Message {
public:
    /// The outermost message, which has no tag or length.
    explicit Message(base::Text& out) : out_(out) {}

    /// A field of `parent`, which must get no other until this object's end.
    [[gnu::always_inline]] Message(Message& parent, uint32_t field) : out_(parent.out_) {
        out_.grown_to(start(field, Wire::length_delimited) + 1);
        content_at_ = out_.size();
    }
    [[gnu::always_inline]] ~Message() {
        if (content_at_ == 0) return;
        const size_t length = out_.size() - content_at_;
        if (length < 0x80) [[likely]]
            out_.data()[content_at_ - 1] = static_cast<char>(length);
        else
            write_long_length(length);
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;

    [[gnu::always_inline]] void add_varint(uint32_t field, uint64_t value) {
        out_.grown_to(put_number(out_.room(most_field_bytes), field, value));
    }
    [[gnu::always_inline]] void add_pair(uint32_t field, uint32_t first_field, uint64_t first,
                                         uint32_t second_field, uint64_t second) {
        out_.grown_to(
            put_pair(out_.room(most_field_bytes), field, first_field, first, second_field, second));
    }
    void add_fixed64(uint32_t field, uint64_t value) {
        static_assert(std::endian::native == std::endian::little);
        char* at = start(field, Wire::fixed64);
        std::memcpy(at, &value, sizeof value);
        out_.grown_to(at + sizeof value);
    }
    void add_double(uint32_t field, double value) {
        add_fixed64(field, std::bit_cast<uint64_t>(value));
    }
    /// Protobuf requires strings to be valid UTF-8, so this makes them so.
    void add_text(uint32_t field, std::string_view text) {
        const Message content(*this, field);
        base::append_utf8(out_, text);
    }
    void add_encoded(uint32_t field, std::string_view message) {
        const Message content(*this, field);
        out_ << message;
    }

private:
    /// Writes a tag, and returns where there is room for any number.
    [[gnu::always_inline]] char* start(uint32_t field, Wire wire) {
        return put_tag(out_.room(most_field_bytes), field, wire);
    }

    [[gnu::noinline]] void write_long_length(size_t length) {
        const auto more = static_cast<size_t>(protozero::length_of_varint(length) - 1);
        const char* end = out_.room(more) + more;
        char* content = out_.data() + content_at_;
        std::memmove(content + more, content, length);
        put_varint(content - 1, length);
        out_.grown_to(end);
    }

    base::Text& out_;
    size_t content_at_ = 0;  // 0 if there is no length to write
};

}  // namespace keel::perfetto
