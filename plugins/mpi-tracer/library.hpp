// The program's MPI library, whose binary interface is known only once it is loaded.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <support/shared_map.hpp>

#include "signatures.hpp"

namespace keel::mpi {

/// What differs between the two families, from their mpi.h.
struct Abi {
    bool handles_are_pointers;
    int any_source;
    Word in_place;
    Word status_ignore;  ///< and MPI_STATUSES_IGNORE
    size_t status_ints;
    size_t source_index;  ///< of MPI_SOURCE in a status; MPI_TAG follows it
};
inline constexpr size_t most_status_ints = 6;

/// What is kept about a communicator, as an attribute, so that MPI says when it is freed. A
/// window or a file has one of its own.
struct Communicator {
    uint64_t id = 0;  ///< the same in all of its members; 0 if not known
    std::atomic<uint64_t> collectives = 0;
    int rank = 0;
    int size = 0;  ///< of the remote group, for an intercommunicator
    bool is_inter = false;
    Word group = 0;
    /// Each plus one; 0 until it is first needed. Null for MPI_COMM_WORLD.
    std::unique_ptr<std::atomic<int>[]> world_ranks;
    /// A receive may complete after its communicator is freed.
    std::atomic<int> holders = 1;
};

/// A message, or the sum of several. What is negative is not known.
struct Message {
    int peer = -1;
    int tag = -1;
    int64_t bytes = -1;
};

inline int64_t total_of(int64_t bytes, int64_t more_bytes) {
    return more_bytes < 0 ? bytes : std::max<int64_t>(bytes, 0) + more_bytes;
}

/// 0 if `parent` is.
uint64_t child_id(uint64_t parent, uint64_t number);

/// Any thread may use this, between MPI_Init and MPI_Finalize, or while there is a session.
class Library {
public:
    enum class State { not_started, ready, unknown, finished };

    /// Looks for the library and its family, until MPI has started.
    State state() {
        const State state = state_.load(std::memory_order_acquire);
        return state != State::not_started ? state : bind();
    }
    void finish() { state_ = State::finished; }
    /// After MPI_Session_init, and before MPI_Session_finalize.
    void add_session(const void* session);
    void remove_session();
    [[nodiscard]] bool has_sessions() const { return sessions_ > 0; }
    /// Whether `state` would do slow work, once MPI has started: it searches and calls the library.
    [[nodiscard]] bool needs_binding() const {
        return state_.load(std::memory_order_acquire) == State::not_started &&
               !is_known_not_to_run();
    }

    [[nodiscard]] const Abi& abi() const { return *abi_; }
    [[nodiscard]] Word handle(Word argument) const {
        return abi_->handles_are_pointers ? argument : static_cast<uint32_t>(argument);
    }
    [[nodiscard]] Word handle_at(const void* array, int index) const {
        return abi_->handles_are_pointers ? static_cast<const Word*>(array)[index]
                                          : static_cast<const uint32_t*>(array)[index];
    }
    [[nodiscard]] bool is_null_request(Word request) const { return request == null_request_; }

    /// Null for MPI_COMM_NULL.
    Communicator* communicator(Word argument);
    void release(Communicator* communicator) const;
    /// Negative for MPI_PROC_NULL, MPI_ROOT, MPI_ANY_SOURCE and a process of another world.
    int world_rank(Communicator* communicator, int rank) const;

    // For what a call has just made. `origin` stands for that call, if it is collective.
    void name(Word comm, uint64_t origin);
    /// For one that may not be used yet, and that has the members of its parent.
    void name_later(Word comm, uint64_t origin) { later_ids_.replace(comm, origin); }
    void name_by_members(Word comm);
    void add_members(Word window_or_file, Word comm, uint64_t origin);

    /// Null if it is not known.
    [[nodiscard]] Communicator* members_of(Word window_or_file) const {
        Communicator* const* members = windows_and_files_.find(window_or_file);
        return members != nullptr ? *members : nullptr;
    }
    /// The same, for the caller to release.
    Communicator* take_members_of(Word window_or_file) {
        return windows_and_files_.take(window_or_file).value_or(nullptr);
    }

    [[nodiscard]] int64_t bytes(int64_t count, Word datatype) const;
    /// Only for the status of a request: MPICH's probes leave that bit as it was.
    [[nodiscard]] bool was_cancelled(const int* status) const;
    [[nodiscard]] Message received(const int* status, Communicator* communicator) const;

private:
    /// One of MPI's PMPI_ functions.
    struct Function {
        template <class... Args>
        bool operator()(Args... arguments) const {
            return reinterpret_cast<int (*)(Args...)>(address)(arguments...) == 0;
        }
        void* address = nullptr;
    };

    [[nodiscard]] bool is_known_not_to_run() const;
    /// `session` points to the handle of one, if MPI_Init may not have been called.
    State bind(const void* session = nullptr);
    State find_functions(const void* session);
    Communicator* describe(Word handle);
    [[nodiscard]] Communicator* read_members(Word comm) const;
    /// 0 if some member is of another world.
    [[nodiscard]] uint64_t digest_of(Word group) const;

    std::atomic<State> state_ = State::not_started;
    std::mutex mutex_;  ///< for the first sight of the library or of a communicator
    std::atomic<void*> initialized_ = nullptr;  ///< PMPI_Initialized
    const Abi* abi_ = nullptr;
    Word world_handle_ = 0;
    Word null_handle_ = 0;
    Word byte_type_ = 0;
    Word null_request_ = 0;
    int keyval_ = 0;
    Communicator world_{.id = 1};
    std::atomic<int> sessions_ = 0;
    bool world_is_of_session_ = false;
    support::SharedMap<Communicator*> windows_and_files_;
    support::SharedMap<uint64_t> later_ids_;        ///< by handle
    support::SharedMap<uint64_t> made_by_members_;  ///< how many, by the digest of those
    Function comm_rank_, comm_group_, comm_remote_group_, comm_test_inter_, comm_get_attr_,
        comm_set_attr_, group_size_, group_free_, translate_ranks_, type_size_, get_elements_,
        test_cancelled_;
};

}  // namespace keel::mpi
