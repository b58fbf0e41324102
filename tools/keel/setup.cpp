#include "setup.hpp"

#include <algorithm>
#include <config/suggest.hpp>
#include <runtime/runtime.hpp>

#include "messages.hpp"
#include "services.hpp"

namespace keel::cli {
namespace {

config::Value list_of(const std::vector<std::string>& words, const std::string& flag) {
    std::vector<config::Value> items;
    for (const std::string& word : words)
        if (!word.empty()) items.push_back({word, flag});
    return {items, flag};
}

config::Document read(const Sources& sources, const std::string& file) {
    config::Document document;
    if (!file.empty()) document.add_file(file);
    for (const std::string& assignment : sources.assignments) document.set(assignment);
    if (!sources.plugins.empty()) {
        document.tables[""].values["enable"] = list_of(sources.plugins, "-p");
        for (const std::string& name : sources.plugins)
            if (document.plugins.contains(name)) document.plugins[name].values.erase("enabled");
    }
    if (!sources.directory.empty())
        document.tables["output"].values["directory"] = {sources.directory, "-o"};
    if (!sources.formats.empty()) {
        const bool none =
            sources.formats.size() == 1 && config::spelled_as_in({"none"}, sources.formats.front());
        document.tables["output"].values["formats"] =
            list_of(none ? std::vector<std::string>() : sources.formats, "-f");
    }
    return document;
}

/// The file that `-c NAME` means. A plain name that is no file is one of Keel's own configs.
std::string config_named(const std::string& name) {
    namespace fs = std::filesystem;
    if (name.find_first_of("/.") != std::string::npos) return name;
    std::error_code ignored;  // reading the file reports what is wrong with it
    const fs::file_status status = fs::status(name, ignored);
    // A folder does not hide a config, since `-c statistics -o statistics` makes one.
    if (fs::exists(status) && !fs::is_directory(status)) return name;

    const fs::path folder = installation_prefix() / "share/keel/config";
    const fs::path own = folder / (name + ".toml");
    if (fs::exists(own, ignored)) return own;
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator(folder, ignored))
        names.push_back(entry.path().stem());
    if (names.empty() || fs::exists(status)) return name;
    std::ranges::sort(names);
    throw config::Error(
        name, "cannot read the config: no file, and none of Keel's own configs, has that name" +
                  config::suggest(name, names));
}

}  // namespace

void Sources::add_file_option(Command& command) {
    command.option(
        "-c,--config", "FILE", file,
        "a config file, or the name of one of Keel's own, such as statistics; by default "
        "$KEEL_CONFIG");
}

void Sources::add_options(Command& command) {
    add_file_option(command);
    command.option("-p,--plugins", "PLUGIN,...", plugins, "the exact set of plugins");
    add_setting_option(command);
}

void Sources::add_setting_option(Command& command) {
    command.option("-s,--set", "KEY=VALUE", assignments, "one setting, such as buffer.size=64MiB",
                   false);
}

Setup::Setup(const Sources& sources)
    : file(sources.file.empty() ? config::environment(config::variable::config)
                                : config_named(sources.file)),
      settings(read(sources, file)),
      plugins(settings, installation_prefix() / "lib", loader::Place::command) {
    runtime::set_log_level(settings.log_level());
}

std::vector<std::string> Setup::formats() {
    constexpr std::string_view prefix = "keel.export.";
    std::vector<std::string> names;
    for (const loader::Plugin* plugin : plugins.load_all())
        for (const std::string& service : plugin->provides())
            if (service.starts_with(prefix))
                names.push_back(service.substr(prefix.size(), service.rfind('/') - prefix.size()));
    return names;
}

std::string Setup::format_named(const std::string& word) {
    // The usual spelling needs only the plugins up to its own to be loaded.
    if (plugins.provider("keel.export." + word + "/1") != nullptr) return word;
    return config::spelled_as_in(formats(), word).value_or(word);
}

analysis::Analysers Setup::analysers() {
    analysis::Analysers all;
    for (const loader::Plugin* plugin : plugins.providers(KEEL_ANALYSIS_SERVICE))
        all.add(plugin->name(), plugin->prefix(), plugin->host(),
                static_cast<const keel_analyser*>(plugin->service_table(KEEL_ANALYSIS_SERVICE)));
    return all;
}

std::unique_ptr<Setup> setup_for_reading(const Sources& sources) {
    try {
        auto setup = std::make_unique<Setup>(sources);
        for (const auto& [name, table] : setup->settings.plugins)
            setup->plugins.load(name, table.origin);
        return setup;
    } catch (const config::Error& error) {
        if (!sources.file.empty()) throw;
        say(std::string(error.what()) + "; going on without KEEL_CONFIG");
        unsetenv(config::variable::config);
        return std::make_unique<Setup>(sources);
    }
}

}  // namespace keel::cli
