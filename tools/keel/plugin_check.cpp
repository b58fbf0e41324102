#include "plugin_check.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <base/hidden_folder.hpp>
#include <base/printable.hpp>
#include <config/suggest.hpp>
#include <fstream>
#include <sstream>
#include <trace/reader.hpp>

#include "launch.hpp"
#include "linkage.hpp"
#include "plugin_probe.hpp"
#include "supervised.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

std::string contents_of(const fs::path& file) {
    std::ifstream in(file);
    std::string text(std::istreambuf_iterator<char>(in), {});
    return text.erase(text.find_last_not_of('\n') + 1);
}

Lines lines_of(const std::string& text) {
    std::istringstream in(text);
    Lines lines;
    for (std::string line; std::getline(in, line);) lines.push_back(line);
    return lines;
}

std::string printable_lines(const std::string& text) {
    Lines lines = lines_of(text);
    for (std::string& line : lines) line = base::printable(line);
    return config::joined(lines, "\n");
}

/// What the loader would hold against a shim, as far as its file shows; empty if nothing.
std::string fault_of_shim(const fs::path& shim) {
    if (!fs::is_regular_file(shim)) return shim.string() + " is missing";
    const Linkage linkage = linkage_of(shim);
    if (!linkage.is_shared_library) return shim.string() + " is not a shared library";
    if (!linkage.exports.empty()) return "";
    return shim.string() +
           " exports nothing, so it takes the place of no function; mark its functions "
           "KEEL_EXPORT, and do not build it with keel_add_plugin, which hides them";
}

/// What a reader finds wrong with the events of a program that has exited.
Lines faults_in_trace(const fs::path& directory) {
    if (!fs::exists(directory)) return {};
    trace::Reader reader(directory);
    std::set<std::string> faults;
    const auto look = [&](const keel_event& event) {
        const uint32_t meaning = event.schema->meaning;
        if ((event.flags & (KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED)) == KEEL_EVENT_OPEN &&
            meaning != KEEL_MEANING_LIFETIME && meaning != KEEL_MEANING_PAUSE)
            faults.insert(fmt::format(
                "a span of {} began and never ended; end it with {}, in stop at the latest",
                event.schema->kind,
                event.schema->shape == KEEL_SHAPE_SPAN ? "keel_end" : "an END that has its ID"));
        return true;
    };
    for (uint32_t index = 0; index < reader.view().process_count; ++index) {
        if (reader.view().process(&reader.view(), index)->ending != KEEL_ENDING_EXITED) continue;
        for (const std::string& note : reader.read_process(index, look).notes)
            if (note.find("have impossible times") != std::string::npos) faults.insert(note);
    }
    return {faults.begin(), faults.end()};
}

class Checker {
public:
    Checker(const fs::path& library, uint64_t timeout_seconds)
        : library_(fs::absolute(library)), name_(library.stem()), seconds_(timeout_seconds) {}

    bool run() {
        const Linkage linkage = linkage_of(library_);
        Child described = describe();
        if (name_.starts_with("lib") && described.err.find("calls itself") != std::string::npos) {
            name_.erase(0, 3);  // NAME may be in libNAME.so
            described = describe();
        }
        if (!verdict("version, struct sizes, schemas and options",
                     described.ending.empty() ? described.err : "loading it " + described.ending))
            return false;
        check_exports(linkage);
        if (fs::exists(scratch_ / "offline")) return passed_;
        check_needs(linkage);
        if (const std::string shim = contents_of(scratch_ / "shim");
            !shim.empty() && !verdict("its shim", fault_of_shim(library_.parent_path() / shim)))
            return false;
        if (check_start_and_stop()) check_fork();
        return passed_;
    }

private:
    struct Child {
        std::string ending;
        std::string out;
        std::string err;
    };

    bool verdict(const char* subject, const std::string& fault) {
        fmt::print("{:<7}{}{}\n", fault.empty() ? "ok" : "FAILED", subject,
                   fault.empty() ? "" : ": " + printable_lines(fault));
        passed_ &= fault.empty();
        return fault.empty();
    }

    Child in_child(uint64_t seconds, const std::function<void()>& body) const {
        const auto child = [&] {
            constexpr int flags = O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC;
            dup2(open((scratch_ / "out").c_str(), flags, 0600), STDOUT_FILENO);
            dup2(open((scratch_ / "err").c_str(), flags, 0600), STDERR_FILENO);
            try {
                body();
            } catch (const std::exception& error) {
                const std::string message = error.what();  // less the place in our own config
                const size_t place = message.find(":2: ");
                std::fputs(message.substr(place == std::string::npos ? 0 : place + 4).c_str(),
                           stderr);
            }
            std::fflush(nullptr);
            _exit(0);
        };
        const std::string ending = wait_status_text(run_supervised(child, seconds), seconds);
        return {ending, contents_of(scratch_ / "out"), contents_of(scratch_ / "err")};
    }

    /// It leaves the files "offline" and "shim" in the scratch folder, if the plugin says so.
    [[nodiscard]] Child describe() const {
        std::ofstream(scratch_ / "keel.toml")
            << fmt::format("plugin_path = [{}]\nenable = [{}]\n",
                           config::quoted(library_.parent_path()), config::quoted(name_));
        return in_child(seconds_, [this] {
            Setup setup({scratch_ / "keel.toml"});
            setup.plugins.select();
            for (const std::string& problem : setup.analysers().problems)
                if (problem.starts_with("the analyser " + name_ + " "))
                    throw std::runtime_error(problem);
            const loader::Plugin& plugin = setup.plugins.load(name_);
            if (plugin.has_flag(KEEL_PLUGIN_OFFLINE)) std::ofstream(scratch_ / "offline") << '\n';
            if (const char* shim = plugin.info().shim) std::ofstream(scratch_ / "shim") << shim;
        });
    }

