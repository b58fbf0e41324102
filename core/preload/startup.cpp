// Start-up and exit of libkeel.so in someone else's process.
#include "startup.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <config/rendezvous.hpp>
#include <cstdlib>
#include <loader/late_start.hpp>
#include <loader/plugins.hpp>
#include <runtime/inside.hpp>
#include <runtime/runtime.hpp>
#include <utility>

namespace keel::preload {
namespace {

namespace variable = config::variable;
using config::environment;

constinit loader::Plugins* plugins = nullptr;

enum class Stage {
    unread,   ///< nothing has been done
    put_off,  ///< the config is read, and the plugins wait until the process needs them
    started,
    half_started  ///< see `initialise`
};
constinit std::atomic<Stage> stage = Stage::unread;

/// What is worked out when Keel is loaded, before the program can change its folder or environment.
struct Setup {
    config::Settings settings;
    loader::LateStartBasis basis;
    runtime::TraceOptions options = {};
};
constinit Setup* setup = nullptr;

Dl_info library_of(const void* address) {
    Dl_info info{};
    dladdr(address, &info);
    return info;
}

std::filesystem::path own_file() { return library_of(&plugins).dli_fname; }

std::filesystem::path own_folder() { return std::filesystem::canonical(own_file()).parent_path(); }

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

void create_plugins(const config::Settings& settings, const std::filesystem::path& library_dir) {
    plugins = new loader::Plugins(settings, library_dir, loader::Place::program);
    plugins->offer(KEEL_HOOKS_SERVICE, &hooks_service());
}

void report_untraced(const std::string& cause, const runtime::TraceOptions& options) {
    runtime::log(KEEL_LOG_ERROR, cause + " [the program runs untraced]");
    runtime::report_unrecorded(options, cause);
}

/// For a process that gets no trace. The program may still attach a plugin of its own.
Stage start_without_trace() {
    create_plugins(*new config::Settings({}),
                   setup != nullptr ? setup->basis.library_dir : own_folder());
    runtime::start_trace({});
    return Stage::started;
}

void start_selected_plugins() {
    setup->options.expects_samples = plugins->has_companion();
    runtime::start_trace(setup->options);
    plugins->start();
    runtime::defer_signals_in_fork();
}

/// Lets this process's children start late, unless a plugin has failed, which each should report.
void pass_on_late_start() {
    if (!std::ranges::all_of(plugins->selected(), &loader::Plugin::started)) return;
    std::map<std::string, std::string> variables;
    loader::pass_on_late_start(*plugins, setup->basis, variables);
    for (const auto& [name, value] : variables) set_variable(name, value);
}

/// The start before main. Returns Stage::put_off if it may leave the plugins for later, and does.
Stage start_early(bool may_put_off) {
    if (!is_first_copy()) return Stage::started;
    runtime::add_own_code(&plugins);
    if (!trace_wanted()) return start_without_trace();
    try {
        setup = new Setup{
            config::Settings(read_config()),
            {own_folder(), environment(variable::settings), environment(variable::config)}};
        runtime::set_log_level(setup->settings.log_level());
        // Whoever asks for debug messages wants to see the plugins start.
        const bool puts_off = may_put_off && setup->settings.log_level() != KEEL_LOG_DEBUG &&
                              loader::may_start_late(setup->basis);
        if (!puts_off) {
            create_plugins(setup->settings, setup->basis.library_dir);
            plugins->select();
        }
        setup->options = trace_options(setup->settings);
        if (puts_off) {
            runtime::prepare_process();
            return Stage::put_off;
        }
    } catch (const std::exception& error) {
        report_untraced(error.what(), {.directory = environment(variable::directory),
                                       .run = environment(variable::run)});
        set_variable(variable::disable, "1");  // or each child would say it again
        return start_without_trace();
    }
    for (const auto& [name, value] : plugins->variables()) set_variable(name, value);
    start_selected_plugins();
    pass_on_late_start();
    return Stage::started;
}

/// False once the process has changed its root or its user, or has no descriptor left.
bool can_open_plugins() {
    const int folder = open((setup->basis.library_dir / "keel/plugins").c_str(),
                            O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && close(folder) == 0;
}

/// Why the plugins may have to start.
enum class Occasion {
    load,    ///< our constructor is running
    dlopen,  ///< the program is about to open a library
    call     ///< a runtime's hook, a shim or the program needs them now
};

/// The start after main has begun. It leaves the environment alone, which other threads may read.
Stage start_late(Occasion occasion) {
    try {
        if (!can_open_plugins()) {
            if (occasion == Occasion::dlopen) return Stage::put_off;  // nothing is lost so far
            throw std::system_error(
                errno, std::generic_category(),
                "cannot load the plugins in " + setup->basis.library_dir.string());
        }
        create_plugins(setup->settings, setup->basis.library_dir);
        plugins->select();
    } catch (const std::exception& error) {
        report_untraced(error.what(), setup->options);
        return start_without_trace();
    }
    start_selected_plugins();
    return Stage::started;
}

Stage next_stage(Occasion occasion) {
    Stage next = Stage::started;  // also after an exception
    if (stage == Stage::unread) {
        runtime::catch_and_log(
            [&] { next = start_early(occasion == Occasion::load && wraps_dlopen); });
        return next;
    }
    // By now the program may have signal handlers, and threads with small stacks.
    auto body = [&] { runtime::catch_and_log([&] { next = start_late(occasion); }); };
    runtime::process_service().on_own_stack([](void* it) { (*static_cast<decltype(body)*>(it))(); },
                                            &body);
    return next;
}

/// Takes the next step of start-up, if one is due, or waits for the thread that is taking it.
void advance(Occasion occasion) noexcept {
    static constinit std::mutex mutex;
    /// The process in which a thread holds the mutex, or is about to; else 0.
    static constinit std::atomic<pid_t> starting_process = 0;
    // A shim may get here on one of Keel's threads, for which the starting thread may be waiting.
    if (stage >= Stage::started || runtime::inside != runtime::Inside::program) return;
    const int saved_errno = errno;
    const runtime::InsideScope scope(runtime::Inside::core);
    if (pid_t other = 0;
        starting_process.compare_exchange_strong(other, getpid()) || other == getpid()) {
        const std::lock_guard lock(mutex);
        starting_process = getpid();
        if (stage == Stage::unread || (stage == Stage::put_off && occasion != Occasion::load))
            stage = next_stage(occasion);
        starting_process = 0;
    } else if (occasion == Occasion::call &&
               stage.exchange(Stage::half_started) == Stage::put_off) {
        runtime::catch_and_log([] {
            report_untraced("the process was forked while another thread loaded the plugins",
                            setup->options);
        });
    }
    errno = saved_errno;
}

void finish(int /*status*/, void* /*unused*/) {
    plugins->stop(true);
    runtime::finish_trace();
}

/// A destructor that runs after ours may be the first to need the plugins.
void finish_if_started(int status, void* unused) {
    if (stage != Stage::started || plugins == nullptr) return;
    plugins->stop(false);
    finish(status, unused);
}

[[gnu::constructor]] void on_load() { advance(Occasion::load); }

// Runtimes report their last events from destructors that run after this one. A handler that is
// registered now runs when they are all done.
[[gnu::destructor]] void on_unload() {
    if (stage == Stage::put_off) {
        on_exit(finish_if_started, nullptr);
    } else if (stage != Stage::half_started && plugins != nullptr) {
        plugins->stop(false);
        on_exit(finish, nullptr);
    }
}

}  // namespace

bool initialise() noexcept {
    advance(Occasion::call);
    return stage != Stage::half_started;
}

void start_before_dlopen() noexcept {
    if (stage == Stage::put_off) advance(Occasion::dlopen);
}

}  // namespace keel::preload

const keel_host* keel_attach(const keel_plugin* plugin) {
    using namespace keel::preload;
    return initialise() && plugins != nullptr ? plugins->attach(plugin) : nullptr;
}

const void* keel_find_service(const char* name) {
    using namespace keel::preload;
    if (!initialise()) return nullptr;
    if (std::string_view(name) == KEEL_SHIMS_SERVICE)
        return stage == Stage::started ? &keel::runtime::shims_service() : nullptr;
    return keel::runtime::catch_and_log(
        [name] { return plugins != nullptr ? plugins->find_service(name) : nullptr; });
}
