#include "plugin_check.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <keel/ext/process.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <base/hidden_folder.hpp>
#include <base/printable.hpp>
#include <config/suggest.hpp>
#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "launch.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

constexpr unsigned patience_seconds = 10;

struct Linkage {
    std::vector<std::string> exports;
    std::vector<std::string> needs;
};

Linkage linkage_of(const fs::path& library) {
    elf_version(EV_CURRENT);
    const int fd = open(library.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) throw UsageError(library.string() + ": " + std::strerror(errno));
    Elf* elf = elf_begin(fd, ELF_C_READ, nullptr);
    Linkage linkage;
    GElf_Shdr header{};
    for (Elf_Scn* section = nullptr;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const auto add = [&](std::vector<std::string>& names, size_t offset) {
            if (const char* name = elf_strptr(elf, header.sh_link, offset))
                names.emplace_back(name);
        };
        Elf_Data* data = elf_getdata(section, nullptr);
        GElf_Sym symbol{};
        for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol); ++i)
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE &&
                GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
                add(linkage.exports, symbol.st_name);
        GElf_Dyn entry{};
        for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry); ++i)
            if (entry.d_tag == DT_NEEDED) add(linkage.needs, entry.d_un.d_val);
    }
    elf_end(elf);
    close(fd);
    return linkage;
}

std::string text_of(const fs::path& file) {
    std::ifstream in(file);
    std::string text(std::istreambuf_iterator<char>(in), {});
    return text.erase(text.find_last_not_of('\n') + 1);
}

/// How a status of waitpid reads; empty for success.
std::string fate_of(int status) {
    if (WIFEXITED(status))
        return WEXITSTATUS(status) == 0
                   ? ""
                   : fmt::format("ended the process with status {}", WEXITSTATUS(status));
    return WTERMSIG(status) == SIGALRM ? fmt::format("hung for {} seconds", patience_seconds)
                                       : fmt::format("crashed ({})", strsignal(WTERMSIG(status)));
}

