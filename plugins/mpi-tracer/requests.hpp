// The requests that one call waits for or tests.
#pragma once

#include <new>
#include <span>

#include "library.hpp"

namespace keel::mpi {

/// The receives that are posted and not yet complete, by request. A status says who sent a message,
/// but only by a rank in a communicator that it does not name, and says nothing valid for any other
/// request. One is taken out before the call that may free it, after which MPI reuses the handle.
using Receives = support::SharedMap<Communicator*>;

/// Has no destructor, so that an error handler of the program's may throw or jump past it.
class Requests {
public:
    struct Request {
        Word handle;
        Communicator* communicator;  ///< null unless it is a receive
        Message got;
        bool has_changed;  ///< the call started or completed it
    };

    /// Before the call. Returns room for statuses if some are of receives, or else null.
    int* take(const Library& library, Receives& receives, const Arguments& arguments) {
        const int count =
            arguments.has(Arg::request_count) ? arguments.integer(Arg::request_count) : 1;
        if (count <= 0 || arguments.word(Arg::requests) == 0) return nullptr;
        int* statuses = few_statuses;
        if (count > few) {
            constexpr size_t bytes_each = sizeof(Request) + most_status_ints * sizeof(int);
            first_ = static_cast<Request*>(operator new(static_cast<size_t>(count) * bytes_each,
                                                        std::nothrow));
            if (first_ == nullptr) return nullptr;
            statuses = reinterpret_cast<int*>(first_ + count);
        }
        count_ = count;
        const bool starts = arguments.signature.role == KEEL_MPI_STARTS_REQUESTS;
        bool has_receives = false;
        for (int i = 0; i < count; ++i) {
            const Word handle = library.handle_at(arguments.pointer(Arg::requests), i);
            const bool may_be_receive = !starts && !library.is_null_request(handle);
            first_[i] = {handle,
                         may_be_receive ? receives.take(handle).value_or(nullptr) : nullptr,
                         {},
                         starts};
            has_receives |= first_[i].communicator != nullptr;
        }
        return has_receives ? statuses : nullptr;
    }

    /// After a call that completed some. Returns the sum of what they received.
    Message read_completions(const Library& library, const Arguments& arguments) {
        const int count = arguments.has(Arg::completed_index) ? 1
                          : arguments.has(Arg::completed_count)
                              ? *arguments.pointer<int>(Arg::completed_count)
                              : count_;
        std::optional<Message> sum;
        for (int done = 0; done < count; ++done) {
            const int index = arguments.has(Arg::completed_index)
                                  ? *arguments.pointer<int>(Arg::completed_index)
                              : arguments.has(Arg::completed_indices)
                                  ? arguments.pointer<int>(Arg::completed_indices)[done]
                                  : done;
            if (index < 0 || index >= count_) continue;
            Request& request = first_[index];
            request.has_changed = !library.is_null_request(request.handle);
            if (request.communicator == nullptr) continue;
            const int* status = arguments.pointer<int>(Arg::statuses) +
                                static_cast<size_t>(done) * library.abi().status_ints;
            if (library.was_cancelled(status)) continue;
            const Message got = request.got = library.received(status, request.communicator);
            sum =
                !sum ? got
                     : Message{sum->peer == got.peer ? got.peer : -1,
                               sum->tag == got.tag ? got.tag : -1, total_of(sum->bytes, got.bytes)};
        }
        return sum.value_or(Message());
    }

    /// After the call, and last of all.
    void put_back(const Library& library, Receives& receives, const Arguments& arguments) {
        for (int i = 0; i < count_; ++i) {
            const Request& request = first_[i];
            if (request.communicator == nullptr) continue;
            const bool is_live =
                library.handle_at(arguments.pointer(Arg::requests), i) == request.handle;
            if (!is_live || !receives.add(request.handle, request.communicator))
                library.release(request.communicator);
        }
        if (first_ != few_.requests) operator delete(first_);
    }

    [[nodiscard]] std::span<const Request> all() const {
        return {first_, static_cast<size_t>(count_)};
    }

    /// This object is on the program's stack, so a call with more requests than this takes a block
    /// from the plugin's heap, which has no lock.
    static constexpr int few = 6;
    alignas(Word) int few_statuses[few * most_status_ints];

private:
    /// Most calls have no requests, and must not pay for setting these up.
    union Room {
        Room() {}  // NOLINT(modernize-use-equals-default)
        Request requests[few];
    };

    int count_ = 0;
    Room few_;
    Request* first_ = few_.requests;
};

}  // namespace keel::mpi
