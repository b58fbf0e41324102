// The arithmetic of derived metrics: numbers, names, + - * / and parentheses.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace keel::pal {

struct Term {
    enum class Kind { number, name, add, subtract, multiply, divide };
    Kind kind = Kind::number;
    double number = 0;
    std::string name = {};
};

/// The terms in postfix order. Throws std::runtime_error, naming the column, for a bad formula.
std::vector<Term> parse_formula(std::string_view text);

/// Whether a formula would read `text` as one name.
bool is_name(std::string_view text);

}  // namespace keel::pal
