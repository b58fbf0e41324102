#include "formula.hpp"

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace keel::pal {
namespace {

constexpr int max_nesting = 32;

// <cctype> follows the program's locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool in_name(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

class Parser {
public:
    explicit Parser(std::string_view text) : text_(text) {}

    std::vector<Term> parse() {
        sum(0);
        if (peek(); at_ < text_.size()) fail("expected + - * or /");
        return std::move(terms_);
    }

private:
    char peek() {
        at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return at_ < text_.size() ? text_[at_] : '\0';
    }

    [[noreturn]] void fail(const std::string& what) const {
        throw std::runtime_error(what + (at_ < text_.size()
                                             ? " at character " + std::to_string(at_ + 1)
                                             : " at the end"));
    }

    void sum(int depth) {
        product(depth);
        for (char c = peek(); c == '+' || c == '-'; c = peek()) {
            ++at_;
            product(depth);
            terms_.push_back({c == '+' ? Term::Kind::add : Term::Kind::subtract});
        }
    }

    void product(int depth) {
        operand(depth);
        for (char c = peek(); c == '*' || c == '/'; c = peek()) {
            ++at_;
            operand(depth);
            terms_.push_back({c == '*' ? Term::Kind::multiply : Term::Kind::divide});
        }
    }

    void operand(int depth) {
        if (depth > max_nesting) fail("more than " + std::to_string(max_nesting) + " levels");
        const char c = peek();
        if (c == '(') {
            ++at_;
            sum(depth + 1);
            if (peek() != ')') fail("expected )");
            ++at_;
        } else if (c == '-') {
            ++at_;
            terms_.push_back({Term::Kind::number, 0});
            operand(depth + 1);
            terms_.push_back({Term::Kind::subtract});
        } else if (is_digit(c) || c == '.') {
            number();
        } else if (in_name(c)) {
            const size_t first = at_;
            while (at_ < text_.size() && in_name(text_[at_])) ++at_;
            terms_.push_back({Term::Kind::name, 0, std::string(text_.substr(first, at_ - first))});
        } else {
            fail("expected a number, a name or (");
        }
    }

    void number() {
        double value = 0;
        const auto [end, error] =
            std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
        if (error != std::errc()) fail("a bad number");
        at_ = static_cast<size_t>(end - text_.data());
        terms_.push_back({Term::Kind::number, value});
    }

    std::string_view text_;
    size_t at_ = 0;
    std::vector<Term> terms_;
};

}  // namespace

std::vector<Term> parse_formula(std::string_view text) { return Parser(text).parse(); }

bool is_name(std::string_view text) {
    return !text.empty() && !is_digit(text[0]) && std::all_of(text.begin(), text.end(), in_name);
}

}  // namespace keel::pal
