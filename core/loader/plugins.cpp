#include <keel/ext/hooks.h>

#include <algorithm>
#include <config/suggest.hpp>
#include <loader/plugins.hpp>
#include <ranges>
#include <runtime/runtime.hpp>
#include <runtime/services.hpp>
#include <runtime/structs.hpp>

#include "library.hpp"
#include "never_freed.hpp"

namespace keel::loader {
namespace {

namespace fs = std::filesystem;
using config::Error;

template <class T>
bool contains(const std::vector<T>& items, const T& item) {
    return std::find(items.begin(), items.end(), item) != items.end();
}

Plugin* provider_among(const std::vector<Plugin*>& plugins, const std::string& service) {
    for (Plugin* plugin : plugins)
        if (plugin->service_table(service) != nullptr) return plugin;
    return nullptr;
}

bool bounds_trace(const Plugin* plugin) { return plugin->has_flag(KEEL_PLUGIN_BOUNDS_TRACE); }

std::string this_keel() {
    return "this is Keel " KEEL_VERSION " with interface " + interface_version();
}

}  // namespace

Plugins::Plugins(const config::Settings& settings, fs::path library_dir, Place place)
    : settings_(settings), library_dir_(std::move(library_dir)), place_(place) {
    const auto scan = [this](const fs::path& path, Folder folder) {
        std::error_code error;
        for (fs::directory_iterator entry(path, error), end; !error && entry != end;
             entry.increment(error)) {
            if (entry->path().extension() != ".so") continue;
            const std::string stem = entry->path().stem();
            if (folder == Folder::plugins || folder == Folder::companions)
                installed_.push_back(stem);
            // Hand-written makefiles tend to call it libNAME.so.
            files_.try_emplace(
                stem.starts_with("lib") && folder == Folder::user ? stem.substr(3) : stem,
                File{entry->path(), folder});
        }
    };
    for (const std::string& folder : settings.plugin_path) scan(folder, Folder::user);
    scan(library_dir_ / "keel/plugins", Folder::plugins);
    scan(library_dir_ / "keel/on-request", Folder::on_request);
    scan(library_dir_ / "keel/companions", Folder::companions);
    // A program never loads these. It only needs their names if its settings may mention one.
    const auto is_known = [this](const std::string& name) { return files_.contains(name); };
    if (place == Place::command || !std::ranges::all_of(settings.top["enable"].items, is_known) ||
        !std::ranges::all_of(std::views::keys(settings.plugins), is_known)) {
        scan(library_dir_ / "keel/exporters", Folder::exporters);
        scan(library_dir_ / "keel/analysers", Folder::analysers);
    }
    std::sort(installed_.begin(), installed_.end());
    offer(KEEL_CONTEXTS_SERVICE, &runtime::contexts_service());
    offer(KEEL_PROCESS_SERVICE, &runtime::process_service());
    offer(KEEL_DEVICES_SERVICE, &runtime::devices_service());
    offer(KEEL_SYMBOLS_SERVICE, &runtime::symbols_service(library_dir_ / "keel/bin/keel-locate"));
    offer(KEEL_HOOKS_SERVICE, nullptr);  // may be needed anywhere, but only libkeel.so has it
}

std::vector<std::string> Plugins::names() const {
    std::vector<std::string> found;
    for (const auto& [name, file] : files_) found.push_back(name);
    return found;
}

Plugin& Plugins::adopt(const keel_plugin* description, const fs::path& file) {
    // Never destroyed, like the library that it stands for.
    return never_freed<Plugin>(description, file,
                               [this](const std::string& name) { return find_service(name); });
}

Plugin& Plugins::load(const std::string& name, const std::string& origin) {
    if (const auto known = loaded_.find(name); known != loaded_.end()) return *known->second;
    auto file = files_.find(name);
    if (file == files_.end() && name.starts_with("lib")) file = files_.find(name.substr(3));
    if (file == files_.end()) {
        std::vector<std::string> folders = settings_.plugin_path;
        folders.push_back(library_dir_ / "keel/plugins");
        throw Error(origin, "unknown plugin " + config::quoted(name) +
                                config::suggest(name, names()) + " (no " + name + ".so in " +
                                config::joined(folders) + "; " + this_keel() + ")");
    }
    Plugin* plugin = nullptr;
    try {
        plugin = &adopt(open_library(file->second.path), file->second.path);
        if (plugin->name() != name && plugin->name() != file->second.path.stem())
            throw std::runtime_error("it calls itself " + config::quoted(plugin->name()) +
                                     ", which must match the file's name");
    } catch (const std::exception& error) {
        throw Error(origin, "cannot load plugin " + name + " from " + file->second.path.string() +
                                ": " + error.what() + " (" + this_keel() + ")");
    }
    if (plugin->name() != name) return load(plugin->name(), origin);  // its "lib" was no prefix
    if (const auto table = settings_.plugins.find(name); table != settings_.plugins.end())
        plugin->configure(&table->second);
    return *(loaded_[name] = plugin);
}

Plugin* Plugins::try_load(const std::string& name, keel_log_level level_of_failure) {
    if (is_out_of_place(files_.at(name).folder)) return nullptr;
    try {
        return &load(name);
    } catch (const Error& error) {
        runtime::log(level_of_failure, error.what());
        return nullptr;
    }
}

std::vector<Plugin*> Plugins::load_all() {
    std::vector<Plugin*> plugins;
    for (const auto& [name, file] : files_)
        if (Plugin* plugin = try_load(name, KEEL_LOG_INFO)) plugins.push_back(plugin);
    return plugins;
}

Plugin* Plugins::provider(const std::string& service) {
    if (Plugin* plugin = provider_among(selected_, service)) return plugin;
    for (const Folder folder : {Folder::user, Folder::plugins, Folder::on_request,
                                Folder::companions, Folder::exporters, Folder::analysers}) {
        for (const auto& [name, file] : files_) {
            Plugin* plugin = file.folder == folder ? try_load(name, KEEL_LOG_INFO) : nullptr;
            if (plugin != nullptr && plugin->service_table(service) != nullptr) return plugin;
        }
    }
    return nullptr;
}

std::vector<Plugin*> Plugins::providers(const std::string& service) {
    std::vector<Plugin*> found;
    for (const Folder folder :
         {Folder::analysers, Folder::plugins, Folder::on_request, Folder::user}) {
        for (const auto& [name, file] : files_) {
            if (file.folder != folder || switched_off(name)) continue;
            // Without one of our own analysers, the report would silently lack its tables.
            Plugin* plugin =
                try_load(name, folder == Folder::analysers ? KEEL_LOG_WARNING : KEEL_LOG_INFO);
            if (plugin != nullptr && plugin->service_table(service) != nullptr)
                found.push_back(plugin);
        }
    }
    return found;
}

bool Plugins::switched_off(const std::string& name) const {
    const auto table = settings_.plugins.find(name);
    if (table == settings_.plugins.end()) return false;
    const auto value = table->second.values.find("enabled");
    return value != table->second.values.end() &&
           std::holds_alternative<bool>(value->second.data) && !std::get<bool>(value->second.data);
}

bool Plugins::has_companion() const {
    const config::Setting& enable = settings_.top["enable"];
    return std::ranges::any_of(files_, [&](const auto& entry) {
        const auto& [name, file] = entry;
        return file.folder == Folder::companions && !switched_off(name) &&
               (enable.given ? contains(enable.items, name)
                             : settings_.plugins.contains(name) ||
                                   std::ranges::none_of(selected_, bounds_trace));
    });
}

std::string Plugins::chosen_by(const std::string& name) const {
    const config::Setting& enable = settings_.top["enable"];
    if (contains(enable.items, name)) return enable.origin;
    const auto table = settings_.plugins.find(name);
    return table != settings_.plugins.end() ? table->second.origin : "";
}

const std::vector<Plugin*>& Plugins::select() {
    const config::Setting& enable = settings_.top["enable"];
    std::vector<Plugin*> wanted;
    const auto consider = [&](const std::string& name, const std::string& origin, bool on) {
        const auto file = files_.find(name);
        if (file != files_.end() && is_out_of_place(file->second.folder)) return;
        Plugin* plugin = &load(name, origin);
        if (on && !switched_off(name) && !plugin->has_flag(KEEL_PLUGIN_OFFLINE) &&
            !contains(wanted, plugin))
            wanted.push_back(plugin);
    };
    for (const auto& [name, table] : settings_.plugins) consider(name, table.origin, !enable.given);
    for (const std::string& name : enable.items) consider(name, enable.origin, true);
    for (const std::string& name : enable.given ? std::vector<std::string>() : installed_) {
        if (files_.at(name).folder == Folder::companions &&
            std::ranges::any_of(wanted, bounds_trace))
            continue;
        // Nobody asked for this one, so if it is unfit the rest go on.
        const Plugin* plugin =
            try_load(name, place_ == Place::command ? KEEL_LOG_WARNING : KEEL_LOG_INFO);
        if (plugin != nullptr) consider(name, {}, plugin->has_flag(KEEL_PLUGIN_DEFAULT));
    }
    std::vector<Plugin*> chain;
    for (Plugin* plugin : wanted) order(*plugin, wanted, chain);
    return selected_;
}

Plugin& Plugins::required_provider(const Plugin& plugin, const std::string& service,
                                   const std::vector<Plugin*>& wanted) {
    const std::string need = "plugin " + plugin.name() + " needs the service " + service;
    Plugin* found = provider_among(wanted, service);
    if (found == nullptr) found = provider(service);
    if (found == nullptr) {
        std::vector<std::string> offered;
        for (const auto& [name, table] : own_services_) offered.push_back(name);
        for (const Plugin* other : load_all())
            for (const std::string& name : other->provides())
                if (!contains(offered, name)) offered.push_back(name);
        throw Error(chosen_by(plugin.name()),
                    need + ", which no plugin provides" + config::suggest(service, offered));
    }
    if (switched_off(found->name()))
        throw Error(settings_.plugins.at(found->name()).origin,
                    need + ", but its provider " + found->name() + " is switched off");
    return *found;
}

void Plugins::order(Plugin& plugin, const std::vector<Plugin*>& wanted,
                    std::vector<Plugin*>& chain) {
    if (contains(selected_, &plugin)) return;
    if (const auto first = std::find(chain.begin(), chain.end(), &plugin); first != chain.end()) {
        std::string cycle;
        for (auto link = first; link != chain.end(); ++link) cycle += (*link)->name() + " -> ";
        throw Error(
            chosen_by(plugin.name()),
            "these plugins need each other's services in a cycle: " + cycle + plugin.name());
    }
    chain.push_back(&plugin);
    for (const std::string& service : runtime::strings_of(plugin.info().needs))
        if (!own_services_.contains(service))
            order(required_provider(plugin, service, wanted), wanted, chain);
    for (const std::string& service : runtime::strings_of(plugin.info().wants))
        if (Plugin* other = provider_among(wanted, service); other && !contains(chain, other))
            order(*other, wanted, chain);
    chain.pop_back();
    selected_.push_back(&plugin);
}

std::string Plugins::to_toml(bool with_defaults) const {
    std::vector<std::string> enable;
    std::string tables;
    for (const Plugin* plugin : selected_) {
        enable.push_back(plugin->name());
        tables += plugin->options().to_toml(with_defaults);
    }
    for (const auto& [name, plugin] : loaded_)
        if (with_defaults && plugin->has_flag(KEEL_PLUGIN_OFFLINE) &&
            settings_.plugins.contains(name))
            tables += plugin->options().to_toml(true);
    return settings_.to_toml(enable, with_defaults) + tables;
}

std::map<std::string, std::string> Plugins::variables() const {
    // Lists of libraries are split at spaces. The bare name finds the copy that is loaded.
    const bool spaced = library_dir_.native().find(' ') != std::string::npos;
    const std::string core = (spaced ? fs::path() : library_dir_) / "libkeel.so";
    std::map<std::string, std::string> changed;
    for (const Plugin* plugin : selected_) {
        for (auto* needed = plugin->info().environment; needed && needed->name; ++needed) {
            std::string value = needed->value;
            if (const size_t at = value.find("{core}"); at != std::string::npos)
                value.replace(at, std::strlen("{core}"), core);
            if (const size_t at = value.find("{plugin_dir}"); at != std::string::npos)
                value.replace(at, std::strlen("{plugin_dir}"), plugin->file().parent_path());
            const std::string present = changed.contains(needed->name)
                                            ? changed[needed->name]
                                            : config::environment(needed->name);
            if (present.empty())
                changed[needed->name] = value;
            else if (needed->separator != nullptr && present.find(value) == std::string::npos)
                changed[needed->name] = present + needed->separator + value;
        }
    }
    return changed;
}

const void* Plugins::find_service(const std::string& name) {
    if (const auto own = own_services_.find(name); own != own_services_.end()) return own->second;
    if (place_ == Place::command) {
        const Plugin* plugin = provider(name);
        return plugin != nullptr ? plugin->service_table(name) : nullptr;
    }
    for (const Plugin* plugin : std::span(started_).first(started_count_))
        if (const void* table = plugin->service_table(name)) return table;
    return nullptr;
}

bool Plugins::start_one(Plugin& plugin) {
    std::string failure = started_count_ == started_.size() ? "too many plugins are running" : "";
    for (const std::string& service : runtime::strings_of(plugin.info().needs))
        if (find_service(service) == nullptr) failure = "nothing that runs provides " + service;
    if (failure.empty()) failure = plugin.start();
    if (!failure.empty()) {
        runtime::log(KEEL_LOG_ERROR, plugin.identity() + " did not start: " + failure);
        return false;
    }
    runtime::log(KEEL_LOG_DEBUG, plugin.identity() + " started");
    started_[started_count_] = &plugin;
    ++started_count_;
    if (runtime::trace_is_open()) plugin.trace_opened();
    return true;
}

void Plugins::start() {
    std::vector<const Plugin*> failed;
    for (Plugin* plugin : selected_)
        if (!start_one(*plugin)) failed.push_back(plugin);
    failed_ = std::move(failed);
    if (runtime::trace_is_open()) report_failures();
}

const keel_host* Plugins::attach(const keel_plugin* description) {
    const std::lock_guard lock(attaching_);
    try {
        Plugin& plugin = adopt(description, {});
        return start_one(plugin) ? plugin.host() : nullptr;
    } catch (const std::exception& error) {
        runtime::log(KEEL_LOG_ERROR, std::string("cannot attach a plugin: ") + error.what() + " (" +
                                         this_keel() + ")");
        return nullptr;
    }
}

void Plugins::report_failures() const {
    for (const Plugin* plugin : failed_) {
        const std::string text = "the plugin " + plugin->name() + " did not start";
        if (plugin->info().event_count > 0)
            runtime::count_lost(text, KEEL_LOST_UNKNOWN);
        else
            runtime::note(text);
    }
}

void Plugins::trace_opened() {
    report_failures();
    for (const Plugin* plugin : std::span(started_).first(started_count_)) plugin->trace_opened();
}

// A tracer may record as it stops, so subscribers, and what they rely on, stop after the rest.
void Plugins::stop(bool last) {
    std::array<Plugin*, most_started> later{};  // an exit from a signal handler must not allocate
    auto later_end = later.begin();
    for (size_t i = started_count_; i-- > 0;) {
        Plugin& plugin = *started_[i];
        if (plugin.has_flag(KEEL_PLUGIN_STOP_LAST) != last) continue;
        if (runtime::has_subscriber(plugin.host()) ||
            std::any_of(later.begin(), later_end, [&](Plugin* user) { return user->uses(plugin); }))
            *later_end++ = &plugin;
        else
            plugin.stop();
    }
    std::for_each(later.begin(), later_end, [](Plugin* plugin) { plugin->stop(); });
}

}  // namespace keel::loader
