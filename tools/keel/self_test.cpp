#include "self_test.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spawn.h>
#include <sys/utsname.h>

#include <base/hidden_folder.hpp>
#include <base/printable.hpp>
#include <base/rocm_library.hpp>
#include <config/settings.hpp>
#include <fstream>
#include <ranges>
#include <set>

#include "../self-test/checks.hpp"
#include "services.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;
using namespace self_test;
using Words = std::vector<std::string>;

/// Each is a run of its own, so that a crash or a hang fails only the plugins that it tests.
struct Stage {
    const char* name;
    Words tested;  ///< what concerns the whole run goes under the last
    Words helping;
    int seconds;  ///< all together stay under a minute
    std::vector<Check> (*check)(const Evidence&);
};

const Stage stages[] = {
    {"hsa", {"agent-topology", "hsa-queues", "hsa-tracer"}, {}, 12, check_hsa},
    {"hip", {"hip-tracer"}, {"agent-topology", "hsa-tracer"}, 24, check_hip},
    {"paging", {"kfd-uvm"}, {"agent-topology"}, 8, check_paging},
    {"counters", {"pal-counters"}, {"agent-topology", "hsa-tracer"}, 10, check_counters},
};

Words lines_of(const fs::path& path) {
    std::ifstream file(path);
    Words lines;
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
}

/// Other lines may come from a runtime that was asked to log.
std::vector<Json> objects_in(const fs::path& path) {
    std::vector<Json> objects;
    for (const std::string& line : lines_of(path))
        if (Json value = Json::parse(line, nullptr, false); value.is_object())
            objects.push_back(std::move(value));
    return objects;
}

/// Runs a command with its output in `output`. Returns why it failed, or nothing.
std::string failure_of_command(Words command, const fs::path& output, int seconds = 0) {
    const std::string errors = output.string() + ".errors";
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT,
                                     0666);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, errors.c_str(), O_WRONLY | O_CREAT,
                                     0666);
    std::vector<char*> argv;
    for (std::string& word : command) argv.push_back(word.data());
    argv.push_back(nullptr);
    pid_t child = 0;
    const int error = posix_spawn(&child, argv[0], &files, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    if (error != 0) return fmt::format("cannot run {}: {}", command[0], std::strerror(error));
    int status = 0;
    if (waitpid(child, &status, 0) < 0) base::throw_errno();
    if (status == 0) return "";

    constexpr int by_signal = 128;  // as `keel run` passes it on
    const int code = WIFEXITED(status) ? WEXITSTATUS(status) : by_signal + WTERMSIG(status);
    if (code == by_signal + SIGALRM) return fmt::format("it did not end within {} s", seconds);
    const Words said = lines_of(errors);
    return (code > by_signal ? strsignal(code - by_signal) : fmt::format("exit status {}", code)) +
           (said.empty() ? "" : ": " + said.back());
}

/// The workload is linked to the HSA runtime and opens HIP, and both may be off the loader's path.
void put_rocm_on_path() {
    const std::string path = config::environment("LD_LIBRARY_PATH");
    void* runtime = base::open_rocm_library("libhsa-runtime64.so.1");
    char folder[PATH_MAX] = {};
    if (runtime != nullptr && dlinfo(runtime, RTLD_DI_ORIGIN, folder) == 0)
        setenv("LD_LIBRARY_PATH", (path.empty() ? folder : path + ":" + folder).c_str(), 1);
}

class SelfTest {
public:
    SelfTest(const Diagnoses& diagnoses, std::string config_file, fs::path folder)
        : diagnoses_(diagnoses), config_file_(std::move(config_file)), folder_(std::move(folder)) {
        describe_system();
    }

    void run(const Stage& stage) {
        if (const std::string cause = obstacle_to(stage); !cause.empty())
            return give_all(stage, Verdict::not_available, cause);
        try {
            profile(stage);
        } catch (const std::exception& error) {
            give_all(stage, Verdict::fail, error.what());
        }
    }

    [[nodiscard]] Verdict verdict(const std::string& plugin = {}) const {
        Verdict worst = Verdict::not_available;
        for (const Check& check : checks_)
            if (plugin.empty() || check.plugin == plugin) worst = std::max(worst, check.verdict);
        return worst;
    }