    /// Runs plugin_probe.cpp, from a known state so that any change shows.
    Child probe(const std::string& mode, bool with_plugin) const {
        // A parent that waits for its child needs time of its own.
        return in_child(mode == "fork" ? 2 * seconds_ : seconds_, [&] {
            Setup setup({.file = scratch_ / "keel.toml", .plugins = {with_plugin ? name_ : ""}});
            const Launch launch(setup, {});
            const auto set = [](const char* name, const std::string& value) {
                setenv(name, value.c_str(), 1);
            };
            for (const auto& [name, value] : launch.variables) set(name.c_str(), value);
            set("LD_PRELOAD", config::joined(launch.preloads, ":"));
            set(config::variable::settings, setup.plugins.to_toml(false));
            set(config::variable::run, "check");
            set(config::variable::directory, scratch_ / (with_plugin ? mode : "without"));
            set("KEEL_CHECK_CALLS", "1");
            unsetenv(config::variable::disable);
            if (fs::current_path() == "/") fs::current_path(scratch_);
            umask(S_IXOTH);  // which no plugin would choose
            close(probe_free_descriptor);
            execl("/proc/self/exe", "keel", "plugin", "check", "--probe", mode.c_str(), "--timeout",
                  std::to_string(seconds_).c_str(), "-", nullptr);
        });
    }

    void check_exports(Linkage linkage) {
        std::erase(linkage.exports, "keel_plugin_entry");
        const size_t count = linkage.exports.size();
        linkage.exports.resize(std::min<size_t>(count, 3));
        verdict("exported symbols",
                count == 0 ? ""
                           : fmt::format("it exports {} more than keel_plugin_entry ({}), and the "
                                         "program's symbols of the same names would replace them; "
                                         "make them static, or build with keel_add_plugin",
                                         count, config::joined(linkage.exports)));
    }

    void check_needs(const Linkage& linkage) {
        const bool pins = std::ranges::any_of(
            linkage.needs, [](const std::string& name) { return name.starts_with("libstdc++"); });
        verdict("libraries that it needs",
                !pins ? ""
                      : "it loads the system's libstdc++, after which the program cannot load a "
                        "newer one; link with -static-libstdc++, or build with keel_add_plugin");
    }

    bool check_start_and_stop() {
        const Child with = probe("exit", true);
        const ProbeOutput seen(with.out);
        const auto said = [&](const char* text) {
            return with.err.find(text) != std::string::npos;
        };
        const bool was_refused = with.ending.empty() && seen.step.empty();  // by a launch hook, say
        if (was_refused || said("did not start") || said("cannot be preloaded"))
            return verdict("start and stop",
                           with.err.empty() ? "it ended the process while starting" : with.err);
        if (!with.ending.empty())
            return verdict("start and stop",
                           fmt::format("it {} {}\n{}", with.ending,
                                       seen.step.empty() ? "while starting" : seen.step, with.err));
        verdict("start and stop", "");
        check_recording(with);
        check_traits(seen, ProbeOutput(probe("exit", false).out));
        return true;
    }

    void check_recording(const Child& probed) {
        const std::string complaint = "keel: wrong call: ";
        Lines faults;
        for (const std::string& line : lines_of(probed.err))
            if (line.starts_with(complaint)) faults.push_back(line.substr(complaint.size()));
        if (faults.empty()) faults = faults_in_trace(scratch_ / "exit");
        verdict("its recording calls", config::joined(faults, "\n"));
    }

    void check_traits(const ProbeOutput& with, const ProbeOutput& without) {
        Lines faults;
        if (with.foreign != without.foreign)
            faults.push_back("it writes to the program's standard output: " + with.foreign);
        for (const auto& [trait, usual] : without.traits)
            if (const auto seen = with.traits.find(trait);
                seen != with.traits.end() && seen->second != usual)
                faults.push_back(fmt::format("it changes the program's {} from {} to {}", trait,
                                             usual, seen->second));
        verdict("the program's output, descriptors, signals and settings",
                config::joined(faults, "\n"));
    }

    void check_fork() {
        const Child forked = probe("fork", true);
        const ProbeOutput seen(forked.out);
        Lines faults;
        if (!seen.child_fate.empty())
            faults.push_back(fmt::format(
                "a forked child {} {}; it has none of the parent's threads, and locks may be held",
                seen.child_fate, seen.child_step));
        if (!forked.ending.empty())
            faults.push_back(fmt::format("the parent {} {}", forked.ending, seen.step));
        verdict("fork", config::joined(faults, "\n"));
    }

    fs::path library_;
    std::string name_;
    uint64_t seconds_;
    base::HiddenFolder folder_{fs::temp_directory_path()};
    fs::path scratch_ = fs::absolute(folder_.path());
    bool passed_ = true;
};

}  // namespace

bool check_plugin(const fs::path& library, uint64_t timeout_seconds) {
    constexpr uint64_t longest_seconds = 86'400;
    if (library.extension() != ".so")
        throw UsageError(library.string() + ": a plugin's file is called NAME.so");
    if (timeout_seconds == 0 || timeout_seconds > longest_seconds)
        throw UsageError(fmt::format("--timeout is from 1 to {} seconds", longest_seconds));
    return Checker(library, timeout_seconds).run();
}

}  // namespace keel::cli
