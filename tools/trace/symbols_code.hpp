// What a library's x86-64 code says about its calls to an OpenMP runtime. The line table often
// misplaces these calls, and one that ends a function leaves no return address of its own.
#pragma once

#include <elfutils/libdwfl.h>

#include <cstdint>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace keel::trace {

/// Addresses are the file's. For other processors, and where in doubt, the answers are empty or 0.
class MachineCode {
public:
    explicit MachineCode(Dwfl_Module* module);

    /// A call, or a jump in its place.
    struct Call {
        uint64_t address = 0;
        std::string_view import = {};  ///< the name of its target, if that is in another library
    };

    /// The call that returns to `address`. If its target is a function that ends by jumping into
    /// the runtime, that jump instead; or the function's start, if it has several such jumps.
    Call call_returning_to(uint64_t address);

    /// The function in another library whose call returns to `address`, if there is one.
    std::string_view import_called_before(uint64_t address);

    /// The constant address that a call passes first, if `is_plausible` accepts it.
    uint64_t first_argument(uint64_t call, const std::function<bool(uint64_t)>& is_plausible);

    /// The string to which the pointer stored at `address` points.
    std::string_view string_behind(uint64_t address);

private:
    struct Function {
        uint64_t begin = 0;
        std::string_view code = {};
    };

    [[nodiscard]] std::string_view bytes_from(uint64_t address) const;
    [[nodiscard]] Function function_around(uint64_t address) const;
    [[nodiscard]] uint64_t relative_target(uint64_t displacement_address) const;
    std::string_view import_through(uint64_t slot);
    std::string_view import_at(uint64_t stub);
    std::vector<Call> runtime_jumps(uint64_t function_address, int depth);
    void read_relocations();

    Dwfl_Module* module_;
    Elf* elf_ = nullptr;
    bool relocations_read_ = false;
    std::unordered_map<uint64_t, std::string_view> imports_;  // by the address of their slots
    std::unordered_map<uint64_t, uint64_t> pointers_;
};

}  // namespace keel::trace
