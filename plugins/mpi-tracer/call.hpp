// One MPI call: what its arguments and statuses say about the data that it moved.
#pragma once

#include "requests.hpp"

namespace keel::mpi {

/// Has no destructor, so that an error handler of the program's may throw or jump past it.
class Call {
public:
    /// Before the call. Puts statuses of our own where the program ignores those that we need.
    Call(Library& library, Receives& receives, Arguments arguments)
        : library_(library), receives_(receives), arguments_(arguments) {
        find_communicator();
        if (communicator_ != nullptr && arguments.signature.is_collective())
            sequence_ = communicator_->collectives.fetch_add(1, std::memory_order_relaxed);
        if (has(Arg::tag)) message_.tag = arguments.integer(Arg::tag);
        for (const Arg which : {Arg::destination, Arg::source, Arg::target})
            if (has(which)) message_.peer = world_rank_in(which);
        int* statuses = has(Arg::requests) ? requests_.take(library, receives, arguments)
                                           : requests_.few_statuses;
        if (statuses != nullptr && (has(Arg::statuses) || has(Arg::probe_status)) &&
            arguments.word(status_argument()) == library.abi().status_ignore)
            arguments.word(status_argument()) = reinterpret_cast<Word>(statuses);
    }

    /// As far as is known so far.
    [[nodiscard]] const Message& message() const { return message_; }
    /// What a call that sends and receives asks to receive.
    [[nodiscard]] Message wanted() const {
        return {world_rank_in(Arg::receive_source), arguments_.integer(Arg::receive_tag)};
    }
    /// Whether only the result can tell the peer.
    [[nodiscard]] bool peer_comes_late() const {
        return has(Arg::requests) ||
               (has(Arg::source) && arguments_.integer(Arg::source) == library_.abi().any_source);
    }
    [[nodiscard]] const Communicator* communicator() const { return communicator_; }
    [[nodiscard]] int communicator_size() const { return size_; }
    /// How many collective calls came before it on its communicator. Negative unless all of the
    /// members are those of `communicator_size`.
    [[nodiscard]] int64_t sequence() const {
        return sequence_ && !communicator_->is_inter ? static_cast<int64_t>(*sequence_) : -1;
    }
    [[nodiscard]] std::optional<Word> new_request() const { return new_request_; }

    /// After a call that succeeded, and that was no empty poll.
    void read_results() {
        if (has(Arg::datatype) || has(Arg::datatypes)) message_.bytes = bytes_of_arguments();
        if (arguments_.signature.returns_request())
            new_request_ = library_.handle_at(
                arguments_.pointer(has(Arg::new_request) ? Arg::new_request : Arg::new_receive), 0);
        if (has(Arg::new_receive)) {
            remember_receive();
        } else if (has(Arg::requests)) {
            if (has(Arg::statuses)) message_ = requests_.read_completions(library_, arguments_);
        } else if (has(Arg::statuses) || has(Arg::probe_status)) {
            got_ = library_.received(arguments_.pointer<int>(status_argument()), communicator_);
            if (!has(Arg::destination)) message_ = {got_->peer, got_->tag};
            if (has(Arg::statuses)) message_.bytes = total_of(message_.bytes, got_->bytes);
        } else if (has(Arg::new_communicator) || has(Arg::pending_communicator) ||
                   has(Arg::new_window) || has(Arg::new_file)) [[unlikely]] {
            name_what_it_made();
        }
    }

    /// Calls `visit(std::optional<Word> request, const Communicator*, Message)` for each request
    /// that it started or completed, and for a message of which its own fields say too little.
    template <class Visit>
    void for_each_detail(Visit visit) const {
        for (const Requests::Request& request : requests_.all())
            if (request.has_changed) visit(request.handle, request.communicator, request.got);
        const bool had_any_tag =
            has(Arg::source) && arguments_.integer(Arg::tag) < 0 && !peer_comes_late();
        if (got_ && (has(Arg::receive_source) || had_any_tag))
            visit(std::nullopt, communicator_, *got_);
    }

