// The copies of this command that a launcher has started side by side. They talk through whichever
// MPI library the machine has.
#pragma once

#include <functional>
#include <iosfwd>
#include <optional>
#include <string>

namespace keel::cli {

class Tasks {
public:
    /// Runs `work` if a launcher started this command itself as several tasks, and if an MPI
    /// library joins them all. Returns its exit status, or nothing if the caller has to work alone.
    static std::optional<int> run_together(const std::function<int(Tasks&)>& work);

    /// What one task writes for task 0, and that reads in turn. Each throws what its argument
    /// threw.
    void send(const std::function<void(std::ostream&)>& write);
    void receive(int from, const std::function<void(std::istream&)>& read);

    int number = 0;
    int count = 1;

private:
    class Sending;
    class Receiving;

    bool join(const char* library_name);

    // Handles are pointers in Open MPI and ints in MPICH. A register holds either.
    using Word = uintptr_t;
    int (*send_)(const void*, int, Word, int, int, Word) = nullptr;
    int (*receive_)(void*, int, Word, int, int, Word, void*) = nullptr;
    int (*finalize_)() = nullptr;
    Word world_ = 0;
    Word byte_ = 0;
};

}  // namespace keel::cli
