// One loaded plugin, and the host that it sees.
#pragma once

#include <config/options.hpp>
#include <functional>

namespace keel::loader {

/// "1.0", for this Keel.
std::string interface_version();

class Plugin : private keel_host {
public:
    using ServiceFinder = std::function<const void*(const std::string& name)>;

    /// Checks what the plugin declares. `file` is empty for one that a program attached. Throws
    /// std::runtime_error with the cause.
    Plugin(const keel_plugin* description, std::filesystem::path file, ServiceFinder find_service);
    Plugin(const Plugin&) = delete;
    Plugin& operator=(const Plugin&) = delete;

    /// Checks its table of the config, if it has one. Throws config::Error.
    void configure(const config::Table* table);
    /// Registers its events and starts it. Returns the cause of a failure, or "".
    std::string start();
    void trace_opened() const;
    void stop();

    [[nodiscard]] const keel_host* host() const { return this; }
    [[nodiscard]] const keel_plugin& info() const { return info_; }
    [[nodiscard]] std::string name() const { return info_.name; }
    [[nodiscard]] std::string version() const {
        return info_.version != nullptr ? info_.version : "?";
    }
    [[nodiscard]] std::string prefix() const {
        return info_.prefix != nullptr ? info_.prefix : info_.name;
    }
    [[nodiscard]] const std::filesystem::path& file() const { return file_; }
    [[nodiscard]] bool has_flag(keel_plugin_flags flag) const { return (info_.flags & flag) != 0; }
    [[nodiscard]] const std::vector<keel_schema>& events() const { return events_; }
    /// The first is "enabled", which every plugin has.
    [[nodiscard]] const config::Options& options() const { return options_; }
    [[nodiscard]] bool started() const { return started_; }

    [[nodiscard]] std::vector<std::string> provides() const;
    /// Null if it does not provide that.
    [[nodiscard]] const void* service_table(std::string_view service_name) const;
    /// Whether it needs or wants a service of the other.
    [[nodiscard]] bool uses(const Plugin& other) const;
    /// "plugin ompt 0.1.0 (FILE; built for interface 1.0, this is Keel 0.1.0 with interface 1.0)"
    [[nodiscard]] std::string identity() const;

private:
    static const Plugin& of(const keel_host* host) { return *static_cast<const Plugin*>(host); }
    void fill_host();

    keel_plugin info_{};
    std::filesystem::path file_;
    ServiceFinder find_service_;
    std::vector<keel_option> declared_options_;
    std::vector<keel_schema> events_;
    config::Options options_;
    bool started_ = false;
};

}  // namespace keel::loader
