// MPI's messages and collectives.
//
// A send's record follows the Enter of the call that posts it, and a receive's comes before the
// Leave of the call that completes it. Some facts come only with the `mpi.request` instants at a
// call's end: which requests it started or completed, and what it received.
#pragma once

#include "communicators.hpp"
#include "omissions.hpp"
#include "records.hpp"

namespace keel::otf2 {

class Messages {
public:
    /// What an `mpi.request` adds to the call around it.
    struct Addition {
        OTF2_LocationRef location;
        Records at_begin;
        Records at_end;
    };

    Messages(const Ranks& ranks, Definitions& definitions, Omissions& omissions)
        : ranks_(ranks), communicators_(ranks, definitions), omissions_(omissions) {}

    void add_call(const keel_event& event, const MpiFunction& function, OTF2_LocationRef location,
                  SpanRecords& records) {
        const mpi::Layout& fields = ranks_.fields(event);
        const std::optional<uint32_t> slot = ranks_.slot_of(event.process);
        // A call that failed moved nothing.
        if (!slot || number_at(event, fields.result) != 0) return;
        Thread& thread = threads_[{event.process, event.tid}];
        thread.call = {event.id, function.action, *slot, location, message_of(event)};
        Call& call = thread.call;
        const bool returns_request = function.is_nonblocking || function.is_persistent;
        Request request{.message = call.message, .is_persistent = function.is_persistent};

        switch (function.action) {
            case MpiAction::send:
                if (returns_request) return post(event, request, records.after_enter);
                return add_message(Record::send, *slot, call.message, records.after_enter);
            case MpiAction::receive:
                request.kind = Request::Kind::receive;
                if (is_from_nobody(event)) return;
                if (returns_request) return post(event, request, records.after_enter);
                if (call.message.tag == KEEL_NONE) return expect_detail(call, 1);
                return add_message(Record::receive, *slot, call.message, records.before_leave);
            case MpiAction::send_and_receive:
                // Its bytes are the sum of both messages, unless it is nonblocking.
                if (!returns_request) return expect_detail(call, 2);
                ++omissions_[Omission::unknown_message];
                return post(event, request, records.after_enter);
            case MpiAction::matching_probe:
                thread.probed =
                    ++thread.probed_count == 1 ? std::optional(call.message) : std::nullopt;
                return;
            case MpiAction::receive_probed:
                return receive_probed(thread, records.before_leave);
            case MpiAction::complete_requests:
                if (call.message.bytes == KEEL_NONE) return;
                if (fields.request >= 0 || call.message.peer == KEEL_NONE)
                    return expect_detail(call, 1);
                // An old trace has no requests, and only the sum of what the call received.
                return add_message(Record::receive, *slot, call.message, records.before_leave);
            case MpiAction::collective:
                return add_collective(event, function, *slot, records);
            case MpiAction::unsupported_transfer:
                ++omissions_[Omission::unsupported_transfer];
                return;
            case MpiAction::start_requests:
            case MpiAction::none:
                return;
        }
    }

    /// Empty if the call around the event is not in the export.
    std::optional<Addition> add_request(const keel_event& event) {
        const auto found = threads_.find({event.process, event.tid});
        if (found == threads_.end() || found->second.call.id != event.parent) return std::nullopt;
        Thread& thread = found->second;
        Call& call = thread.call;
        omissions_[Omission::unknown_message] -= std::exchange(call.awaited_messages, 0);
        const Message got = message_of(event);
        const RequestId id{event.process,
                           number_at(event, ranks_.fields(event).request, KEEL_NONE)};
        Addition addition{call.location, {}, {}};

        if (call.action == MpiAction::start_requests) {
            start_persistent(call.slot, id, addition.at_begin);
        } else if (call.action == MpiAction::complete_requests) {
            complete(call.slot, id, got, addition.at_end);
        } else if (call.action == MpiAction::matching_probe) {
            if (thread.probed) thread.probed = got;
        } else if (call.action == MpiAction::receive) {
            add_message(Record::receive, call.slot, got, addition.at_end);
        } else if (call.action == MpiAction::send_and_receive) {
            Message sent = call.message;
            if (sent.bytes != KEEL_NONE && got.bytes <= sent.bytes) sent.bytes -= got.bytes;
            add_message(Record::send, call.slot, sent, addition.at_begin);
            add_message(Record::receive, call.slot, got, addition.at_end);
        }
        return addition;
    }

