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
        if (has('g')) message_.tag = arguments.integer('g');
        for (const char letter : {'d', 's', 'e'})
            if (has(letter)) message_.peer = world_rank_in(letter);
        int* statuses =
            has('Q') ? requests_.take(library, receives, arguments) : requests_.few_statuses;
        if (statuses != nullptr && (has('S') || has('P')) &&
            arguments.word(status_letter()) == library.abi().status_ignore)
            arguments.word(status_letter()) = reinterpret_cast<Word>(statuses);
    }

    /// As far as is known so far.
    [[nodiscard]] const Message& message() const { return message_; }
    /// What a call that sends and receives asks to receive.
    [[nodiscard]] Message wanted() const { return {world_rank_in('u'), arguments_.integer('h')}; }
    /// Whether only the result can tell the peer.
    [[nodiscard]] bool peer_comes_late() const {
        return has('Q') || (has('s') && arguments_.integer('s') == library_.abi().any_source);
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
        if (has('t') || has('w')) message_.bytes = bytes_of_arguments();
        if (arguments_.signature.returns_request())
            new_request_ = library_.handle_at(arguments_.pointer(has('r') ? 'r' : 'R'), 0);
        if (has('R')) {
            remember_receive();
        } else if (has('Q')) {
            if (has('S')) message_ = requests_.read_completions(library_, arguments_);
        } else if (has('S') || has('P')) {
            got_ = library_.received(arguments_.pointer<int>(status_letter()), communicator_);
            if (!has('d')) message_ = {got_->peer, got_->tag};
            if (has('S')) message_.bytes = total_of(message_.bytes, got_->bytes);
        } else if (has('O') || has('J') || has('X') || has('G')) [[unlikely]] {
            name_what_it_made();
        }
    }

    /// Calls `visit(std::optional<Word> request, const Communicator*, Message)` for each request
    /// that it started or completed, and for a message of which its own fields say too little.
    template <class Visit>
    void for_each_detail(Visit visit) const {
        for (const Requests::Request& request : requests_.all())
            if (request.has_changed) visit(request.handle, request.communicator, request.got);
        const bool had_any_tag = has('s') && arguments_.integer('g') < 0 && !peer_comes_late();
        if (got_ && (has('u') || had_any_tag)) visit(std::nullopt, communicator_, *got_);
    }

    /// Last of all.
    void finish() {
        if (has('Q')) requests_.put_back(library_, receives_, arguments_);
        if (has('Y') || has('Z')) library_.release(communicator_);
    }

private:
    [[nodiscard]] bool has(char letter) const { return arguments_.has(letter); }
    [[nodiscard]] char status_letter() const { return has('S') ? 'S' : 'P'; }
    [[nodiscard]] int world_rank_in(char letter) const {
        return library_.world_rank(communicator_, arguments_.integer(letter));
    }
    /// A file's handle is a pointer in both families.
    [[nodiscard]] Word handle_behind(char letter, bool is_file) const {
        return arguments_.word(letter) == 0 ? 0
               : is_file                    ? *arguments_.pointer<Word>(letter)
                                            : library_.handle_at(arguments_.pointer(letter), 0);
    }

    void find_communicator() {
        if (has('m'))
            communicator_ = library_.communicator(arguments_.word('m'));
        else if (has('W') || has('F'))
            communicator_ = library_.members_of(has('F') ? arguments_.word('F')
                                                         : library_.handle(arguments_.word('W')));
        else if (has('Y') || has('Z'))
            communicator_ = library_.take_members_of(handle_behind(has('Z') ? 'Z' : 'Y', has('Z')));
        if (communicator_ != nullptr) size_ = communicator_->size;
    }

    void name_what_it_made() const {
        const uint64_t origin = sequence_ ? child_id(communicator_->id, *sequence_) : 0;
        if (has('J'))
            library_.name_later(handle_behind('J', false), origin);
        else if (has('O') && sequence_)
            library_.name(handle_behind('O', false), origin);
        else if (has('O'))
            library_.name_by_members(handle_behind('O', false));
        else
            library_.add_members(handle_behind(has('G') ? 'G' : 'X', has('G')),
                                 arguments_.word('m'), origin);
    }

    [[nodiscard]] int64_t bytes_of_arguments() const {
        // Which arguments of a collective call are valid there depends on the side and the root.
        const bool is_collective = arguments_.signature.is_collective();
        if (is_collective && has('m') && (communicator_ == nullptr || communicator_->is_inter))
            return -1;
        for (const char peer : {'d', 'e'})
            if (!is_collective && has(peer) && arguments_.integer(peer) < 0)
                return 0;  // MPI_PROC_NULL
        if (has('b') && arguments_.word('b') == library_.abi().in_place)
            return library_.bytes(
                has('C') ? arguments_.count('C') : arguments_.count('V', communicator_->rank),
                arguments_.word('T'));
        if (!has('w')) return library_.bytes(item_count(), arguments_.word('t'));
        int64_t bytes = 0;
        for (int i = 0; i < size_; ++i)
            bytes += library_.bytes(arguments_.count('v', i),
                                    library_.handle_at(arguments_.pointer('w'), i));
        return bytes;
    }

    [[nodiscard]] int64_t item_count() const {
        if (has('c')) return arguments_.count('c');
        if (has('n')) return arguments_.count('n') * size_;
        if (has('k')) return static_cast<int64_t>(arguments_.word('k')) * arguments_.integer('x');
        if (!has('v')) return 1;  // an atomic operation
        int64_t count = 0;
        for (int i = 0; i < size_; ++i) count += arguments_.count('v', i);
        return count;
    }

    void remember_receive() {
        // Receives from MPI_PROC_NULL all share one request.
        if (communicator_ == nullptr || (arguments_.integer('s') < 0 && !peer_comes_late())) return;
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
