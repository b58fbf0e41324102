// Shell patterns for the names of ranges, which are matched on the program's stack at each range.
// fnmatch takes over 2 KiB of stack there in a UTF-8 locale, and allocates for a long name.
#pragma once

#include <bitset>
#include <optional>
#include <string>
#include <vector>

namespace keel::recording {

class NamePatterns {
public:
    explicit NamePatterns(const std::vector<std::string>& patterns);

    /// Whether any pattern matches, as fnmatch would say. There is no answer where that depends on
    /// the program's locale, as when "?" meets a letter beyond ASCII, or for a malformed pattern:
    /// then ask fnmatch.
    [[nodiscard]] std::optional<bool> match(const char* name) const;

private:
    /// A star, or what one byte of the name may be.
    struct Step {
        enum class Kind { star, literal, set } kind;
        std::bitset<256> bytes = {};
    };
    using Steps = std::vector<Step>;

    static std::optional<Steps> compile(const std::string& pattern);
    static std::optional<bool> follow(const Steps& steps, const char* name);

    std::vector<Steps> patterns_;
    bool all_compiled_ = true;
};

}  // namespace keel::recording
