// What the plugin keeps about communicators, windows and files.
//
// Each gets a number on which all of its members agree, though Keel sends no message. One that a
// collective call makes is named by its parent, by how many collective calls that parent has had,
// and by its first member. Any other is named by all of its members, and by how many with those
// members came before it.
#include "library.hpp"

namespace keel::mpi {
namespace {

/// For MPI_COMM_SELF, whose making no call shows.
constexpr uint64_t alone_id = 2;

}  // namespace

uint64_t child_id(uint64_t parent, uint64_t number) {
    constexpr int kept_bits = 52;  // so that any reader of JSON can hold it
    uint64_t bits = (parent * 0x9e3779b97f4a7c15 ^ number) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 31) * 0x94d049bb133111eb;
    return parent != 0 ? (bits >> (64 - kept_bits)) + alone_id + 1 : 0;
}

Communicator* Library::communicator(Word argument) {
    const Word comm = handle(argument);
    if (comm == world_handle_) return &world_;
    Communicator* known = nullptr;
    int found = 0;
    if (comm == null_handle_ || comm == 0 || !comm_get_attr_(comm, keyval_, &known, &found))
        return nullptr;
    return found != 0 ? known : describe(comm);
}

Communicator* Library::read_members(Word comm) const {
    std::unique_ptr<Communicator> fresh(new (std::nothrow) Communicator);
    int is_inter = 0;
    if (fresh == nullptr || !comm_test_inter_(comm, &is_inter) || !comm_rank_(comm, &fresh->rank) ||
        !(is_inter != 0 ? comm_remote_group_ : comm_group_)(comm, &fresh->group))
        return nullptr;
    fresh->is_inter = is_inter != 0;
    group_size_(fresh->group, &fresh->size);
    fresh->world_ranks.reset(new (std::nothrow) std::atomic<int>[static_cast<size_t>(fresh->size)]);
    if (fresh->world_ranks != nullptr) return fresh.release();
    group_free_(&fresh->group);
    return nullptr;
}

Communicator* Library::describe(Word comm) {
    const std::lock_guard lock(mutex_);
    Communicator* known = nullptr;
    if (int found = 0; comm_get_attr_(comm, keyval_, &known, &found) && found != 0) return known;
    Communicator* fresh = read_members(comm);
    if (fresh == nullptr) return nullptr;
    fresh->id = later_ids_.take(comm).value_or(fresh->size == 1 && !fresh->is_inter ? alone_id : 0);
    if (comm_set_attr_(comm, keyval_, fresh)) return fresh;
    release(fresh);
    return nullptr;
}

void Library::release(Communicator* communicator) const {
    if (communicator == nullptr || --communicator->holders != 0) return;
    if (state_ == State::ready) group_free_(&communicator->group);
    delete communicator;
}

int Library::world_rank(Communicator* communicator, int rank) const {
    if (communicator == nullptr || rank < 0 || rank >= communicator->size) return -1;
    if (communicator == &world_) return rank;
    // One at a time, since Open MPI searches the whole world for each.
    std::atomic<int>& slot = communicator->world_ranks[static_cast<size_t>(rank)];
    int known = slot.load(std::memory_order_relaxed);
    if (known == 0) {
        if (!translate_ranks_(communicator->group, 1, &rank, world_.group, &known)) return -1;
        slot.store(++known, std::memory_order_relaxed);
    }
    return known - 1;
}

void Library::name(Word comm, uint64_t origin) {
    // The two sides of an intercommunicator have different first members.
    if (Communicator* made = communicator(comm))
        made->id =
            made->is_inter ? origin : child_id(origin, static_cast<uint64_t>(world_rank(made, 0)));
}

uint64_t Library::digest_of(Word group) const {
    int size = 0;
    uint64_t digest = group_size_(group, &size) ? world_.id : 0;
    for (int rank = 0, in_world = 0; rank < size && digest != 0; ++rank)
        digest = translate_ranks_(group, 1, &rank, world_.group, &in_world) && in_world >= 0
                     ? child_id(digest, static_cast<uint64_t>(in_world))
                     : 0;
    return digest;
}

void Library::name_by_members(Word comm) {
    Communicator* made = communicator(comm);
    if (made == nullptr) return;
    uint64_t digest = digest_of(made->group);
    if (Word local = 0; made->is_inter && comm_group_(comm, &local)) {
        const uint64_t other = digest_of(local);
        digest = child_id(std::min(digest, other), std::max(digest, other));
        group_free_(&local);
    }
    const uint64_t earlier = made_by_members_.take(digest).value_or(0);
    made->id = made_by_members_.add(digest, earlier + 1) ? child_id(digest, earlier) : 0;
}

void Library::add_members(Word window_or_file, Word comm, uint64_t origin) {
    Communicator* members = read_members(handle(comm));
    if (members == nullptr) return;
    members->id = origin;
    release(take_members_of(window_or_file));
    if (!windows_and_files_.add(window_or_file, members)) release(members);
}

}  // namespace keel::mpi
