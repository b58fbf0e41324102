#include <cstdio>

#include "command.hpp"
#include "services.hpp"

namespace keel::cli {

void add_manual(Command& keel) {
    Command command =
        keel.subcommand("manual", "Print the folder that holds the manual and its examples");
    command.action([] {
        const std::filesystem::path folder = installation_prefix() / "share/doc/keel";
        if (!std::filesystem::exists(folder / "README.md"))
            throw std::runtime_error("the manual is not installed in " + folder.string());
        std::puts(folder.c_str());
        return 0;
    });
}

}  // namespace keel::cli
