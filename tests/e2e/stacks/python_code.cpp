// Reading the code objects of a running Python, which may free them at any moment.
#include <fcntl.h>

#include <stacks/python.hpp>

#include "planted.hpp"

using namespace testing;

namespace {

class ChildMemory final : public keel::stacks::Memory {
public:
    explicit ChildMemory(const fs::path& proc) : fd_(open((proc / "mem").c_str(), O_RDONLY)) {}
    ~ChildMemory() { close(fd_); }
    ChildMemory(const ChildMemory&) = delete;
    ChildMemory& operator=(const ChildMemory&) = delete;

    bool read(uint64_t address, void* out, size_t bytes) const override {
        if (const auto found = moved.find(address); found != moved.end()) address = found->second;
        return pread(fd_, out, bytes, static_cast<off_t>(address)) == static_cast<ssize_t>(bytes);
    }

    /// A read of the first address gets what is at the second.
    std::map<uint64_t, uint64_t> moved;

private:
    int fd_;
};

std::optional<keel::stacks::Python> interpreter_in(const fs::path& proc,
                                                   const ChildMemory& memory) {
    std::istringstream maps(read_file(proc / "maps"));
    for (std::string line; std::getline(maps, line);) {
        if (!contains(line, "python3")) continue;
        if (const auto image = keel::stacks::Image::at(memory, std::stoull(line, nullptr, 16)))
            if (auto found = keel::stacks::Python::in(memory, *image)) return found;
    }
    return {};
}

}  // namespace

TEST_CASE("Python: freed code, or a tuple in its place, gives no function and no line") {
    const Scratch scratch;
    const Process child(
        {python, "-c",
         "import time\n"
         "def solve(): pass\n"
         "names = tuple(f'name{i}' for i in range(40))\n"
         "with open('ids', 'w') as f: print(id(solve.__code__), id(names), file=f)\n"
         "print('waiting', flush=True)\n"
         "time.sleep(200)"},
        {}, scratch.path());
    REQUIRE(child.wait_for_output("waiting"));
    uint64_t code = 0;
    uint64_t names = 0;
    std::istringstream(read_file(scratch / "ids")) >> code >> names;
    const fs::path proc = "/proc/" + std::to_string(child.pid());
    ChildMemory memory(proc);
    const auto interpreter = interpreter_in(proc, memory);
    REQUIRE(interpreter.has_value());

    const auto solve = interpreter->read_code(memory, code).value_or(keel::stacks::PythonCode());
    CHECK(solve.function == "solve");
    CHECK(solve.first_line == 2);
    CHECK_FALSE(interpreter->read_code(memory, names).has_value());
    // The reader saw the type of the code, and only then did the tuple take its place.
    constexpr uint64_t type_offset = 8;
    memory.moved[names + type_offset] = code + type_offset;
    CHECK_FALSE(interpreter->read_code(memory, names).has_value());
    // A freed block begins with an address, as a tuple's last item is.
    constexpr uint64_t last_item_offset = 24 + 39 * 8;
    memory.moved[code] = names + last_item_offset;
    CHECK_FALSE(interpreter->read_code(memory, code).has_value());
}
