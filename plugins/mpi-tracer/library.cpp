#include "library.hpp"

#include <base/loaded.h>

namespace keel::mpi {
namespace {

constexpr Abi open_mpi{.handles_are_pointers = true,
                       .any_source = -1,
                       .in_place = 1,
                       .status_ignore = 0,
                       .status_ints = 6,
                       .source_index = 0};
constexpr Abi mpich{.handles_are_pointers = false,
                    .any_source = -2,
                    .in_place = ~Word{0},
                    .status_ignore = 1,
                    .status_ints = 5,
                    .source_index = 2};

const Abi* abi_named(std::string_view version) {
    if (version.starts_with("Open MPI")) return &open_mpi;
    for (const char* name : {"MPICH", "MVAPICH", "Intel(R) MPI"})
        if (version.find(name) != std::string_view::npos) return &mpich;
    return nullptr;
}

}  // namespace

bool Library::is_known_not_to_run() const {
    const Function initialized{initialized_};
    int started = 0;
    return initialized.address != nullptr && (!initialized(&started) || started == 0);
}

Library::State Library::bind() {
    if (is_known_not_to_run()) return State::not_started;  // as at each call of an MPI session
    const std::lock_guard lock(mutex_);
    if (state_ == State::not_started) state_ = find_functions();
    return state_;
}

Library::State Library::find_functions() {
    const keel_search search = keel_find_function("PMPI_Get_library_version", nullptr);
    // MPICH's libmpi_abi has the interface of the MPI 5 standard, not its own.
    if (search.function == nullptr || strstr(search.library.path, "libmpi_abi") != nullptr)
        return State::unknown;
    bool found_all = true;
    const auto find = [&](const char* name) {
        const Function function{keel_library_function(&search.library, name)};
        found_all &= function.address != nullptr;
        return function;
    };
    initialized_ = find("PMPI_Initialized").address;
    const Function create_keyval = find("PMPI_Comm_create_keyval");
    comm_rank_ = find("PMPI_Comm_rank");
    comm_group_ = find("PMPI_Comm_group");
    comm_remote_group_ = find("PMPI_Comm_remote_group");
    comm_test_inter_ = find("PMPI_Comm_test_inter");
    comm_get_attr_ = find("PMPI_Comm_get_attr");
    comm_set_attr_ = find("PMPI_Comm_set_attr");
    group_size_ = find("PMPI_Group_size");
    group_free_ = find("PMPI_Group_free");
    translate_ranks_ = find("PMPI_Group_translate_ranks");
    type_size_ = find("PMPI_Type_size_x");
    get_elements_ = find("PMPI_Get_elements_x");
    test_cancelled_ = find("PMPI_Test_cancelled");
    if (!found_all) return State::unknown;
    if (is_known_not_to_run()) return State::not_started;

    static char version[8192];  // the larger MPI_MAX_LIBRARY_VERSION_STRING
    int length = 0;
    Function{search.function}(version, &length);
    abi_ = abi_named(version);
    if (abi_ == nullptr) return State::unknown;
    if (abi_ == &mpich) {
        world_handle_ = 0x44000000;
        null_handle_ = 0x04000000;
        byte_type_ = 0x4c00010d;
    } else {
        // By their Fortran numbers: the objects themselves may have been copied into the program.
        auto* comm_f2c = reinterpret_cast<Word (*)(int)>(find("PMPI_Comm_f2c").address);
        auto* type_f2c = reinterpret_cast<Word (*)(int)>(find("PMPI_Type_f2c").address);
        if (!found_all) return State::unknown;
        world_handle_ = comm_f2c(0);
        null_handle_ = comm_f2c(2);
        byte_type_ = type_f2c(1);
    }

    const auto never_copy =
        +[](Word, int, void*, void*, void*, int* copied) { return *copied = 0; };
    const auto forget = +[](Word, int, void* value, void* library) {
        static_cast<Library*>(library)->release(static_cast<Communicator*>(value));
        return 0;
    };
    const bool ready = create_keyval(never_copy, forget, &keyval_, this) &&
                       comm_rank_(world_handle_, &world_.rank) &&
                       comm_group_(world_handle_, &world_.group) &&
                       group_size_(world_.group, &world_.size);
    return ready ? State::ready : State::unknown;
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

Communicator* Library::describe(Word comm) {
    const std::lock_guard lock(mutex_);
    Communicator* known = nullptr;
    if (int found = 0; comm_get_attr_(comm, keyval_, &known, &found) && found != 0) return known;

    std::unique_ptr<Communicator> fresh(new (std::nothrow) Communicator);
    int is_inter = 0;
    if (fresh == nullptr || !comm_test_inter_(comm, &is_inter) || !comm_rank_(comm, &fresh->rank) ||
        !(is_inter != 0 ? comm_remote_group_ : comm_group_)(comm, &fresh->group))
        return nullptr;
    fresh->is_inter = is_inter != 0;
    group_size_(fresh->group, &fresh->size);
    fresh->world_ranks.reset(new (std::nothrow) std::atomic<int>[static_cast<size_t>(fresh->size)]);
    if (fresh->world_ranks != nullptr && comm_set_attr_(comm, keyval_, fresh.get()))
        return fresh.release();
    group_free_(&fresh->group);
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

int64_t Library::bytes(int64_t count, Word datatype) const {
    int64_t size = 0;
    return count > 0 && type_size_(datatype, &size) ? count * size : 0;
}

bool Library::was_cancelled(const int* status) const {
    int cancelled = 0;
    return !test_cancelled_(status, &cancelled) || cancelled != 0;
}

Message Library::received(const int* status, Communicator* communicator) const {
    Message message{.peer = world_rank(communicator, status[abi_->source_index]),
                    .tag = status[abi_->source_index + 1]};
    get_elements_(status, byte_type_, &message.bytes);
    return message;
}

}  // namespace keel::mpi
