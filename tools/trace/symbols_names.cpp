#include "symbols_names.hpp"

#include <base/demangle.hpp>
#include <cctype>

namespace keel::trace {
namespace {

/// "void ns::f<int>(int) const" is "ns::f<int>".
std::string without_signature(std::string_view text) {
    size_t end = text.rfind(')');
    if (end == std::string_view::npos) return std::string(text);
    for (int depth = 1; depth > 0 && end > 0;) {
        --end;
        depth += (text[end] == ')') - (text[end] == '(');
    }
    text = text.substr(0, end);

    // Only a template has its return type in its name.
    if (!text.ends_with('>') || text.find("operator") != std::string_view::npos)
        return std::string(text);
    size_t begin = text.size();
    for (int depth = 0; begin > 0 && (depth != 0 || text[begin - 1] != ' '); --begin) {
        const char c = text[begin - 1];
        depth += (c == '>' || c == ')') - (c == '<' || c == '(');
    }
    return std::string(text.substr(begin));
}

/// Flang's names are lower case, with a capital before each part: "_QMfluidPadvect".
std::string flang_name(std::string_view parts) {
    std::string name;
    for (const char c : parts)
        if (std::isupper(static_cast<unsigned char>(c)) == 0)
            name += c;
        else if (!name.empty() && !name.ends_with(':'))
            name += "::";
    return name;
}

}  // namespace

std::string source_name(std::string_view symbol, bool is_fortran) {
    // Clang names a target region's kernel __omp_offloading_DEVICE_FILE_FUNCTION_lLINE.
    if (constexpr std::string_view kernel = "__omp_offloading_"; symbol.starts_with(kernel)) {
        const size_t begin = symbol.find('_', symbol.find('_', kernel.size()) + 1) + 1;
        symbol = symbol.substr(begin, symbol.rfind("_l") - begin);
    }
    std::string name(symbol.substr(0, symbol.find('.')));
    if (name.starts_with("_Z")) {
        const std::string text = base::demangled(name);
        return text != name ? without_signature(text) : name;
    }
    if (name.starts_with("_QM") || name.starts_with("_QF") || name.starts_with("_QP"))
        return flang_name(std::string_view(name).substr(2));
    if (name == "_QQmain" || name == "MAIN__") return "main";
    if (const size_t mark = name.find("_MOD_"); name.starts_with("__") && mark != std::string::npos)
        return name.substr(2, mark - 2) + "::" + name.substr(mark + 5);
    if (is_fortran && name.ends_with('_')) name.pop_back();
    return name;
}

}  // namespace keel::trace
