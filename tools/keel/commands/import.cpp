#include <base/drafts.hpp>
#include <base/hidden_folder.hpp>
#include <fstream>
#include <runtime/runtime.hpp>

#include "importing.hpp"
#include "messages.hpp"
#include "setup.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

struct Options {
    Sources sources;
    std::vector<std::string> inputs;
    std::string directory;
};

using Inputs = std::map<std::string, const loader::Plugin*>;

const loader::Plugin* importer_for(const std::vector<loader::Plugin*>& plugins,
                                   const fs::path& file) {
    for (const loader::Plugin* plugin : plugins)
        if (const keel_importer* importer = Import::importer_of(*plugin);
            importer != nullptr && importer->recognises(file.c_str()) != 0)
            return plugin;
    return nullptr;
}

std::string importers_among(const std::vector<loader::Plugin*>& plugins) {
    std::string names;
    for (const loader::Plugin* plugin : plugins)
        if (Import::importer_of(*plugin) != nullptr)
            names += (names.empty() ? "" : ", ") + plugin->name();
    return names.empty() ? "this Keel has no importer" : "the importers are " + names;
}

/// A folder may also hold other files, such as TensorBoard's.
void add_input(Inputs& inputs, const std::vector<loader::Plugin*>& plugins, const fs::path& path) {
    const bool is_folder = fs::is_directory(path);
    if (!is_folder && !(fs::is_regular_file(path) && std::ifstream(path)))
        throw UsageError(path.string() + (fs::exists(path) ? " is no file that can be read"
                                                           : ": no such file or folder"));
    std::vector<fs::path> files{path};
    if (is_folder) files.assign(fs::recursive_directory_iterator(path), {});
    bool has_any = false;
    for (const fs::path& file : files) {
        const loader::Plugin* plugin =
            fs::is_regular_file(file) ? importer_for(plugins, file) : nullptr;
        if (plugin != nullptr) inputs[file.lexically_normal()] = plugin;
        has_any |= plugin != nullptr;
    }
    if (!has_any)
        throw UsageError(path.string() + (is_folder ? " holds no file" : " is no file") +
                         " of a format that Keel imports; " + importers_among(plugins));
}

int import_files(const Options& options) {
    if (options.directory.empty()) throw UsageError("give the new trace's directory with -o DIR");
    Setup setup(options.sources);
    const std::vector<loader::Plugin*> plugins = setup.plugins.load_all();
    Inputs inputs;
    for (const std::string& input : options.inputs) add_input(inputs, plugins, input);
    const fs::path directory =
        fs::weakly_canonical(fs::absolute(options.directory) / "").parent_path();
    if (fs::exists(directory) && !(fs::is_directory(directory) && fs::is_empty(directory)))
        throw UsageError(options.directory +
                         " is there already; remove it, or choose another directory");

    // The trace appears whole or not at all.
    fs::create_directories(directory.parent_path());
    const base::HiddenFolder hidden(directory.parent_path());
    const fs::path draft = hidden.path() / "trace";
    runtime::claim_directory(draft, runtime::random_hex(8));
    Import import(draft);
    for (const auto& [path, plugin] : inputs) import.read(*plugin, path);
    import.finish();
    fs::rename(draft, directory);
    say("imported " + std::to_string(inputs.size()) + (inputs.size() == 1 ? " file" : " files") +
        "; for the result: keel report " + for_shell(options.directory));
    return 0;
}

}  // namespace

void add_import(Command& keel) {
    static Options options;
    Command command = keel.subcommand("import", "Turn torch.profiler's output into a trace");
    command.positionals("FILE_OR_FOLDER", options.inputs,
                        "JSON files, plain or gzip: one for each rank");
    command.option("-o,--output", "DIR", options.directory, "the new trace");
    options.sources.add_file_option(command);
    command.action([] { return import_files(options); });
}

}  // namespace keel::cli
