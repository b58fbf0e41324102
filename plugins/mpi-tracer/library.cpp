#include "library.hpp"

#include <keel/loaded.h>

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

Library::State Library::bind(const void* session) {
    if (session == nullptr && is_known_not_to_run()) return State::not_started;
    const std::lock_guard lock(mutex_);
    if (state_ == State::not_started) state_ = find_functions(session);
    return state_;
}

Library::State Library::find_functions(const void* session) {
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
    world_is_of_session_ = is_known_not_to_run();
    if (world_is_of_session_ && session == nullptr) return State::not_started;

    static char version[8192];  // the larger MPI_MAX_LIBRARY_VERSION_STRING
    int length = 0;
    Function{search.function}(version, &length);
    abi_ = abi_named(version);
    if (abi_ == nullptr) return State::unknown;
    if (abi_ == &mpich) {
        world_handle_ = 0x44000000;
        null_handle_ = 0x04000000;
        byte_type_ = 0x4c00010d;
        null_request_ = 0x2c000000;
    } else {
        // By their Fortran numbers: the objects themselves may have been copied into the program.
        auto* comm_f2c = reinterpret_cast<Word (*)(int)>(find("PMPI_Comm_f2c").address);
        auto* type_f2c = reinterpret_cast<Word (*)(int)>(find("PMPI_Type_f2c").address);
        auto* request_f2c = reinterpret_cast<Word (*)(int)>(find("PMPI_Request_f2c").address);
        if (!found_all) return State::unknown;
        null_request_ = request_f2c(0);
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
    const Function group_rank = find("PMPI_Group_rank");
    const Function group_of_set =
        world_is_of_session_ ? find("PMPI_Group_from_session_pset") : Function();
    const bool ready =
        found_all && create_keyval(never_copy, forget, &keyval_, this) &&
        (world_is_of_session_ ? group_of_set(handle_at(session, 0), "mpi://WORLD", &world_.group)
                              : comm_group_(world_handle_, &world_.group)) &&
        group_rank(world_.group, &world_.rank) && group_size_(world_.group, &world_.size);
    return ready ? State::ready : State::unknown;
}

void Library::add_session(const void* session) {
    ++sessions_;
    bind(session);
}

void Library::remove_session() {
    if (--sessions_ != 0 || state_ != State::ready || !world_is_of_session_) return;
    group_free_(&world_.group);
    state_ = State::not_started;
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
