#include "command.hpp"

#include <pwd.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <config/suggest.hpp>
#include <set>
#include <span>

namespace keel::cli {
namespace {

/// By command. These words bypass CLI11, which would read "[a,b]" as a list and "--" as its own.
std::map<std::string, std::vector<std::string>*>& rests() {
    static std::map<std::string, std::vector<std::string>*> targets;
    return targets;
}

/// A shell leaves the "~" of "--output=~/x" or "'~/my traces'" alone.
std::string with_home_folder(const std::string& path) {
    if (!path.starts_with('~')) return path;
    const size_t slash = std::min(path.find('/'), path.size());
    const std::string user = path.substr(1, slash - 1);
    const char* home = getenv("HOME");
    if (!user.empty() || home == nullptr || *home == '\0') {
        const passwd* account = user.empty() ? getpwuid(getuid()) : getpwnam(user.c_str());
        if (account == nullptr) return path;
        home = account->pw_dir;
    }
    return home + path.substr(slash);
}

void expand_if_path(CLI::Option* option, const std::string& value_name) {
    static const std::set<std::string> paths{"DIR", "FILE", "PATH", "LIBRARY", "OLD", "NEW"};
    if (paths.contains(value_name)) option->transform(with_home_folder);
}

void parse(CLI::App& app, int argc, char** argv) {
    const auto rest = argc > 1 ? rests().find(argv[1]) : rests().end();
    if (rest == rests().end()) return app.parse(argc, argv);

    char** dashes = std::find(argv, argv + argc, std::string_view("--"));
    app.parse(static_cast<int>(dashes - argv), argv);
    std::vector<std::string>& words = *rest->second = app.get_subcommand(argv[1])->remaining();
    if (!words.empty() && words.front().starts_with('-')) throw CLI::ExtrasError({words.front()});
    if (dashes != argv + argc) words.insert(words.end(), dashes + words.empty(), argv + argc);
    if (words.empty()) throw CLI::RequiredError("A program");
}

/// Returns `; did you mean "--json"?` if the command was given a flag that is nearly one of its
/// own.
std::string flag_hint(const CLI::App& app, std::span<char*> words) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    if (!chosen.empty()) return flag_hint(*chosen.front(), words);
    std::vector<std::string> flags;
    for (const CLI::Option* option : app.get_options())
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
    for (const std::string_view word : words) {
        if (word == "--") break;
        const std::string flag(word.substr(0, word.find('=')));
        if (!flag.starts_with("--") || std::ranges::find(flags, flag) != flags.end()) continue;
        const std::string hint = config::suggest(flag, flags);
        return hint.ends_with('?') ? hint : "";
    }
    return "";
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& help) {
    app_->require_subcommand(1);
    CLI::App* app = app_->add_subcommand(name, help);
    app->require_subcommand(0, 0);
    return {*app, *chosen_};
}

void Command::flag(const std::string& names, bool& target, const std::string& help) {
    app_->add_flag(names, target, help);
}

void Command::option(const std::string& names, const std::string& value, std::string& target,
                     const std::string& help) {
    expand_if_path(app_->add_option(names, target, help)->type_name(value), value);
}

void Command::option(const std::string& names, const std::string& value, uint64_t& target,
                     const std::string& help) {
    const auto unsigned_number = [](const std::string& text) {
        return text.starts_with('-') ? text + " is negative" : "";
    };
    app_->add_option(names, target, help)->type_name(value)->check(unsigned_number);
}

void Command::option(const std::string& names, const std::string& value,
                     std::vector<std::string>& target, const std::string& help, bool commas) {
    CLI::Option* option = app_->add_option(names, target, help)->type_name(value);
    option->allow_extra_args(false);
    if (commas) option->delimiter(',');
}

void Command::positional(const std::string& name, std::string& target, const std::string& help,
                         bool required) {
    expand_if_path(app_->add_option(name, target, help)->type_name("")->required(required), name);
}

void Command::positionals(const std::string& name, std::vector<std::string>& target,
                          const std::string& help) {
    app_->add_option(name, target, help)->type_name("")->required();
}

void Command::rest(const std::string& name, std::vector<std::string>& target,
                   const std::string& help) {
    app_->prefix_command();
    app_->footer("After the options: [--] " + name + " [ARG...], " + help);
    rests()[app_->get_name()] = &target;
}

void Command::action(std::function<int()> run) {
    app_->callback([chosen = chosen_, run = std::move(run)] { *chosen = run; });
}

int run_command_line(int argc, char** argv, void (*add_commands)(Command& keel)) {
    CLI::App app(
        "A profiler for GPU, OpenMP, MPI and plain programs. Start with: keel run -- PROGRAM",
        "keel");
    app.set_version_flag("--version", "keel " KEEL_VERSION);
    std::function<int()> chosen;
    Command keel(app, chosen);
    add_commands(keel);
    if (argc == 2 && argv[1] == std::string_view("help")) return app.exit(CLI::CallForHelp());
    try {
        parse(app, argc, argv);
    } catch (const CLI::Success& request) {
        return app.exit(request);
    } catch (const CLI::ParseError& error) {
        std::vector<std::string> names;
        for (const CLI::App* command : app.get_subcommands({}))
            names.push_back(command->get_name());
        if (argc < 2) {
            std::fprintf(stderr, "keel: a command is needed\n\n%s\n", app.help().c_str());
            return 2;
        }
        if (std::find(names.begin(), names.end(), argv[1]) == names.end())
            throw UsageError("unknown command \"" + std::string(argv[1]) + "\"" +
                             config::suggest(argv[1], names));
        const std::string hint = dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr
                                     ? flag_hint(app, {argv, argv + argc})
                                     : "";
        throw UsageError(error.what() +
                         (hint.empty() ? "; see keel " + std::string(argv[1]) + " --help" : hint));
    }
    return chosen();
}

}  // namespace keel::cli