    void print() const {
        fmt::print("Keel {} self-test\n", KEEL_VERSION);
        for (const auto& [subject, fact] : facts_) print_line(subject, fact);
        Diagnoses untested = diagnoses_;
        for (const Stage& stage : stages) {
            for (const std::string& plugin : stage.tested) {
                print_plugin(plugin);
                untested.erase(plugin);
            }
        }
        Words names;
        for (const auto& [name, diagnosis] : untested) names.push_back(name);
        fmt::print("\nNot part of this test: {}\nResult: {}\n",
                   base::printable(fmt::format("{}", fmt::join(names, ", "))), name_of(verdict()));
    }

private:
    static const char* name_of(Verdict verdict) {
        return std::array{"not available", "pass", "fail"}.at(static_cast<size_t>(verdict));
    }

    static void print_line(const std::string& subject, const std::string& text) {
        fmt::print("  {:<14} {}\n", base::printable(subject), base::printable(text));
    }

    void print_plugin(const std::string& plugin) const {
        const auto found = diagnoses_.find(plugin);
        fmt::print("\n{}{}: {}\n", plugin,
                   found != diagnoses_.end() ? " " + base::printable(found->second.version) : "",
                   name_of(verdict(plugin)));
        // GPUs with the same outcome share a line.
        std::vector<Check> lines;
        for (const Check& check : checks_) {
            if (check.plugin != plugin) continue;
            const auto same = std::ranges::find(lines, check.text, &Check::text);
            if (same == lines.end())
                lines.push_back(check);
            else
                same->gpu += ", " + check.gpu;
        }
        for (const Check& line : lines)
            print_line(name_of(line.verdict),
                       (line.gpu.empty() ? "" : line.gpu + ": ") + line.text);
        for (const auto& [owner, note] : notes_)
            if (owner == plugin) print_line("note", note);
    }

    [[nodiscard]] const Diagnosis::Line* line_about(const std::string& subject) const {
        for (const auto& [plugin, diagnosis] : diagnoses_)
            for (const Diagnosis::Line& line : diagnosis.lines)
                if (line.subject == subject) return &line;
        return nullptr;
    }

    void describe_system() {
        utsname system{};
        uname(&system);
        std::string text = fmt::format("{} {} {}", system.sysname, system.release, system.machine);
        for (std::string line : lines_of("/etc/os-release")) {
            std::erase(line, '"');
            if (line.starts_with("PRETTY_NAME=")) text += ", " + line.substr(line.find('=') + 1);
        }
        facts_.emplace_back("system", text);
        // Only AMD's own build of the module has a version.
        for (const std::string& version : lines_of("/sys/module/amdgpu/version"))
            facts_.emplace_back("amdgpu", version);
        for (const char* subject : {"KFD version", "HSA runtime", "aqlprofile"})
            if (const Diagnosis::Line* line = line_about(subject);
                line != nullptr && line->health == KEEL_HEALTH_OK)
                facts_.emplace_back(subject, line->found);
        for (char** variable = environ; *variable != nullptr; ++variable)
            for (const char* prefix : {"HSA_", "HIP_", "ROCR_", "ROCP_", "CUDA_VISIBLE_"})
                if (std::string_view(*variable).starts_with(prefix))
                    facts_.emplace_back("variable", *variable);
        if (!config_file_.empty()) facts_.emplace_back("config", config_file_);
    }

    void describe_gpus(const Evidence& evidence) {
        for (const Json& event : evidence.events) {
            if (event["kind"] != "agent.device" || event["args"]["hsa_device"].is_null()) continue;
            const Json& gpu = event["args"];
            const std::string label = gpu["label"];
            std::erase_if(facts_, [&](const auto& fact) { return fact.first == label; });
            facts_.emplace_back(
                label, fmt::format("{}, device {:#x}, {} compute units, firmware {} and SDMA {}",
                                   gpu["name"].get<std::string>(), gpu["device_id"].get<uint64_t>(),
                                   gpu["cu_count"].dump(), gpu["fw_version"].dump(),
                                   gpu["sdma_fw_version"].dump()));
        }
    }

    void describe_hip(const Evidence& evidence) {
        for (const Json& record : evidence.records) {
            if (record["type"] != "hip") continue;
            const int version = record["version"];
            facts_.emplace_back("HIP", fmt::format("{}.{}.{}", version / 10'000'000,
                                                   version / 100'000 % 100, version % 100'000));
        }
    }

    [[nodiscard]] static Words plugins_of(const Stage& stage) {
        Words plugins = stage.helping;
        plugins.insert(plugins.end(), stage.tested.begin(), stage.tested.end());
        return plugins;
    }

