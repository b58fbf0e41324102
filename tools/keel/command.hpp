// What a command needs from the command line. Each commands/NAME.cpp defines, in this namespace,
//     void add_NAME(Command& keel);
// and the build finds it. CLI11 does the parsing; it is behind this class because it takes ten
// seconds to compile in each file that includes it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace keel::cli {

/// The user asked for something that cannot be: exit status 2. Other exceptions give 1.
struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Command {
public:
    Command(CLI::App& app, std::function<int()>& chosen) : app_(&app), chosen_(&chosen) {}

    Command subcommand(const std::string& name, const std::string& help);

    /// `names` is "-o,--output"; `value` is what the help calls the value: "DIR".
    /// In a DIR, FILE, PATH, LIBRARY, OLD or NEW, a leading "~" becomes the home folder.
    void flag(const std::string& names, bool& target, const std::string& help);
    void option(const std::string& names, const std::string& value, std::string& target,
                const std::string& help);
    void option(const std::string& names, const std::string& value, uint64_t& target,
                const std::string& help);
    /// May be given several times and, with `commas`, as A,B,C.
    void option(const std::string& names, const std::string& value,
                std::vector<std::string>& target, const std::string& help, bool commas = true);
    void positional(const std::string& name, std::string& target, const std::string& help,
                    bool required = true);
    /// One or more.
    void positionals(const std::string& name, std::vector<std::string>& target,
                     const std::string& help);
    /// Everything from the first word that is not an option, or from "--".
    void rest(const std::string& name, std::vector<std::string>& target, const std::string& help);

    /// Runs if this command is chosen, and gives the exit status.
    void action(std::function<int()> run);

private:
    CLI::App* app_;
    std::function<int()>* chosen_;
};

/// Builds the command line with `add_commands`, parses it and runs the chosen action.
int run_command_line(int argc, char** argv, void (*add_commands)(Command& keel));

}  // namespace keel::cli
