#include <algorithm>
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

struct ImportOptions {
    Sources sources;
    std::vector<std::string> inputs;
    std::string directory;
};

struct Inputs {
    /// By the name of their importer.
    std::map<std::string, std::pair<const loader::Plugin*, std::set<std::string>>> files;
    std::set<fs::path> taken;  ///< without links, so that no file is read twice
    std::vector<std::string> passed_over;
};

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

/// What a file that no importer takes seems to be, as ": it is ...", or "".
std::string guess_at(const fs::path& file) {
    constexpr const char* packed = "it is packed in a form other than gzip, so unpack it first";
    constexpr const char* wide = "it is UTF-16 text, so save it as UTF-8";
    constexpr const char* other_table =
        "if rocprofv3 wrote it, it lacks columns, or has no kernels, copies, calls, markers or "
        "counters";
    constexpr std::pair<std::string_view, const char*> starts[] = {
        {"\"Kind\",", other_table},
        {"\"Domain\",", other_table},
        {"\"Correlation_Id\",", other_table},
        {"SQLite format 3",
         "it is an SQLite database. If rocprofv3 wrote it, turn it into CSV files with "
         "`rocpd convert -f csv -i FILE`, or record with --output-format json"},
        {"PK\x03\x04", packed},
        {"BZh", packed},
        {"\x28\xb5\x2f\xfd", packed},
        {"\xfd"
         "7zXZ",
         packed},
        {"\xff\xfe", wide},
        {"\xfe\xff", wide},
        {"\"Name\",\"Calls\"",
         "it has only totals; rocprofv3's files that end in _trace.csv have the events"}};
    std::string start(32, '\0');
    start.resize(std::ifstream(file).readsome(start.data(), std::ssize(start)));
    if (start.empty()) return ": it is empty";
    for (const auto& [text, guess] : starts)
        if (start.starts_with(text)) return std::string(": ") + guess;
    return "";
}

/// A folder may also hold other files, such as TensorBoard's.
void add_input(Inputs& inputs, const std::vector<loader::Plugin*>& plugins, const fs::path& path) {
    const bool is_folder = fs::is_directory(path);
    std::vector<fs::path> files{path};
    if (is_folder) files.assign(fs::recursive_directory_iterator(path), {});
    std::ranges::sort(files);
    bool has_any = false;
    std::string guess;
    for (const fs::path& file : files) {
        if (is_folder && !fs::is_regular_file(file)) continue;
        if (!fs::is_regular_file(file) || !std::ifstream(file))
            throw UsageError(file.string() + (fs::exists(file) ? " is no file that can be read"
                                                               : ": no such file or folder"));
        const loader::Plugin* plugin = importer_for(plugins, file);
        has_any |= plugin != nullptr;
        if (plugin == nullptr) {
            inputs.passed_over.push_back(file.filename());
            if (const std::string what = guess.empty() ? guess_at(file) : ""; !what.empty())
                guess = (is_folder ? ". Of " + file.filename().string() : "") + what;
        } else if (inputs.taken.insert(fs::canonical(file)).second) {
            auto& [importer, paths] = inputs.files[plugin->name()];
            importer = plugin;
            paths.insert(file.lexically_normal());
        }
    }
    if (!has_any)
        throw UsageError(path.string() + (is_folder ? " holds no file" : " is no file") +
                         " of a format that Keel imports" +
                         (guess.empty() ? "; " + importers_among(plugins) : guess));
}

void say_passed_over(const std::vector<std::string>& names) {
    constexpr size_t most_names = 4;
    std::string list;
    for (size_t index = 0; index < std::min(names.size(), most_names); ++index)
        list += (index == 0 ? "" : ", ") + names[index];
    if (names.size() > most_names)
        list += " and " + std::to_string(names.size() - most_names) + " more";
    if (!names.empty()) say("passed over, as of no format that Keel imports: " + list);
}

int import_files(const ImportOptions& options) {
    if (options.directory.empty()) throw UsageError("give the new trace's directory with -o DIR");
    Setup setup(options.sources);
    const std::vector<loader::Plugin*> plugins = setup.plugins.load_all();
    Inputs inputs;
    for (const std::string& input : options.inputs) add_input(inputs, plugins, input);
    fs::path directory = fs::weakly_canonical(fs::absolute(options.directory));
    if (!directory.has_filename()) directory = directory.parent_path();
    if (fs::exists(directory) && !(fs::is_directory(directory) && fs::is_empty(directory)))
        throw UsageError(options.directory +
                         " is there already; remove it, or choose another directory");

    // The trace appears whole or not at all.
    fs::create_directories(directory.parent_path());
    const base::HiddenFolder hidden(directory.parent_path());
    const fs::path draft = hidden.path() / "trace";
    runtime::claim_directory(draft, runtime::random_hex(8));
    Import import(draft, hidden.path(), setup.own_code());
    for (const auto& [name, files] : inputs.files) import.read(*files.first, files.second);
    import.finish();
    fs::rename(draft, directory);
    say_passed_over(inputs.passed_over);
    const size_t count = inputs.taken.size();
    say("imported " + std::to_string(count) + (count == 1 ? " file" : " files") +
        "; for the result: keel report " + for_shell(options.directory));
    return 0;
}

}  // namespace

void add_import(Command& keel) {
    static ImportOptions options;
    Command command =
        keel.subcommand("import", "Turn torch.profiler's or rocprofv3's output into a trace");
    command.positionals("FILE_OR_FOLDER", options.inputs, "JSON or CSV files, plain or gzip");
    command.option("-o,--output", "DIR", options.directory, "the new trace");
    options.sources.add_file_option(command);
    command.action([] { return import_files(options); });
}

}  // namespace keel::cli
