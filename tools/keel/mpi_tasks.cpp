// MPI ends a process in which it cannot start, and waits for ever for a task that never comes. So
// each library is tried in a child, which says when it has joined the others.
#include "mpi_tasks.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <config/job.hpp>
#include <config/settings.hpp>
#include <csignal>
#include <istream>
#include <ostream>

#include "messages.hpp"

namespace keel::cli {
namespace {

constexpr size_t piece_bytes = 1 << 20;
constexpr int longest_start_ms = 60'000;

std::vector<const char*> libraries_to_try() {
    const bool is_open_mpi = !config::environment("OMPI_COMM_WORLD_RANK").empty();
    std::vector<const char*> names;
    if (is_open_mpi || !config::environment("PMIX_RANK").empty()) names = {"libmpi.so.40"};
    if (!is_open_mpi) names.insert(names.end(), {"libmpi.so.12", "libmpich.so.12", "libmpi.so"});
    return names;
}

}  // namespace

/// Each piece comes after its size, and a size of 0 ends them.
class Tasks::Sending : public std::streambuf {
public:
    explicit Sending(const Tasks& tasks) : tasks_(tasks) {
        setp(piece_.data(), piece_.data() + piece_.size());
    }

    void close() {
        if (pptr() != pbase()) send_piece();
        send_piece();
    }

private:
    int overflow(int next) override {
        send_piece();
        return next != EOF ? sputc(static_cast<char>(next)) : 0;
    }
    void send_piece() {
        const int size = static_cast<int>(pptr() - pbase());
        tasks_.send_(&size, sizeof size, tasks_.byte_, 0, 0, tasks_.world_);
        if (size != 0) tasks_.send_(pbase(), size, tasks_.byte_, 0, 0, tasks_.world_);
        setp(pbase(), epptr());
    }

    const Tasks& tasks_;
    std::string piece_ = std::string(piece_bytes, '\0');
};

class Tasks::Receiving : public std::streambuf {
public:
    Receiving(const Tasks& tasks, int from) : tasks_(tasks), from_(from) {}
    ~Receiving() override {
        while (underflow() != EOF) continue;
    }

private:
    int underflow() override {
        std::array<uint64_t, 8> status{};  // larger than any MPI_Status
        if (size_ != 0)
            tasks_.receive_(&size_, sizeof size_, tasks_.byte_, from_, 0, tasks_.world_,
                            status.data());
        if (size_ == 0) return EOF;
        piece_.resize(static_cast<size_t>(size_));
        tasks_.receive_(piece_.data(), size_, tasks_.byte_, from_, 0, tasks_.world_, status.data());
        setg(piece_.data(), piece_.data(), piece_.data() + size_);
        return traits_type::to_int_type(piece_[0]);
    }

    const Tasks& tasks_;
    int from_;
    int size_ = 1;
    std::string piece_;
};

void Tasks::send(const std::function<void(std::ostream&)>& write) {
    Sending pieces(*this);
    std::ostream out(&pieces);
    try {
        write(out);
    } catch (...) {
        pieces.close();
        throw;
    }
    pieces.close();
}

void Tasks::receive(int from, const std::function<void(std::istream&)>& read) {
    Receiving pieces(*this, from);
    std::istream in(&pieces);
    read(in);
}

bool Tasks::join(const char* library_name) {
    void* library = dlopen(library_name, RTLD_NOW | RTLD_GLOBAL);
    bool has_all = library != nullptr;
    const auto find = [&]<class Function>(Function*& function, const char* name) {
        function = has_all ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
        has_all = function != nullptr;
    };
    int (*init)(int*, char***, int, int*) = nullptr;
    int (*rank_of)(Word, int*) = nullptr;
    int (*size_of)(Word, int*) = nullptr;
    find(init, "MPI_Init_thread");
    find(rank_of, "MPI_Comm_rank");
    find(size_of, "MPI_Comm_size");
    find(send_, "MPI_Send");
    find(receive_, "MPI_Recv");
    find(finalize_, "MPI_Finalize");
    if (!has_all) return false;
    // From the two families' mpi.h.
    constexpr Word mpich_world = 0x44000000;
    constexpr Word mpich_byte = 0x4c00010d;
    constexpr int funneled = 1;
    world_ = reinterpret_cast<Word>(dlsym(library, "ompi_mpi_comm_world"));
    byte_ = world_ != 0 ? reinterpret_cast<Word>(dlsym(library, "ompi_mpi_byte")) : mpich_byte;
    if (world_ == 0) world_ = mpich_world;
    int level = 0;
    if (init(nullptr, nullptr, funneled, &level) != 0 || rank_of(world_, &number) != 0 ||
        size_of(world_, &count) != 0)
        return false;
    // A library that does not know the launcher takes each task for a job of its own.
    if (static_cast<uint64_t>(count) == config::current_job().rank_count) return true;
    finalize_();
    return false;
}

std::optional<int> Tasks::run_together(const std::function<int(Tasks&)>& work) {
    if (!config::is_one_of_several_tasks()) return {};
    for (const char* library : libraries_to_try()) {
        std::array<int, 2> joined{};
        std::fflush(nullptr);
        if (pipe2(joined.data(), O_CLOEXEC) != 0) return {};
        const pid_t child = fork();
        if (child == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            const int messages = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
            Tasks tasks;
            if (!tasks.join(library) || write(joined[1], "", 1) != 1) _exit(1);
            dup2(messages, STDERR_FILENO);
            // Also if it throws, or the launcher would report a crash.
            const std::unique_ptr<Tasks, void (*)(Tasks*)> ending(
                &tasks, [](Tasks* all) { all->finalize_(); });
            return work(tasks);
        }
        close(joined[1]);
        pollfd answer{joined[0], POLLIN, 0};
        const bool has_answer = child > 0 && poll(&answer, 1, longest_start_ms) > 0;
        const bool has_joined = has_answer && (answer.revents & POLLIN) != 0;
        close(joined[0]);
        int status = 0;
        if (child > 0 && !has_joined) kill(child, SIGKILL);
        if (child > 0) waitpid(child, &status, 0);
        if (has_joined) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
        if (has_answer) continue;
        say("the other tasks did not join in, so this one works alone");
        break;
    }
    return {};
}

}  // namespace keel::cli
