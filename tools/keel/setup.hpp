// The settings and plugins that a command works with.
#pragma once

#include <analysis/analysers.hpp>
#include <loader/plugins.hpp>
#include <trace/own_code.hpp>

#include "command.hpp"

namespace keel::cli {

/// Where settings come from, weakest first.
struct Sources {
    std::string file;  ///< else KEEL_CONFIG
    std::vector<std::string> assignments = {};
    std::vector<std::string> plugins = {};
    std::string directory = {};
    std::vector<std::string> formats = {};

    void add_file_option(Command& command);
    void add_setting_option(Command& command);
    /// -c, -s and -p.
    void add_options(Command& command);
};

struct Setup {
    /// Throws config::Error.
    explicit Setup(const Sources& sources);

    /// The formats that the plugins on the path export.
    std::vector<std::string> formats();
    /// The format that `word` is in any letter case, or else `word` itself.
    std::string format_named(const std::string& word);

    /// Keel's own, and those of the plugins on the path. They refer to this object.
    analysis::Analysers analysers();

    [[nodiscard]] trace::OwnCode own_code() const {
        return {settings.stacks["own_code"].items, settings.stacks["library_code"].items};
    }

    std::string file;  ///< the config that was read, if any
    config::Settings settings;
    loader::Plugins plugins;
};

/// For a command that only reads traces. It needs no config, so it only warns of a fault in one
/// that comes from KEEL_CONFIG.
std::unique_ptr<Setup> setup_for_reading(const Sources& sources);

}  // namespace keel::cli