    /// Last of all.
    void finish() {
        if (has(Arg::requests)) requests_.put_back(library_, receives_, arguments_);
        if (has(Arg::window_to_free) || has(Arg::file_to_free)) library_.release(communicator_);
    }

private:
    [[nodiscard]] bool has(Arg which) const { return arguments_.has(which); }
    [[nodiscard]] Arg status_argument() const {
        return has(Arg::statuses) ? Arg::statuses : Arg::probe_status;
    }
    [[nodiscard]] int world_rank_in(Arg which) const {
        return library_.world_rank(communicator_, arguments_.integer(which));
    }
    /// A file's handle is a pointer in both families.
    [[nodiscard]] Word handle_behind(Arg which, bool is_file) const {
        return arguments_.word(which) == 0 ? 0
               : is_file                   ? *arguments_.pointer<Word>(which)
                                           : library_.handle_at(arguments_.pointer(which), 0);
    }

    void find_communicator() {
        if (has(Arg::communicator))
            communicator_ = library_.communicator(arguments_.word(Arg::communicator));
        else if (has(Arg::window) || has(Arg::file))
            communicator_ =
                library_.members_of(has(Arg::file) ? arguments_.word(Arg::file)
                                                   : library_.handle(arguments_.word(Arg::window)));
        else if (has(Arg::window_to_free) || has(Arg::file_to_free))
            communicator_ = library_.take_members_of(
                handle_behind(has(Arg::file_to_free) ? Arg::file_to_free : Arg::window_to_free,
                              has(Arg::file_to_free)));
        if (communicator_ != nullptr) size_ = communicator_->size;
    }

    void name_what_it_made() const {
        const uint64_t origin = sequence_ ? child_id(communicator_->id, *sequence_) : 0;
        if (has(Arg::pending_communicator))
            library_.name_later(handle_behind(Arg::pending_communicator, false), origin);
        else if (has(Arg::new_communicator) && sequence_)
            library_.name(handle_behind(Arg::new_communicator, false), origin);
        else if (has(Arg::new_communicator))
            library_.name_by_members(handle_behind(Arg::new_communicator, false));
        else
            library_.add_members(handle_behind(has(Arg::new_file) ? Arg::new_file : Arg::new_window,
                                               has(Arg::new_file)),
                                 arguments_.word(Arg::communicator), origin);
    }

    [[nodiscard]] int64_t bytes_of_arguments() const {
        // Which arguments of a collective call are valid there depends on the side and the root.
        const bool is_collective = arguments_.signature.is_collective();
        if (is_collective && has(Arg::communicator) &&
            (communicator_ == nullptr || communicator_->is_inter))
            return -1;
        for (const Arg peer : {Arg::destination, Arg::target})
            if (!is_collective && has(peer) && arguments_.integer(peer) < 0)
                return 0;  // MPI_PROC_NULL
        if (has(Arg::buffer) && arguments_.word(Arg::buffer) == library_.abi().in_place)
            return library_.bytes(has(Arg::in_place_count)
                                      ? arguments_.count(Arg::in_place_count)
                                      : arguments_.count(Arg::in_place_counts, communicator_->rank),
                                  arguments_.word(Arg::in_place_datatype));
        if (!has(Arg::datatypes))
            return library_.bytes(item_count(), arguments_.word(Arg::datatype));
        int64_t bytes = 0;
        for (int i = 0; i < size_; ++i)
            bytes += library_.bytes(arguments_.count(Arg::counts, i),
                                    library_.handle_at(arguments_.pointer(Arg::datatypes), i));
        return bytes;
    }

    [[nodiscard]] int64_t item_count() const {
        if (has(Arg::count)) return arguments_.count(Arg::count);
        if (has(Arg::count_per_rank)) return arguments_.count(Arg::count_per_rank) * size_;
        if (has(Arg::count_per_part))
            return static_cast<int64_t>(arguments_.word(Arg::count_per_part)) *
                   arguments_.integer(Arg::parts);
        if (!has(Arg::counts)) return 1;  // an atomic operation
        int64_t count = 0;
        for (int i = 0; i < size_; ++i) count += arguments_.count(Arg::counts, i);
        return count;
    }

    void remember_receive() {
        // Receives from MPI_PROC_NULL all share one request.
        if (communicator_ == nullptr || (arguments_.integer(Arg::source) < 0 && !peer_comes_late()))
            return;
        ++communicator_->holders;
        if (!receives_.add(*new_request_, communicator_)) library_.release(communicator_);
    }

    Library& library_;
    Receives& receives_;
    Arguments arguments_;
    Communicator* communicator_ = nullptr;
    int size_ = -1;
    std::optional<uint64_t> sequence_;
    Message message_;
    std::optional<Message> got_;
    std::optional<Word> new_request_;
    Requests requests_;
};

}  // namespace keel::mpi