    void finish() {
        for (const auto& [id, request] : requests_) count_if_unfinished(request);
        communicators_.finish();
    }

private:
    /// What is not known is KEEL_NONE.
    struct Message {
        uint64_t comm = KEEL_NONE;
        uint64_t peer = KEEL_NONE;
        uint64_t tag = KEEL_NONE;
        uint64_t bytes = KEEL_NONE;
    };
    struct Collective {
        OTF2_CollectiveOp operation = 0;
        OTF2_CommRef communicator = 0;
        uint32_t root = 0;
        CollectiveBytes bytes;
    };
    struct Request {
        enum class Kind : uint8_t { send, receive, collective };
        Kind kind = Kind::send;
        Message message;
        Collective collective;
        bool is_persistent = false;
        uint64_t number = 0;  // its ID in the archive; 0 while it is not active
    };
    using RequestId = std::pair<uint32_t, uint64_t>;  // the process, and MPI's handle
    struct Call {
        keel_id id = KEEL_NONE;
        MpiAction action = MpiAction::none;
        uint32_t slot = 0;
        OTF2_LocationRef location = 0;
        Message message;
        uint64_t awaited_messages = 0;
    };
    struct Thread {
        Call call;                      // the latest
        uint64_t probed_count = 0;      // messages that MPI_Mprobe took, and nobody has received
        std::optional<Message> probed;  // empty if there are several, which cannot be told apart
    };

    [[nodiscard]] Message message_of(const keel_event& event) const {
        const mpi::Layout& fields = ranks_.fields(event);
        const auto number = [&](int field) { return number_at(event, field, KEEL_NONE); };
        return {number(fields.comm), number(fields.peer), number(fields.tag), number(fields.bytes)};
    }

    /// Whether a receive is from MPI_PROC_NULL. One from any source has its peer at its end.
    [[nodiscard]] bool is_from_nobody(const keel_event& event) const {
        const mpi::Layout& fields = ranks_.fields(event);
        return fields.peer >= 0 && number_at(event, fields.peer, KEEL_NONE) == KEEL_NONE &&
               number_at(event, fields.comm_size) != 0 &&
               (keel_schema_field(event.schema, static_cast<uint32_t>(fields.peer))->flags &
                KEEL_FIELD_AT_END) == 0;
    }

    /// The messages count as unknown until an `mpi.request` tells of them.
    void expect_detail(Call& call, uint64_t message_count) {
        omissions_[Omission::unknown_message] += call.awaited_messages = message_count;
    }

    /// `request` is for the nonblocking records. Returns whether a record was added.
    template <class... Number>
    bool try_add_message(Record record, uint32_t slot, const Message& message, Records& records,
                         Number... request) {
        if (message.peer == KEEL_NONE && message.bytes == 0) return false;  // MPI_PROC_NULL
        const auto peer = message.tag != KEEL_NONE && message.bytes != KEEL_NONE
                              ? communicators_.find(slot, message.comm, message.peer)
                              : std::nullopt;
        if (!peer) {
            ++omissions_[Omission::unknown_message];
            return false;
        }
        records.add(record, peer->rank, peer->communicator, message.tag, message.bytes, request...);
        return true;
    }
    void add_message(Record record, uint32_t slot, const Message& message, Records& records) {
        try_add_message(record, slot, message, records);
    }

    void receive_probed(Thread& thread, Records& records) {
        if (thread.probed_count != 0) --thread.probed_count;
        const std::optional<Message> probed = std::exchange(thread.probed, std::nullopt);
        if (!probed) {
            ++omissions_[Omission::unknown_message];
            return;
        }
        add_message(Record::receive, thread.call.slot,
                    {probed->comm, probed->peer, probed->tag, thread.call.message.bytes}, records);
    }

