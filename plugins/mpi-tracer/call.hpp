// One MPI call: what its arguments and statuses say about the data that it moved.
#pragma once

#include <new>
#include <numeric>
#include <support/shared_map.hpp>

#include "library.hpp"

namespace keel::mpi {

/// The receives that are posted and not yet complete, by request. A status says who sent a message,
/// but only by a rank in a communicator that it does not name, and says nothing valid for any other
/// request. One is taken out before the call that may free it, after which MPI reuses the handle.
using Receives = support::SharedMap<Communicator*>;

/// Has no destructor, so that an error handler of the program's may throw or jump past it.
class Call {
public:
    /// Before the call. Puts statuses of our own where the program ignores those that we need.
    Call(Library& library, Receives& receives, Arguments arguments)
        : library_(library), receives_(receives), arguments_(arguments) {
        if (has('m') || has('M'))
            communicator_ = library.communicator(arguments.word(has('m') ? 'm' : 'M'));
        if (has('g')) message_.tag = arguments.integer('g');
        if (has('d') || has('s'))
            message_.peer =
                library.world_rank(communicator_, arguments.integer(has('d') ? 'd' : 's'));
        if (has('Q')) {
            take_receives();
        } else if (has('S') || has('P')) {
            supply_statuses(has('S') ? 'S' : 'P', few_statuses_);
        }
    }

    /// As far as the arguments say.
    [[nodiscard]] const Message& message() const { return message_; }
    /// Whether only the result can tell the peer.
    [[nodiscard]] bool peer_comes_late() const {
        return has('Q') || (has('s') && arguments_.integer('s') == library_.abi().any_source);
    }
    [[nodiscard]] int communicator_size() const {
        return communicator_ != nullptr ? communicator_->size : -1;
    }

    /// After the call. Arguments and statuses can be trusted only if it `has_results`.
    Message finish(bool has_results) {
        if (has_results) read_results();
        for (int i = 0; i < request_count_; ++i) {
            const Pending& pending = pending_[i];
            if (pending.communicator == nullptr) continue;
            const bool is_live = library_.handle_at(arguments_.pointer('Q'), i) == pending.request;
            if (!is_live || !receives_.add(pending.request, pending.communicator))
                library_.release(pending.communicator);
        }
        if (pending_ != few_pending_) operator delete(pending_);
        return message_;
    }

private:
    struct Pending {
        Word request;
        Communicator* communicator;  ///< null unless it is a receive
    };
    /// This object is on the program's stack, so a call with more requests than this takes a block
    /// from the plugin's heap, which has no lock.
    static constexpr int few = 8;

    [[nodiscard]] bool has(char letter) const { return arguments_.has(letter); }

    void supply_statuses(char letter, int* statuses) {
        if (arguments_.word(letter) == library_.abi().status_ignore)
            arguments_.word(letter) = reinterpret_cast<Word>(statuses);
    }

    void take_receives() {
        const int count = has('N') ? arguments_.integer('N') : 1;
        if (count <= 0 || arguments_.word('Q') == 0) return;
        int* statuses = few_statuses_;
        if (count > few) {
            constexpr size_t bytes_each = sizeof(Pending) + most_status_ints * sizeof(int);
            pending_ = static_cast<Pending*>(operator new(static_cast<size_t>(count) * bytes_each,
                                                          std::nothrow));
            if (pending_ == nullptr) return;
            statuses = reinterpret_cast<int*>(pending_ + count);
        }
        request_count_ = count;
        for (int i = 0; i < count; ++i) {
            const Word request = library_.handle_at(arguments_.pointer('Q'), i);
            pending_[i] = {request, receives_.take(request).value_or(nullptr)};
            if (pending_[i].communicator != nullptr && has('S')) supply_statuses('S', statuses);
        }
    }

    void read_results() {
        if (has('t') || has('w')) message_.bytes = bytes_of_arguments();
        if (has('R')) {
            remember_receive();
        } else if (has('Q')) {
            if (has('S')) read_completions();
        } else if (has('S') || has('P')) {
            const Message got =
                library_.received(arguments_.pointer<int>(has('S') ? 'S' : 'P'), communicator_);
            if (!has('d')) message_ = {got.peer, got.tag};
            if (has('S')) add_bytes(got.bytes);
        }
    }

    void add_bytes(int64_t bytes) {
        if (bytes >= 0) message_.bytes = std::max<int64_t>(message_.bytes, 0) + bytes;
    }

    [[nodiscard]] int64_t bytes_of_arguments() const {
        // Which arguments of a collective call are valid there depends on the side and the root.
        if (has('M') && (communicator_ == nullptr || communicator_->is_inter)) return -1;
        if (has('m') && arguments_.integer('d') < 0) return 0;  // MPI_PROC_NULL
        if (has('b') && arguments_.word('b') == library_.abi().in_place)
            return library_.bytes(has('C') ? arguments_.integer('C')
                                           : arguments_.pointer<int>('V')[communicator_->rank],
                                  arguments_.word('T'));
        if (has('c')) return library_.bytes(arguments_.integer('c'), arguments_.word('t'));
        const int size = communicator_size();
        if (has('n'))
            return library_.bytes(int64_t{arguments_.integer('n')} * size, arguments_.word('t'));
        const int* counts = arguments_.pointer<int>('v');
        if (has('t'))
            return library_.bytes(std::accumulate(counts, counts + size, int64_t{0}),
                                  arguments_.word('t'));
        int64_t bytes = 0;
        for (int i = 0; i < size; ++i)
            bytes += library_.bytes(counts[i], library_.handle_at(arguments_.pointer('w'), i));
        return bytes;
    }

    void remember_receive() {
        // Receives from MPI_PROC_NULL all share one request.
        if (communicator_ == nullptr || (arguments_.integer('s') < 0 && !peer_comes_late())) return;
        ++communicator_->holders;
        if (!receives_.add(library_.handle_at(arguments_.pointer('R'), 0), communicator_))
            library_.release(communicator_);
    }

    void read_completions() {
        const int count = has('i') ? 1 : has('o') ? *arguments_.pointer<int>('o') : request_count_;
        bool is_first = true;
        for (int done = 0; done < count; ++done) {
            const int index = has('i')   ? *arguments_.pointer<int>('i')
                              : has('I') ? arguments_.pointer<int>('I')[done]
                                         : done;
            if (index < 0 || index >= request_count_ || pending_[index].communicator == nullptr)
                continue;
            const int* status = arguments_.pointer<int>('S') +
                                static_cast<size_t>(done) * library_.abi().status_ints;
            if (library_.was_cancelled(status)) continue;
            const Message got = library_.received(status, pending_[index].communicator);
            message_.peer = is_first || message_.peer == got.peer ? got.peer : -1;
            message_.tag = is_first || message_.tag == got.tag ? got.tag : -1;
            add_bytes(got.bytes);
            is_first = false;
        }
    }

    Library& library_;
    Receives& receives_;
    Arguments arguments_;
    Communicator* communicator_ = nullptr;
    Message message_;
    int request_count_ = 0;
    Pending* pending_ = few_pending_;
    Pending few_pending_[few];
    alignas(Word) int few_statuses_[few * most_status_ints];
};

}  // namespace keel::mpi
