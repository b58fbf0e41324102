#include "exporting.hpp"
#include "launch.hpp"

namespace keel::cli {

void add_config(Command& keel) {
    static Sources sources;
    Command command =
        keel.subcommand("config", "Check a config, and print the settings in force as TOML");
    sources.add_options(command);
    command.action([] {
        Setup setup(sources);
        const Launch launch(setup, {});
        Exporter::configured(setup);
        std::fputs(setup.plugins.to_toml(true).c_str(), stdout);
        return 0;
    });
}

}  // namespace keel::cli
