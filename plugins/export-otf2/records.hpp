// OTF2's event records, in the compact form in which they wait to be written.
#pragma once

#include <array>
#include <protozero/varint.hpp>
#include <string>
#include <string_view>

namespace keel::otf2 {

/// Each comment lists the record's operands.
enum class Record : uint8_t {
    advance_time,          ///< nanoseconds; applies to the records that follow
    attribute,             ///< attribute, value; applies to the next record
    enter,                 ///< region
    leave,                 ///< region
    metric,                ///< metric, value
    measurement,           ///< OTF2_MeasurementMode
    send,                  ///< peer, communicator, tag, bytes
    receive,               ///< peer, communicator, tag, bytes
    isend,                 ///< peer, communicator, tag, bytes, request
    isend_complete,        ///< request
    irecv_request,         ///< request
    irecv,                 ///< peer, communicator, tag, bytes, request
    request_cancelled,     ///< request
    collective_begin,      ///< none
    collective_end,        ///< operation, communicator, root, bytes sent, bytes received
    icollective_request,   ///< request
    icollective_complete,  ///< those of collective_end, and the request
    fork,                  ///< threads requested
    join,                  ///< none
    team_begin,            ///< team history, region number
    team_end,              ///< team history, region number
    put,                   ///< window, remote, bytes, transfer
    get,                   ///< window, remote, bytes, transfer
    transfer_complete,     ///< window, transfer
};

/// A record's operands, to be taken in order.
class Operands {
public:
    static constexpr size_t max_count = 6;

    /// Decodes the record at the start of `bytes`, and removes it from there.
    Record decode(std::string_view& bytes) {
        const auto record = static_cast<Record>(bytes[0]);
        const auto count = static_cast<size_t>(bytes[1]);
        const char* at = bytes.data() + 2;
        const char* end = bytes.data() + bytes.size();
        for (size_t i = 0; i < count; ++i) values_.at(i) = protozero::decode_varint(&at, end);
        bytes = {at, end};
        next_ = 0;
        return record;
    }
    uint64_t next() { return values_.at(next_++); }
    uint32_t next32() { return static_cast<uint32_t>(next()); }
    uint8_t next8() { return static_cast<uint8_t>(next()); }

private:
    std::array<uint64_t, max_count> values_{};
    size_t next_ = 0;
};

/// A sequence of encoded records.
struct Records {
    template <class... Numbers>
    Records& add(Record record, Numbers... operands) {
        static_assert(sizeof...(operands) <= Operands::max_count);
        char encoded[2 + sizeof...(operands) * protozero::max_varint_length] = {
            static_cast<char>(record), static_cast<char>(sizeof...(operands))};
        char* end = encoded + 2;
        ((end += protozero::add_varint_to_buffer(end, static_cast<uint64_t>(operands))), ...);
        bytes.append(encoded, static_cast<size_t>(end - encoded));
        return *this;
    }
    Records& add(const Records& more) {
        bytes += more.bytes;
        return *this;
    }

    std::string bytes;
};

/// The records that go with one span's Enter and Leave.
struct SpanRecords {
    Records before_enter;
    Records after_enter;
    Records before_leave;
    Records after_leave;

    void clear() {
        for (Records* records : {&before_enter, &after_enter, &before_leave, &after_leave})
            records->bytes.clear();
    }
};

}  // namespace keel::otf2