    void add_collective(const keel_event& event, const MpiFunction& function, uint32_t slot,
                        SpanRecords& records) {
        const mpi::Layout& fields = ranks_.fields(event);
        const Message message = message_of(event);
        const uint32_t own_rank = ranks_.slots()[slot].rank;
        const bool has_root = message.peer != KEEL_NONE;
        // A collective on an intercommunicator has no sequence number.
        const bool is_known = !is_open(event) && message.comm != KEEL_NONE &&
                              number_at(event, fields.sequence, KEEL_NONE) != KEEL_NONE;
        const auto root =
            is_known ? communicators_.find(slot, message.comm, has_root ? message.peer : own_rank)
                     : std::nullopt;
        if (!root) {
            ++omissions_[Omission::unknown_collective];
            return;
        }
        const Collective collective{
            function.operation, root->communicator,
            has_root ? root->rank : uint32_t{OTF2_COLLECTIVE_ROOT_NONE},
            collective_bytes(function.operation, number_at(event, fields.bytes),
                             number_at(event, fields.comm_size), message.peer == own_rank)};
        if (function.is_nonblocking || function.is_persistent)
            return post(event,
                        {Request::Kind::collective, message, collective, function.is_persistent},
                        records.after_enter);
        records.after_enter.add(Record::collective_begin);
        add_collective_end(Record::collective_end, collective, records.before_leave);
    }

    template <class... Number>
    static void add_collective_end(Record record, const Collective& collective, Records& records,
                                   Number... request) {
        records.add(record, collective.operation, collective.communicator, collective.root,
                    collective.bytes.sent, collective.bytes.received, request...);
    }

    /// For a call that returns a request.
    void post(const keel_event& event, const Request& request, Records& records) {
        const uint32_t slot = threads_[{event.process, event.tid}].call.slot;
        const uint64_t handle = number_at(event, ranks_.fields(event).request, KEEL_NONE);
        if (handle == KEEL_NONE) {  // in an old trace
            if (request.kind == Request::Kind::send && !request.is_persistent)
                add_message(Record::send, slot, request.message, records);
            return;
        }
        // An active request with this handle was freed. Or it was a send that was complete at once,
        // and Open MPI gives all of those the same handle.
        Request& entry = requests_[{event.process, handle}];
        if (entry.number != 0 && entry.kind == Request::Kind::send)
            records.add(Record::isend_complete, entry.number);
        count_if_unfinished(entry);
        entry = request;
        if (!entry.is_persistent) activate(slot, entry, records);
    }

    void start_persistent(uint32_t slot, const RequestId& id, Records& records) {
        if (const auto known = requests_.find(id); known != requests_.end())
            activate(slot, known->second, records);
        else  // it was made while nothing was recorded
            ++omissions_[Omission::unknown_message];
    }

    void activate(uint32_t slot, Request& request, Records& records) {
        request.number = ++request_count_;
        if (request.kind == Request::Kind::receive)
            records.add(Record::irecv_request, request.number);
        else if (request.kind == Request::Kind::collective)
            records.add(Record::icollective_request, request.number);
        else if (!try_add_message(Record::isend, slot, request.message, records, request.number))
            request.number = 0;
    }

    void complete(uint32_t slot, const RequestId& id, const Message& got, Records& records) {
        const auto known = requests_.find(id);
        if (known == requests_.end() || known->second.number == 0) {
            // A receive that was posted while nothing was recorded.
            if (got.peer != KEEL_NONE) add_message(Record::receive, slot, got, records);
            return;
        }
        Request& request = known->second;
        const uint64_t number = std::exchange(request.number, 0);
        if (request.kind == Request::Kind::send)
            records.add(Record::isend_complete, number);
        else if (request.kind == Request::Kind::collective)
            add_collective_end(Record::icollective_complete, request.collective, records, number);
        else if (got.peer == KEEL_NONE && got.comm != KEEL_NONE)
            records.add(Record::request_cancelled, number);
        else
            try_add_message(Record::irecv, slot, got, records, number);
        if (!request.is_persistent) requests_.erase(known);
    }

    void count_if_unfinished(const Request& request) {
        if (request.number == 0 || request.kind == Request::Kind::send) return;
        ++omissions_[request.kind == Request::Kind::receive ? Omission::unknown_message
                                                            : Omission::unknown_collective];
    }

    const Ranks& ranks_;
    Communicators communicators_;
    Omissions& omissions_;
    std::map<std::pair<uint32_t, uint32_t>, Thread> threads_;  // by process and tid
    std::map<RequestId, Request> requests_;
    uint64_t request_count_ = 0;
};

}  // namespace keel::otf2
