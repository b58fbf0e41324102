#include <fmt/format.h>

#include <base/draft_tree.hpp>
#include <base/output.hpp>
#include <config/suggest.hpp>
#include <fstream>
#include <map>

#include "command.hpp"
#include "plugin_check.hpp"
#include "plugin_probe.hpp"
#include "services.hpp"

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

struct PluginOptions {
    std::string name;
    std::string language = "c++";
    std::string kind = "source";
    std::string library;
    std::string probe;
    uint64_t timeout_seconds = 10;
};

struct Kind {
    const char* test;     ///< the heart of its test.sh
    const char* options;  ///< of keel run, to try it
    const char* program = "sleep 1";
};

Kind kind_of(const std::string& name) {
    if (name == "source")
        return {R"("$keel" run -q -c "$config" -o "$trace" -f jsonl -- true
grep -q '"kind":"@NAME@.hello"' "$trace/trace.jsonl")",
                ""};
    if (name == "subscriber")
        return {
            R"("$keel" run -q -c "$config" -o "$trace" -- true 2>&1 | grep -q '^@NAME@: 0 events')",
            ""};
    if (name == "exporter")
        return {R"("$keel" run -q -c "$config" -o "$trace" -f @NAME@ -- true
grep -q '^begin_ns' "$trace/@NAME@.tsv")",
                " -f @NAME@"};
    if (name == "analyser")
        return {R"("$keel" run -q -c "$config" -o "$trace" -f none -- true
"$keel" report "$trace" -c "$config" --json | grep -q '"@NAME@.spans"')",
                "", "YOUR_PROGRAM"};
    if (name == "shim")
        return {R"("$keel" run -q -c "$config" -o "$trace" -f jsonl -- sleep 0.01
grep -q '"kind":"@NAME@.nanosleep"' "$trace/trace.jsonl")",
                ""};
    throw UsageError(
        "unknown kind \"" + name + "\"" +
        config::suggest(name, {"source", "subscriber", "exporter", "analyser", "shim"}));
}

std::string filled(std::string text,
                   const std::vector<std::pair<std::string, std::string>>& values) {
    for (const auto& [key, value] : values)
        for (size_t at = 0; (at = text.find(key, at)) != std::string::npos; at += value.size())
            text.replace(at, key.size(), value);
    return text;
}

fs::path draft_of(const std::string& text, base::Drafts& drafts) {
    fs::path draft = drafts.add();
    base::OpenFile file(draft, O_WRONLY);
    file.write(text);
    file.close();
    return draft;
}

int create_plugin(const PluginOptions& options) {
    const std::string& name = options.name;
    if (name.empty() || name.size() > 64 ||
        std::islower(static_cast<unsigned char>(name[0])) == 0 ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos)
        throw UsageError(
            "a plugin's name is a lower-case letter, then up to 63 more or digits, - and _");
    for (const char* reserved : {"all", "clean", "help", "install", "test", "package"})
        if (name == reserved)
            throw UsageError("CMake keeps the name \"" + name + "\" for itself; choose another");
    const bool in_c = options.language == "c";
    if (!in_c && options.language != "c++" && options.language != "cpp")
        throw UsageError("--lang is c or c++");
    const std::string kind_name = options.kind == "analyzer" ? "analyser" : options.kind;
    const Kind kind = kind_of(kind_name);
    if (exists(fs::symlink_status(name))) throw UsageError("./" + name + " exists already");

    const std::string extension = in_c ? ".c" : ".cpp";
    const bool is_shim = kind_name == "shim";
    const std::string wrappers = name + "-shim" + extension;
    const std::vector<std::pair<std::string, std::string>> values{
        {"@SHIM@", is_shim ? "\nkeel_add_shim(@NAME@-shim " + wrappers + ")" : ""},
        {"@TEST@", kind.test},
        {"@NAME@", name},
        {"@SOURCE@", name + extension},
        {"@LANGUAGE@", in_c ? "C" : "CXX"},
        {"@PREFIX@", installation_prefix()}};
    std::map<std::string, std::string> files{{name + extension, kind_name + extension},
                                             {"CMakeLists.txt", "CMakeLists.txt"},
                                             {"keel.toml", "keel.toml"},
                                             {"test.sh", "test.sh"}};
    if (is_shim) files.insert({{wrappers, "shim-wrappers"}, {"calls.h", "shim-calls.h"}});
    base::Drafts drafts(".");
    std::vector<base::NamedDraft> written;
    for (const auto& [file, source] : files) {
        const fs::path path = installation_prefix() / "share/keel/templates" / (source + ".in");
        std::ifstream in(path);
        if (!in) throw std::runtime_error(path.string() + " is missing");
        const std::string text = filled({std::istreambuf_iterator<char>(in), {}}, values);
        const fs::path draft = base::writing(name, [&] { return draft_of(text, drafts); });
        written.push_back({draft, file});
    }
    base::writing(name, [&] { base::publish_all(written, name); });
    fmt::print(
        "Wrote {0}/{0}{1}. To build and try it:\n\n  cmake -S {0} -B {0}/build\n  cmake --build "
        "{0}/build\n"
        "  keel run -c {0}/keel.toml{2} -- {3}\n",
        name, extension, filled(kind.options, values), kind.program);
    return 0;
}

}  // namespace

void add_plugin(Command& keel) {
    static PluginOptions options;
    Command plugin = keel.subcommand("plugin", "Start a new plugin, or check one");

    Command create = plugin.subcommand("new", "Write a small working plugin into ./NAME");
    create.positional("NAME", options.name, "the plugin's name");
    create.option("--lang,--language", "c|c++", options.language, "c++ by default");
    create.option("--kind", "source|subscriber|exporter|analyser|shim", options.kind,
                  "source by default");
    create.action([] { return create_plugin(options); });

    Command check = plugin.subcommand("check", "Check that a library keeps a plugin's contract");
    check.positional("LIBRARY", options.library, "the plugin's file");
    check.option("--timeout", "SECONDS", options.timeout_seconds,
                 "after which a process counts as hung; 10 by default");
    check.option("--probe", "MODE", options.probe, "be the program that the checks run");
    check.action([] {
        if (!options.probe.empty()) return run_probe(options.probe, options.timeout_seconds);
        return check_plugin(options.library, options.timeout_seconds) ? 0 : 1;
    });
}

}  // namespace keel::cli
