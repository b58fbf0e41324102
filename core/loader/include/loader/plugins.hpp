// Finding plugins, choosing those that are on, and ordering them by the services they need.
#pragma once

#include <atomic>
#include <config/settings.hpp>
#include <loader/plugin.hpp>
#include <memory>
#include <mutex>

namespace keel::loader {

/// In a program, companions, exporters and analysers are never loaded and a service is there once
/// its plugin has started. In the keel command, nothing is started and any provider is loaded when
/// asked for.
enum class Place { program, command };

class Plugins {
public:
    /// `library_dir` holds libkeel.so and keel/. `settings` must outlive this.
    Plugins(const config::Settings& settings, std::filesystem::path library_dir, Place place);

    /// Loads the plugins that are on, each after those that it needs, and checks the table of
    /// every plugin that has one. Throws config::Error.
    const std::vector<Plugin*>& select();
    [[nodiscard]] const std::vector<Plugin*>& selected() const { return selected_; }

    /// Whether one of the installed companions is on. It loads none.
    [[nodiscard]] bool has_companion() const;

    /// The settings in force, as a config that gives the same result anywhere.
    [[nodiscard]] std::string to_toml(bool with_defaults) const;
    /// What the selected plugins need in the environment, given what is there already.
    [[nodiscard]] std::map<std::string, std::string> variables() const;

    /// The names of the plugin files on the path, sorted.
    [[nodiscard]] std::vector<std::string> names() const;
    /// Throws config::Error, placed at `origin`, if it is missing or unfit.
    Plugin& load(const std::string& name, const std::string& origin = {});
    /// Every plugin on the path that loads.
    std::vector<Plugin*> load_all();
    /// Null if none on the path provides it.
    Plugin* provider(const std::string& service);

    /// All that provide it and are not switched off, those installed with Keel first. It does not
    /// look among the exporters, which are slow to load.
    std::vector<Plugin*> providers(const std::string& service);

    const void* find_service(const std::string& name);
    /// A service of Keel itself.
    void offer(const std::string& service, const void* table) { own_services_[service] = table; }
    /// Starts the selected plugins. One that fails gives a message, and the others go on.
    void start();
    /// Null, after a message, if it fails.
    const keel_host* attach(const keel_plugin* description);
    void trace_opened();
    /// Stops those that have KEEL_PLUGIN_STOP_LAST, or else the others.
    void stop(bool last);

private:
    enum class Folder {
        user,
        plugins,
        on_request,
        companions,
        exporters,
        analysers
    };  // in the order of search
    struct File {
        std::filesystem::path path;
        Folder folder;
    };
    [[nodiscard]] bool is_out_of_place(Folder folder) const {
        return place_ == Place::program && folder >= Folder::companions;
    }
    Plugin* try_load(const std::string& name, keel_log_level level_of_failure);
    Plugin& adopt(const keel_plugin* description, const std::filesystem::path& file);
    [[nodiscard]] std::string chosen_by(const std::string& name) const;
    [[nodiscard]] bool switched_off(const std::string& name) const;
    void order(Plugin& plugin, const std::vector<Plugin*>& wanted, std::vector<Plugin*>& chain);
    Plugin& required_provider(const Plugin& plugin, const std::string& service,
                              const std::vector<Plugin*>& wanted);
    bool start_one(Plugin& plugin);
    /// Tells the trace of the plugins that were chosen and did not start.
    void report_failures() const;

    const config::Settings& settings_;
    std::filesystem::path library_dir_;
    Place place_;
    std::map<std::string, File> files_;
    std::vector<std::string> installed_;  // the names of those that may be on by default
    std::map<std::string, const void*> own_services_;
    std::map<std::string, Plugin*> loaded_;
    std::vector<Plugin*> selected_;
    std::vector<const Plugin*> failed_;  // of those, at the start

    // Other threads read this while a program attaches a plugin, so it never moves.
    static constexpr size_t most_started = 256;
    std::array<Plugin*, most_started> started_{};
    std::atomic<size_t> started_count_ = 0;
    std::recursive_mutex attaching_;
};

}  // namespace keel::loader
