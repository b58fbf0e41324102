// Start-up and exit of libkeel.so in someone else's process.
#include "startup.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <config/rendezvous.hpp>
#include <cstdlib>
#include <loader/plugins.hpp>
#include <runtime/inside.hpp>
#include <runtime/runtime.hpp>
#include <utility>

namespace keel::preload {
namespace {

namespace variable = config::variable;
using config::environment;

constinit loader::Plugins* plugins = nullptr;
constinit std::atomic<bool> has_started = false;

Dl_info library_of(const void* address) {
    Dl_info info{};
    dladdr(address, &info);
    return info;
}

std::filesystem::path own_file() { return library_of(&plugins).dli_fname; }

/// With two copies of Keel in a process, the one that the loader finds first does the work.
bool is_first_copy() {
    const void* first = dlsym(RTLD_DEFAULT, "keel_attach");
    return first == nullptr || library_of(first).dli_fbase == library_of(&plugins).dli_fbase;
}

/// A program that only links libkeel.so, to be its own tool, has not asked for a trace.
bool trace_wanted() {
    return environment(variable::disable).empty() &&
           (!environment(variable::settings).empty() || !environment(variable::config).empty() ||
            environment("LD_PRELOAD").find(own_file().filename()) != std::string::npos);
}

/// Through the C library's setenv: bash has one of its own, which does not work before its main.
void set_variable(const std::string& name, const std::string& value) {
    auto* set = reinterpret_cast<decltype(&setenv)>(dlsym(RTLD_NEXT, "setenv"));
    (set != nullptr ? set : setenv)(name.c_str(), value.c_str(), 1);
}

config::Document read_config() {
    config::Document document;
    if (const std::string text = environment(variable::settings); !text.empty()) {
        document.add_text(text, variable::settings);
    } else if (const std::string path = environment(variable::config); !path.empty()) {
        document.add_file(path);
        if (!path.starts_with('/')) set_variable(variable::config, std::filesystem::absolute(path));
    }
    return document;
}

constinit const config::Job* own_job = nullptr;

void settle_run(runtime::TraceOptions& options) {
    const config::RunPlace place =
        config::settle_run({options.run, options.directory}, *own_job, runtime::claim_directory);
    if (place.directory == options.directory + "-" + place.run)
        runtime::log(KEEL_LOG_WARNING, options.directory + " holds another run; writing to " +
                                           place.directory.string());
    options.run = place.run;
    options.directory = place.directory;
}

runtime::TraceOptions trace_options(const config::Settings& settings) {
    own_job = new config::Job(config::current_job());
    const config::Job& job = *own_job;
    const std::string& when_full = settings.buffer["when_full"].text;
    runtime::TraceOptions options{
        .directory = environment(variable::directory),
        .run = environment(variable::run),
        .buffer_bytes = static_cast<size_t>(settings.buffer["size"].view.integer),
        .when_full = when_full == "wait"   ? runtime::WhenFull::wait
                     : when_full == "drop" ? runtime::WhenFull::drop
                                           : runtime::WhenFull::overwrite,
        .buffer_directory = settings.buffer["directory"].text,
        .include = settings.events["include"].items,
        .exclude = settings.events["exclude"].items,
        .rank = job.rank,
        .rank_count = job.rank_count,
        .records_stacks = settings.stacks["at_calls"].view.integer != 0,
        .expects_samples = plugins->has_companion(),
        .settle_run = settle_run,
        .on_opened = [] { plugins->trace_opened(); }};
    options.keep_free_bytes = static_cast<uint64_t>(settings.output["keep_free"].view.integer);
    if (options.run.empty() || options.directory.empty()) {
        if (options.run.empty()) options.run = config::provisional_run(job, runtime::random_hex(8));
        options.directory = settings.directory_for(program_invocation_name, options.run);
        set_variable(variable::run, options.run);
        set_variable(variable::directory, options.directory);
    }
    return options;
}

void create_plugins(const config::Settings& settings) {
    plugins = new loader::Plugins(settings, std::filesystem::canonical(own_file()).parent_path(),
                                  loader::Place::program);
    plugins->offer(KEEL_HOOKS_SERVICE, &hooks_service());
}

/// Returns false, with nothing started, after a fault in the config.
bool start_tracing() {
    runtime::TraceOptions options;
    try {
        const auto& settings = *new config::Settings(read_config());
        runtime::set_log_level(settings.log_level());
        create_plugins(settings);
        plugins->select();
        options = trace_options(settings);
    } catch (const std::exception& error) {
        runtime::log(KEEL_LOG_ERROR, error.what() + std::string(" [the program runs untraced]"));
        runtime::report_unrecorded(
            {.directory = environment(variable::directory), .run = environment(variable::run)},
            error.what());
        set_variable(variable::disable, "1");  // or each child would say it again
        return false;
    }
    for (const auto& [name, value] : plugins->variables()) set_variable(name, value);
    runtime::start_trace(std::move(options));
    plugins->start();
    runtime::defer_signals_in_fork();
    return true;
}

void finish(int /*status*/, void* /*unused*/) {
    plugins->stop(true);
    runtime::finish_trace();
}

[[gnu::constructor]] void on_load() { initialise(); }

// Runtimes report their last events from destructors that run after this one. A handler that is
// registered now runs when they are all done.
[[gnu::destructor]] void on_unload() {
    if (plugins == nullptr) return;
    plugins->stop(false);
    on_exit(finish, nullptr);
}

}  // namespace

void initialise() noexcept {
    static constinit std::recursive_mutex mutex;
    static constinit bool begun = false;
    // A shim may get here on one of Keel's threads, for which the starting thread may be waiting.
    if (has_started || runtime::inside != runtime::Inside::program) return;
    const std::lock_guard lock(mutex);
    if (std::exchange(begun, true)) return;
    const int saved_errno = errno;
    const runtime::InsideScope scope(runtime::Inside::core);
    runtime::catch_and_log([] {
        if (!is_first_copy()) return;
        runtime::add_own_code(&plugins);
        if (!trace_wanted() || !start_tracing()) {
            create_plugins(*new config::Settings({}));
            runtime::start_trace({});
        }
    });
    errno = saved_errno;
    has_started = true;
}

}  // namespace keel::preload

const keel_host* keel_attach(const keel_plugin* plugin) {
    keel::preload::initialise();
    return keel::preload::plugins != nullptr ? keel::preload::plugins->attach(plugin) : nullptr;
}

const void* keel_find_service(const char* name) {
    using keel::preload::plugins;
    keel::preload::initialise();
    if (std::string_view(name) == KEEL_SHIMS_SERVICE)
        return keel::preload::has_started ? &keel::runtime::shims_service() : nullptr;
    return keel::runtime::catch_and_log(
        [name] { return plugins != nullptr ? plugins->find_service(name) : nullptr; });
}