    /// What this machine lacks for the stage, by the plugins' own account. Empty if nothing.
    [[nodiscard]] std::string obstacle_to(const Stage& stage) const {
        if (!fs::exists(workload_)) return "this Keel was built without the HSA runtime";
        // A plugin calls these a limit, since it has other uses. The workload has none.
        const std::set<std::string> essential = {"HSA runtime", "paging events"};
        Words plugins = plugins_of(stage);
        plugins.insert(plugins.begin(), "hsa-queues");
        for (const std::string& plugin : plugins) {
            const auto found = diagnoses_.find(plugin);
            if (found == diagnoses_.end()) return plugin + " is not installed";
            for (const Diagnosis::Line& line : found->second.lines)
                if (line.health == KEEL_HEALTH_BROKEN ||
                    (line.health == KEEL_HEALTH_LIMITED && essential.contains(line.subject)))
                    return line.subject + ": " + line.found +
                           (line.advice.empty() ? "" : "; " + line.advice);
        }
        return "";
    }

    void give_all(const Stage& stage, Verdict verdict, const std::string& text) {
        for (const std::string& plugin : stage.tested)
            checks_.push_back({plugin, verdict, "", text});
    }

    /// Runs a keel command that reads the trace, and gives the file of its output.
    fs::path read_with(const Words& arguments, const fs::path& output) const {
        Words command = arguments;
        command.insert(command.begin(), keel_);
        if (const std::string failure = failure_of_command(command, output); !failure.empty())
            throw std::runtime_error("keel " + arguments[0] + " failed: " + failure);
        return output;
    }

    void profile(const Stage& stage) {
        const fs::path folder = folder_ / stage.name, trace = folder / "trace";
        fs::create_directory(folder);
        Words command{keel_, "run",  "-q",
                      "-f",  "none", "-o",
                      trace, "-p",   fmt::format("{}", fmt::join(plugins_of(stage), ","))};
        if (stage.check == check_counters)
            command.insert(command.end(), {"-s", fmt::format("plugins.pal-counters.counters=['{}']",
                                                             counter_name)});
        if (!config_file_.empty()) command.insert(command.end(), {"-c", config_file_});
        command.insert(command.end(), {"--", workload_, stage.name, std::to_string(stage.seconds)});
        const std::string failure =
            failure_of_command(command, folder / "work.jsonl", stage.seconds);
        if (!failure.empty()) throw std::runtime_error("the test program failed: " + failure);

        Evidence evidence{objects_in(folder / "work.jsonl"), {}};
        evidence.events = objects_in(
            read_with({"export", trace, "-f", "jsonl", "-o", "-"}, folder / "events.jsonl"));
        const Json report = Json::parse(
            std::ifstream(read_with({"report", trace, "--json"}, folder / "report.json")));
        evidence.notices = report["notices"];
        std::ranges::copy(stage.check(evidence), std::back_inserter(checks_));
        if (stage.check == check_hsa) describe_gpus(evidence);
        describe_hip(evidence);

        const std::string& plugin = stage.tested.back();
        if (verdict(plugin) == Verdict::not_available) return;
        for (const Json& gap : report["gaps"])
            checks_.push_back({plugin, Verdict::fail, "", "incomplete: " + gap.get<std::string>()});
        for (const std::string& notice : evidence.notices)
            if (std::ranges::count(notes_ | std::views::values, notice) == 0)
                notes_.emplace_back(plugin, notice);
    }

    const Diagnoses& diagnoses_;
    std::string config_file_;
    fs::path folder_;
    fs::path keel_ = fs::canonical("/proc/self/exe");
    fs::path workload_ = installation_prefix() / "lib/keel/keel-self-test";
    std::vector<std::pair<std::string, std::string>> facts_;  // a subject, and its version
    std::vector<std::pair<std::string, std::string>> notes_;  // a plugin, and a notice of its run
    std::vector<Check> checks_;
};

}  // namespace

int run_self_test(const Diagnoses& diagnoses, const std::string& config_file) {
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, a command has no status
    const fs::path temporary = fs::temp_directory_path();
    const base::HiddenFolder folder(temporary);
    SelfTest test(diagnoses, config_file, folder.path());
    put_rocm_on_path();
    for (const Stage& stage : stages) test.run(stage);
    test.print();
    if (test.verdict() != Verdict::fail) return 0;

    std::string kept = temporary / "keel-self-test-XXXXXX";
    if (mkdtemp(kept.data()) == nullptr) base::throw_errno();
    fs::rename(folder.path(), kept);
    fmt::print("For a bug report, paste this text and attach the traces in {}\n",
               base::printable(kept));
    return 1;
}

}  // namespace keel::cli
