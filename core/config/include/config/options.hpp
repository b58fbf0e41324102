// One table of the config, checked against the options that were declared for it. Keel's own
// tables and the plugins' go through the same code.
#pragma once

#include <keel/plugin.h>

#include <config/document.hpp>
#include <deque>
#include <span>

namespace keel::config {

struct Setting {
    keel_option option{};
    bool given = false;  ///< by the user, rather than by default
    std::string origin;
    std::string text;
    std::vector<std::string> items;
    std::vector<const char*> item_pointers;
    keel_setting view{};  ///< points into the members above

    [[nodiscard]] std::string to_toml() const;
};

class Options {
public:
    Options() = default;
    Options(Options&&) = default;
    Options& operator=(Options&&) = default;
    /// `title` is the table's name: "buffer", "plugins.ompt", or "" at the top. Throws Error.
    Options(std::string title, std::span<const keel_option> declared, const Table* table);

    [[nodiscard]] const Setting* find(std::string_view name) const;
    [[nodiscard]] const Setting& operator[](std::string_view name) const { return *find(name); }
    [[nodiscard]] const std::deque<Setting>& all() const { return settings_; }

    /// For a list whose choices are known only later, such as the formats. An item that is one of
    /// them in another letter case takes its spelling; the rest stay as they are.
    void respell(std::string_view name, const std::vector<std::string>& choices);

    /// The table's header and its keys: all of them, or those that the user gave.
    [[nodiscard]] std::string to_toml(bool with_defaults) const;

private:
    std::string title_;
    std::deque<Setting> settings_;  // a deque, since the views must not move
};

/// "250ms" or "1.5 s" in nanoseconds. Throws Error.
int64_t parse_duration(const std::string& text, const std::string& origin);
const char* type_name(uint32_t option_type);

}  // namespace keel::config
