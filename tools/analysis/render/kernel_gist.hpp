// A kernel's name for a sentence. A library's kernels are a few templates, told apart by a functor
// deep inside hundreds of characters, which cutting the name short would lose.
#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>
#include <vector>

namespace keel::analysis {

/// A long function template as its own name and those in its arguments, without namespaces,
/// numbers and built-in types: "reduce_kernel<ReduceOp, sum_functor>". Other names stay whole.
inline std::string kernel_gist(const std::string& name) {
    constexpr size_t longest_whole = 60;
    constexpr size_t most_arguments = 3;
    constexpr std::string_view dull[] = {
        "void", "bool",  "char",  "short", "int",      "long",   "unsigned",  "float",    "double",
        "true", "false", "const", "array", "operator", "lambda", "anonymous", "namespace"};
    if (name.size() <= longest_whole || !name.starts_with("void ")) return name;

    const auto in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
    std::vector<std::string_view> words;
    int angles = 0;
    int parentheses = 0;
    bool closed = false;
    for (auto at = name.begin(); at != name.end() && !closed;) {
        const auto end = std::find_if_not(at, name.end(), in_word);
        if (end == at) {
            angles += (*at == '<' ? 1 : 0) - (*at == '>' ? 1 : 0);
            parentheses += (*at == '(' ? 1 : 0) - (*at == ')' ? 1 : 0);
            closed = *at++ == '>' && angles == 0 && parentheses == 0;
            continue;
        }
        const std::string_view word(at, end);
        if (parentheses == 0 && words.size() <= most_arguments &&
            std::isdigit(static_cast<unsigned char>(*at)) == 0 &&
            !std::string_view(end, name.end()).starts_with("::") &&
            std::ranges::count(dull, word) == 0 && std::ranges::count(words, word) == 0)
            words.push_back(word);
        at = end;
    }
    if (!closed || words.empty()) return name;
    std::string gist(words[0]);
    for (size_t i = 1; i < words.size(); ++i) gist.append(i == 1 ? "<" : ", ").append(words[i]);
    return words.size() > 1 ? gist + ">" : gist;
}

}  // namespace keel::analysis