/// It ends a check that hangs, whichever signals the caller of keel had ignored or blocked.
void start_alarm() {
    std::signal(SIGALRM, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    alarm(patience_seconds);
}

std::string printable_lines(const std::string& text) {
    std::istringstream lines(text);
    std::string shown;
    for (std::string line; std::getline(lines, line);)
        shown += (shown.empty() ? "" : "\n") + base::printable(line);
    return shown;
}

class Checker {
public:
    explicit Checker(const fs::path& library)
        : library_(fs::absolute(library)), name_(library.stem()) {}

    bool run() {
        const Linkage linkage = linkage_of(library_);
        Child described = describe();
        if (name_.starts_with("lib") && described.err.find("calls itself") != std::string::npos) {
            name_.erase(0, 3);  // NAME may be in libNAME.so
            described = describe();
        }
        if (!verdict("version, struct sizes, schemas and options",
                     described.fate.empty() ? described.err : "loading it " + described.fate))
            return false;
        check_exports(linkage);
        if (described.out == "offline") return passed_;
        check_needs(linkage);
        if (check_start_and_stop()) check_fork();
        return passed_;
    }

private:
    struct Child {
        std::string fate;
        std::string out;
        std::string err;
    };

    bool verdict(const char* subject, const std::string& fault) {
        fmt::print("{:<7}{}{}\n", fault.empty() ? "ok" : "FAILED", subject,
                   fault.empty() ? "" : ": " + printable_lines(fault));
        passed_ &= fault.empty();
        return fault.empty();
    }

    Child in_child(const std::function<void()>& body) const {
        std::fflush(nullptr);
        const pid_t child = fork();
        if (child == 0) {
            dup2(open((scratch_ / "out").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                 STDOUT_FILENO);
            dup2(open((scratch_ / "err").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
                 STDERR_FILENO);
            start_alarm();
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
        }
        int status = 0;
        if (child < 0 || waitpid(child, &status, 0) != child)
            throw std::system_error(errno, std::generic_category(), "fork");
        return {fate_of(status), text_of(scratch_ / "out"), text_of(scratch_ / "err")};
    }

    [[nodiscard]] Child describe() const {
        std::ofstream(scratch_ / "keel.toml")
            << fmt::format("plugin_path = [{}]\nenable = [{}]\n",
                           config::quoted(library_.parent_path()), config::quoted(name_));
        return in_child([this] {
            Setup setup({scratch_ / "keel.toml"});
            setup.plugins.select();
            for (const std::string& problem : setup.analysers().problems)
                if (problem.starts_with("the analyser " + name_ + " "))
                    throw std::runtime_error(problem);
            if (setup.plugins.load(name_).has_flag(KEEL_PLUGIN_OFFLINE))
                std::fputs("offline", stdout);
        });
    }

    Child probe(const char* mode, bool with_plugin) const {
        return in_child([&] {
            Setup setup({.file = scratch_ / "keel.toml", .plugins = {with_plugin ? name_ : ""}});
            const Launch launch(setup, {});
            const auto set = [](const char* name, const std::string& value) {
                setenv(name, value.c_str(), 1);
            };
            set("LD_PRELOAD", config::joined(launch.preloads, ":"));
            set(config::variable::settings, setup.plugins.to_toml(false));
            set(config::variable::run, "check");
            set(config::variable::directory, scratch_ / "trace");
            unsetenv(config::variable::disable);
            execl("/proc/self/exe", "keel", "plugin", "check", "--probe", mode, "-", nullptr);
        });
    }

    void check_exports(Linkage linkage) {
        for (const char* allowed : {"keel_plugin_entry", "_init", "_fini"})
            std::erase(linkage.exports, allowed);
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
        const bool was_refused = with.fate.empty() && with.out.empty();  // by a launch hook, say
        if (was_refused || with.err.find("did not start") != std::string::npos)
            return verdict("start and stop", with.err);
        if (!with.fate.empty())
            return verdict("start and stop",
                           fmt::format("it {} {}", with.fate,
                                       with.out.empty() ? "while starting" : "at exit"));
        verdict("start and stop", "");
        const Child without = probe("exit", false);
        verdict("the program's output, descriptors and signals",
                with.out == without.out
                    ? ""
                    : fmt::format("a program sees\n{}\nwhere it would have seen\n{}", with.out,
                                  without.out));
        return true;
    }

    void check_fork() {
        const Child forked = probe("fork", true);
        const size_t child = forked.out.find("child: ");
        verdict("fork", !forked.fate.empty() ? "the parent " + forked.fate
                        : child == std::string::npos
                            ? ""
                            : "a forked child " + forked.out.substr(child + 7) +
                                  "; it has none of the parent's threads, and locks may be held");
    }

    fs::path library_;
    std::string name_;
    base::HiddenFolder folder_{fs::temp_directory_path()};
    fs::path scratch_ = folder_.path();
    bool passed_ = true;
};

void open_trace() {
    if (auto* find = reinterpret_cast<decltype(&keel_find_service)>(
            dlsym(RTLD_DEFAULT, "keel_find_service")))
        static_cast<const keel_process_service*>(find(KEEL_PROCESS_SERVICE))->open_trace();
    usleep(20'000);  // for timers
}

}  // namespace

bool check_plugin(const fs::path& library) {
    if (library.extension() != ".so")
        throw UsageError(library.string() + ": a plugin's file is called NAME.so");
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, a child leaves no status
    return Checker(library).run();
}

int run_probe(const std::string& mode) {
    int lowest = 0;  // a file that a timer has open for a moment must not count
    for (int attempt = 0; attempt < 20; ++attempt, usleep(200)) {
        const int fd = dup(STDOUT_FILENO);
        lowest = attempt == 0 ? fd : std::min(lowest, fd);
        close(fd);
    }
    std::string handled;
    for (int signal = 1; signal < SIGSYS; ++signal)
        if (struct sigaction action{};
            sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_DFL)
            handled += " " + std::to_string(signal);
    fmt::print("first free descriptor {}; signals handled or ignored:{}\n", lowest,
               handled.empty() ? " none" : handled);
    std::fflush(stdout);
    open_trace();
    if (mode != "fork") return 0;

    alarm(2 * patience_seconds);
    const pid_t child = fork();
    if (child == 0) {
        alarm(patience_seconds);
        open_trace();
        return 0;
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (status != 0) fmt::print("child: {}\n", fate_of(status));
    return 0;
}

}  // namespace keel::cli
