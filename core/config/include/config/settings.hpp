// Keel's own settings, checked. The plugins' tables wait for the loader, which knows their options.
#pragma once

#include <config/options.hpp>

namespace keel::config {

/// The environment through which one process of a run passes it on to the next.
namespace variable {
inline constexpr const char* config = "KEEL_CONFIG";
inline constexpr const char* settings =
    "KEEL_SETTINGS";  ///< TOML from `keel run`; outranks the file
inline constexpr const char* run = "KEEL_RUN";
inline constexpr const char* directory = "KEEL_DIRECTORY";
inline constexpr const char* disable = "KEEL_DISABLE";
}  // namespace variable

/// The variable's value; empty if it is unset, or if the process is setuid.
std::string environment(const char* name);

struct Settings {
    /// Throws Error.
    explicit Settings(const Document& document);

    /// output.directory, absolute, with its placeholders filled in.
    [[nodiscard]] std::string directory_for(const std::string& program,
                                            const std::string& run) const;
    [[nodiscard]] keel_log_level log_level() const;
    /// All but the plugins' tables, with `enable` as given here.
    [[nodiscard]] std::string to_toml(const std::vector<std::string>& enable,
                                      bool with_defaults) const;

    Options top;
    Options output;
    Options buffer;
    Options events;
    Options stacks;
    Options log;
    std::vector<std::string> plugin_path;  ///< absolute
    std::map<std::string, Table> plugins;
};

}  // namespace keel::config
