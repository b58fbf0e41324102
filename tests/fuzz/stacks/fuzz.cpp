// Any bytes, as the memory of a process: a library, its unwind tables, a stack, and Python's
// frames.
#include <fuzz.hpp>
#include <stacks/frames.hpp>
#include <stacks/x86_64.hpp>

using namespace keel::stacks;
using fuzz::require;

namespace {

constexpr uint64_t base = 0x10000;

/// With `wraps`, every address is somewhere in the bytes, so that any pointer leads on.
class Bytes final : public Memory {
public:
    Bytes(std::string_view bytes, bool wraps) : bytes_(bytes), wraps_(wraps) {}

    bool read(uint64_t address, void* out, size_t count) const override {
        const uint64_t offset = wraps_ ? address % bytes_.size() : address - base;
        if (offset > bytes_.size() || count > bytes_.size() - offset) return false;
        bytes_.copy(static_cast<char*>(out), count, offset);
        return true;
    }

private:
    std::string_view bytes_;
    bool wraps_;
};

void unwind(const Bytes& memory, const Image& image, size_t size) {
    for (uint64_t pc = base; pc < base + size; pc += 7) {
        const FoundRule found = find_rule(memory, image, pc);
        Registers registers{pc, base + pc % 64 * 8, base + 512, true};
        step_out(registers, found.rule,
                 [&](uint64_t address, uint64_t& word) { return memory.get(address, word); });
        call_before(memory, pc);
    }
}

void walk_python(const Python& python, const Bytes& memory, size_t size) {
    std::array<PythonFrame, 8> frames;
    for (uint64_t address = 0; address < size; address += 56) {
        require(python.walk(memory, address, frames).count <= frames.size(),
                "frames stay in their array");
        if (const auto code = python.read_code(memory, address))
            require(code->function.size() <= 16384, "a name has a limit");
    }
    const uint64_t state = python.thread_state_of(memory, 1);
    require(state == 0 || python.belongs_to(memory, state, 1),
            "a thread state is that of its thread");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    const PythonCode code{"f", "f.py", 1, std::string(bytes)};
    for (const int version : {9, 10, 11})
        for (const uint32_t position : {0U, 100U, UINT32_MAX})
            require(python_line(version, code, position) != 0, "an instruction has a line");

    const Bytes memory(bytes, false);
    auto image = Image::at(memory, base);
    if (!image) return 0;
    const Library library(memory, std::move(*image), "fuzzed");
    unwind(memory, library.image, size);
    if (library.python && library.python->is_supported())
        walk_python(*library.python, Bytes(bytes, true), size);
    return 0;
}
