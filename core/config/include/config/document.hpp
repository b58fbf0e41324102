// A config as the user wrote it, before anything is checked, with the place of every value.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

namespace keel::config {

/// docs/configuration.md lists these.
namespace limits {
inline constexpr size_t file_bytes = 256 << 10;
inline constexpr size_t keys = 2048;
inline constexpr size_t text_bytes = 16 << 10;
inline constexpr size_t list_items = 4096;
}  // namespace limits

/// A fault in what the user asked for.
struct Error : std::runtime_error {
    /// `origin` is "FILE:LINE", the flag, or empty.
    Error(const std::string& origin, const std::string& message)
        : std::runtime_error(origin.empty() ? message : origin + ": " + message) {}
};

struct Value {
    /// A kind of value that no option takes, such as "a table".
    struct Other {
        std::string description;
    };
    std::variant<bool, int64_t, double, std::string, std::vector<Value>, Other> data;
    std::string origin;
    std::filesystem::path base = {};  ///< what a path is relative to; empty: the working directory
    /// As typed on the command line, where text needs no quotes and a list no brackets.
    std::optional<std::string> bare = {};
};

struct Table {
    std::string origin;
    std::map<std::string, Value> values;
};

/// Each `add` and `set` overrides what came before. All throw Error.
struct Document {
    void add_file(const std::string& path);
    void add_text(const std::string& toml, const std::string& name);
    /// "buffer.size=1GiB"
    void set(const std::string& assignment);

    std::map<std::string, Table> tables;  ///< "" is the top level
    std::map<std::string, Table> plugins;
};

/// One TOML value, such as an option's default.
Value parse_value(const std::string& toml, const std::string& origin);
/// As a TOML string.
std::string quoted(const std::string& text);
/// Throws Error unless `text` can reach a plugin as a C string, and a child process as TOML.
void check_text(const std::string& text, const std::string& key, const std::string& origin);

}  // namespace keel::config
