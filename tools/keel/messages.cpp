#include "messages.hpp"

#include <analysis/table.hpp>

#include "launch.hpp"

namespace keel::cli {

void say(const std::string& line) {
    std::fputs(("keel: " + analysis::printable(line) + "\n").c_str(), stderr);
}

std::string for_shell(const std::filesystem::path& path) {
    std::error_code deleted;
    const std::string relative = path.lexically_proximate(std::filesystem::current_path(deleted));
    const std::string word =
        relative.starts_with("..") || relative.starts_with('-') ? path.string() : relative;
    if (analysis::printable(word) == word) return shell_quoted(word);
    std::string escaped;  // inside $'...', a shell reads the escapes that `printable` writes
    for (const char c : word) {
        if (c == '\\' || c == '\'') escaped += '\\';
        escaped += c;
    }
    return "$'" + analysis::printable(escaped) + "'";
}

}  // namespace keel::cli
