#include <link.h>

#include <keel/cpp/schema.hpp>
#include <loader/plugin.hpp>
#include <runtime/inside.hpp>
#include <runtime/runtime.hpp>
#include <runtime/structs.hpp>

namespace keel::loader {
namespace {

std::string version_text(unsigned major, unsigned minor) {
    return std::to_string(major) + "." + std::to_string(minor);
}

void check_description(const keel_plugin* plugin) {
    if (plugin == nullptr) throw std::runtime_error("keel_plugin_entry returned NULL");
    if (plugin->interface_major != KEEL_INTERFACE_MAJOR)
        throw std::runtime_error("it was built for interface " +
                                 version_text(plugin->interface_major, plugin->interface_minor) +
                                 "; rebuild it with this Keel's SDK");
    if (plugin->size < runtime::least_plugin_size)
        throw std::runtime_error("its description lacks size = sizeof(keel_plugin)");
    const std::string_view name = plugin->name != nullptr ? plugin->name : "";
    if (name.empty() || name.find_first_not_of(
                            "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") !=
                            std::string::npos)
        throw std::runtime_error("it needs a name of letters, digits, - and _");
    if (plugin->option_count > 0 &&
        (!plugin->options || plugin->options->size < runtime::least_option_size))
        throw std::runtime_error("its options lack size = sizeof(keel_option)");
    if (plugin->event_count > 0 && plugin->events == nullptr)
        throw std::runtime_error("it counts events but lists none");
    if (plugin->event_count > 0) runtime::check_schema(*plugin->events);  // its size is the stride
}

/// Keeps what a plugin's function throws, against the rules, from ending the program.
template <class Function, class Call>
std::string failure_in(Function* function, Call call) {
    const runtime::PluginCall scope(function);
    try {
        return call();
    } catch (...) {
        return "it threw an exception";
    }
}

/// What to say if the user has asked for a plugin, and has not preloaded its shim; else nothing. A
/// plugin that is on by default says so itself, if the program uses its library.
std::string missing_shim(const keel_plugin& plugin, const std::filesystem::path& file) {
    if (plugin.shim == nullptr || (plugin.flags & KEEL_PLUGIN_DEFAULT) != 0) return {};
    const std::filesystem::path shim = (file.parent_path() / plugin.shim).lexically_normal();
    std::error_code ignored;
    std::string name = std::filesystem::weakly_canonical(shim, ignored).filename();
    const auto has_name = [](dl_phdr_info* library, size_t /*size*/, void* wanted) -> int {
        return std::string_view(library->dlpi_name).ends_with(*static_cast<std::string*>(wanted));
    };
    if (std::string given = shim.filename();
        dl_iterate_phdr(has_name, &given) != 0 || dl_iterate_phdr(has_name, &name) != 0)
        return {};
    return plugin.name + std::string(": no call is recorded without its shim: start the program ") +
           "with keel run, or add " + shim.string() + " to LD_PRELOAD";
}

}  // namespace

std::string interface_version() { return version_text(KEEL_INTERFACE_MAJOR, KEEL_INTERFACE_MINOR); }

Plugin::Plugin(const keel_plugin* description, std::filesystem::path file,
               ServiceFinder find_service)
    : keel_host{}, file_(std::move(file)), find_service_(std::move(find_service)) {
    check_description(description);
    info_ = runtime::adopt(description);
    events_ = runtime::adopt_all(info_.events, info_.event_count);
    for (const keel_schema& schema : events_) runtime::check_schema(schema);

    declared_options_ = {
        keel::option("enabled", KEEL_OPTION_BOOL, "true", "false turns the plugin off")};
    for (const keel_option& declared : runtime::adopt_all(info_.options, info_.option_count)) {
        if (declared.name == nullptr || declared.default_value == nullptr ||
            declared.type > KEEL_OPTION_LIST)
            throw std::runtime_error(
                "each of its options needs a name, a known type and a default");
        declared_options_.push_back(declared);
    }
    configure(nullptr);
    fill_host();
}

void Plugin::fill_host() {
    size = sizeof(keel_host);
    interface_major = KEEL_INTERFACE_MAJOR;
    interface_minor = KEEL_INTERFACE_MINOR;
    keel_version = KEEL_VERSION;
    runtime::fill_host(*this);
    option = [](const keel_host* host, const char* option_name) -> const keel_setting* {
        const config::Setting* setting = of(host).options_.find(option_name);
        return setting != nullptr ? &setting->view : nullptr;
    };
    service = [](const keel_host* host, const char* service_name) {
        return runtime::catch_and_log([&] { return of(host).find_service_(service_name); });
    };
    log = [](const keel_host* host, keel_log_level level, const char* message) {
        runtime::catch_and_log([&] { runtime::log(level, of(host).name() + ": " + message); });
    };
    note = [](const keel_host* host, const char* message) {
        runtime::catch_and_log([&] { runtime::note(of(host).name() + ": " + message); });
    };
    lost = [](const keel_host* host, uint64_t count, const char* cause) {
        runtime::catch_and_log([&] { runtime::count_lost(of(host).name() + ": " + cause, count); });
    };
    declare = [](const keel_host* host, const keel_schema* schema) {
        return runtime::catch_and_log([&] {
            runtime::check_schema(*schema);
            return runtime::declare(of(host).prefix(), *schema);
        });
    };
}

void Plugin::configure(const config::Table* table) {
    options_ = config::Options("plugins." + name(), declared_options_, table);
}

std::string Plugin::start() {
    const auto held = runtime::hold_timers();
    if (!file_.empty()) runtime::add_own_code(info_.name, info_.shim != nullptr ? prefix() : "");
    const std::string failure = failure_in(info_.start, [this]() -> std::string {
        if (!has_flag(KEEL_PLUGIN_DECLARES_LATE)) runtime::declare_all(prefix(), events_);
        const char* cause = info_.start != nullptr ? info_.start(host()) : nullptr;
        return cause == nullptr ? "" : *cause != '\0' ? cause : "it gave no cause";
    });
    started_ = failure.empty();
    if (!started_) runtime::close_contexts(host());
    if (const std::string text = missing_shim(info_, file_); started_ && !text.empty())
        runtime::log(KEEL_LOG_WARNING, text);
    return failure;
}

void Plugin::trace_opened() const {
    if (info_.trace_opened != nullptr)
        failure_in(info_.trace_opened, [this] { return info_.trace_opened(host()), ""; });
}

void Plugin::stop() {
    runtime::close_contexts(host());
    if (info_.stop != nullptr) failure_in(info_.stop, [this] { return info_.stop(host()), ""; });
}

std::vector<std::string> Plugin::provides() const {
    std::vector<std::string> names;
    for (const keel_service* s = info_.provides; s != nullptr && s->name != nullptr; ++s)
        names.emplace_back(s->name);
    return names;
}

const void* Plugin::service_table(std::string_view service_name) const {
    for (const keel_service* s = info_.provides; s != nullptr && s->name != nullptr; ++s)
        if (s->name == service_name) return s->table;
    return nullptr;
}

bool Plugin::uses(const Plugin& other) const {
    for (const char* const* names : {info_.needs, info_.wants})
        for (; names != nullptr && *names != nullptr; ++names)
            if (other.service_table(*names) != nullptr) return true;
    return false;
}

std::string Plugin::identity() const {
    return "plugin " + name() + " " + version() + " (" +
           (file_.empty() ? "attached" : file_.string()) + ", built for interface " +
           version_text(info_.interface_major, info_.interface_minor) +
           "; this is Keel " KEEL_VERSION " with interface " + interface_version() + ")";
}

}  // namespace keel::loader
