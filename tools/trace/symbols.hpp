// From an address in a library's file to its function and source line.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace keel::trace {

/// What is not known is empty or 0.
struct Symbol {
    std::string function;
    std::string file;
    uint32_t line = 0;
};

class SymbolFile {
public:
    /// Throws std::runtime_error, saying why, if the file cannot be read or is not the build that
    /// `build_id` (raw bytes; may be empty) names.
    SymbolFile(const std::string& path, const std::string& build_id);
    ~SymbolFile();

    /// For the call that returns to `address`, an address as the file has it.
    Symbol resolve_return(uint64_t address);
    /// For a frame of a stack: the functions that were inlined there, the innermost first, and then
    /// the one around them. Each but the first has the line at which it calls the one before.
    std::vector<Symbol> functions_at(uint64_t address, bool is_return);
    /// From the symbol table alone.
    std::string name_at(uint64_t address);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace keel::trace
