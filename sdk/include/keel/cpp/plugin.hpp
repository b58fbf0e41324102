// Lets you write a plugin as a C++ class, and catches its exceptions before they reach Keel.
#pragma once

#include <cstring>
#include <exception>
#include <keel/cpp/schema.hpp>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace keel {
inline namespace v1 {

/// Wraps a keel_host, without owning it, and is cheap to copy. Any thread may use it. Use `->` for
/// the functions that have no wrapper here.
class Host {
public:
    Host(const keel_host* host = nullptr) : host_(host) {}  // NOLINT(*-explicit-*)

    const keel_host* operator->() const { return host_; }
    [[nodiscard]] const keel_host* get() const { return host_; }

    /// Returns an option's value, which Keel owns. Throws if the plugin declared no such option.
    [[nodiscard]] const keel_setting& option(const char* name) const {
        const keel_setting* setting = host_->option(host_, name);
        if (setting == nullptr) throw std::logic_error(std::string("undeclared option ") + name);
        return *setting;
    }
    [[nodiscard]] std::vector<std::string> list_option(const char* name) const {
        const keel_setting& setting = option(name);
        return {setting.items, setting.items + setting.count};
    }
    template <class Table>
    [[nodiscard]] const Table* service(const char* name) const {
        return static_cast<const Table*>(host_->service(host_, name));
    }
    [[nodiscard]] keel_string intern(const std::string& text) const {
        return host_->intern(text.c_str());
    }
    void log(keel_log_level level, const std::string& message) const {
        host_->log(host_, level, message.c_str());
    }
    void note(const std::string& message) const { host_->note(host_, message.c_str()); }
    void lost(uint64_t events, const char* cause) const { host_->lost(host_, events, cause); }

private:
    const keel_host* host_;
};

/// Runs `body`, and returns NULL or the message of the exception that it threw. Use it in a
/// callback that reports a failure as a string. The message is never freed.
template <class Body>
const char* failure_of(Body&& body) noexcept {
    try {
        body();
        return nullptr;
    } catch (const std::exception& error) {
        const char* copy = strdup(error.what());  // must outlive the call; failures are few
        return copy != nullptr ? copy : "out of memory";
    } catch (...) {
        return "unknown exception";
    }
}

/// Runs `body`, and logs any exception that it throws. Use it in a callback that has no way to
/// report a failure.
template <class Body>
void guarded(Host host, Body&& body) noexcept {
    if (const char* failure = failure_of(body)) host->log(host.get(), KEEL_LOG_ERROR, failure);
}

/// The members of keel_plugin that an author fills in. All that they point to must be static.
struct PluginInfo {
    const char* name = nullptr;
    const char* version = nullptr;
    const char* help = nullptr;
    const char* prefix = nullptr;
    uint32_t flags = 0;
    std::span<const keel_option> options = {};
    std::span<const keel_schema> events = {};
    const keel_service* provides = nullptr;
    const char* const* needs = nullptr;
    const char* const* wants = nullptr;
    const keel_variable* environment = nullptr;
    const char* shim = nullptr;
};

/// Points to the one object of the plugin class `P`, once the plugin has started. The object is
/// never destroyed, because runtimes call their tools from static destructors.
template <class P>
inline P* instance = nullptr;

/// Returns the description of a plugin whose `start` constructs a `P` from its Host. If the
/// constructor throws, the plugin fails to start. `P` may also have the members `trace_opened()`
/// and `stop()`. Leave `P` out if the plugin has nothing to start.
template <class P = void>
constexpr keel_plugin describe(const PluginInfo& info) {
    keel_plugin plugin{};
    plugin.size = sizeof(keel_plugin);
    plugin.interface_major = KEEL_INTERFACE_MAJOR;
    plugin.interface_minor = KEEL_INTERFACE_MINOR;
    plugin.name = info.name;
    plugin.version = info.version;
    plugin.help = info.help;
    plugin.prefix = info.prefix;
    plugin.flags = info.flags;
    plugin.options = info.options.data();
    plugin.option_count = static_cast<uint32_t>(info.options.size());
    plugin.events = info.events.data();
    plugin.event_count = static_cast<uint32_t>(info.events.size());
    plugin.provides = info.provides;
    plugin.needs = info.needs;
    plugin.wants = info.wants;
    plugin.environment = info.environment;
    plugin.shim = info.shim;
    if constexpr (!std::is_void_v<P>) {
        plugin.start = [](const keel_host* host) {
            return failure_of([host] { instance<P> = new P(Host(host)); });
        };
        if constexpr (requires(P& object) { object.trace_opened(); })
            plugin.trace_opened = [](const keel_host* host) {
                guarded(host, [] { instance<P>->trace_opened(); });
            };
        if constexpr (requires(P& object) { object.stop(); })
            plugin.stop = [](const keel_host* host) { guarded(host, [] { instance<P>->stop(); }); };
    }
    return plugin;
}

}  // namespace v1
}  // namespace keel

/// Defines the entry point: `KEEL_PLUGIN(keel::describe<Mine>({.name = "mine", ...}))`.
#define KEEL_PLUGIN(...)                                \
    extern "C" const keel_plugin* keel_plugin_entry() { \
        static const keel_plugin plugin = __VA_ARGS__;  \
        return &plugin;                                 \
    }
