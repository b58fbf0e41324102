#include "name_patterns.hpp"

#include <fnmatch.h>

namespace keel::recording {
namespace {

constexpr unsigned ascii_count = 128;

/// Of the "?" or the "[...]" at the start of `text`; 0 for one that is left to fnmatch.
size_t length_of_set(std::string_view text) {
    if (text.starts_with('?')) return 1;
    size_t at = text.starts_with("[!") || text.starts_with("[^") ? 2 : 1;
    for (const size_t first = at; at < text.size(); ++at) {
        const std::string_view rest = text.substr(at);
        if (rest.starts_with(']') && at != first) return at + 1;
        if (rest.starts_with("[:")) {  // a class, such as [:digit:]
            const size_t end = rest.find_first_not_of("abcdefghijklmnopqrstuvwxy", 2);
            if (end == std::string::npos || !rest.substr(end).starts_with(":]")) return 0;
            if (text[at - 1] == '-') return 0;
            at += end + 1;
        } else if (rest.starts_with("[.") || rest.starts_with("[=") || rest.starts_with('\\') ||
                   static_cast<unsigned char>(rest.front()) >= ascii_count) {
            return 0;
        }
    }
    return 0;
}

}  // namespace

NamePatterns::NamePatterns(const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) {
        if (auto steps = compile(pattern))
            patterns_.push_back(std::move(*steps));
        else
            all_compiled_ = false;
    }
}

std::optional<NamePatterns::Steps> NamePatterns::compile(const std::string& pattern) {
    Steps steps;
    for (size_t at = 0; at < pattern.size();) {
        if (pattern[at] == '*') {
            steps.push_back({Step::Kind::star});
            ++at;
        } else if (pattern[at] == '?' || pattern[at] == '[') {
            const std::string set =
                pattern.substr(at, length_of_set(std::string_view(pattern).substr(at)));
            if (set.empty()) return std::nullopt;
            steps.push_back({Step::Kind::set});
            for (unsigned byte = 1; byte < ascii_count; ++byte) {
                const char name[] = {static_cast<char>(byte), '\0'};
                steps.back().bytes[byte] = fnmatch(set.c_str(), name, 0) == 0;
            }
            at += set.size();
        } else {
            if (pattern[at] == '\\' && ++at == pattern.size()) return std::nullopt;
            steps.push_back({Step::Kind::literal});
            steps.back().bytes[static_cast<unsigned char>(pattern[at++])] = true;
        }
    }
    return steps;
}

// After a mismatch only the latest star needs to take one more byte, so nothing recurses.
std::optional<bool> NamePatterns::follow(const Steps& steps, const char* name) {
    size_t next = 0;
    size_t after_star = 0;
    const char* star_end = nullptr;
    while (*name != '\0') {
        const auto byte = static_cast<unsigned char>(*name);
        const Step* step = next < steps.size() ? &steps[next] : nullptr;
        if (step != nullptr && step->kind == Step::Kind::star) {
            after_star = ++next;
            star_end = name;
        } else if (step != nullptr && step->kind == Step::Kind::set && byte >= ascii_count) {
            return std::nullopt;
        } else if (step != nullptr && step->bytes[byte]) {
            ++next;
            ++name;
        } else if (star_end != nullptr) {
            next = after_star;
            name = ++star_end;
        } else {
            return false;
        }
    }
    while (next < steps.size() && steps[next].kind == Step::Kind::star) ++next;
    return next == steps.size();
}

std::optional<bool> NamePatterns::match(const char* name) const {
    bool decided = all_compiled_;
    for (const Steps& steps : patterns_) {
        const std::optional<bool> matched = follow(steps, name);
        if (matched.value_or(false)) return true;
        decided &= matched.has_value();
    }
    return decided ? std::optional(false) : std::nullopt;
}

}  // namespace keel::recording
