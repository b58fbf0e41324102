// keel-gpusim: checks its flags, and becomes the program with the simulated driver preloaded.
#include <fcntl.h>
#include <getopt.h>
#include <unistd.h>

#include <base/drafts.hpp>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>

#include "settings.hpp"
#include "topology.hpp"

namespace keel::gpusim {
namespace {

namespace fs = std::filesystem;
using Values = std::map<std::string, std::string>;

constexpr int usage_status = 2;

[[noreturn]] void exit_with_usage(FILE* out, int status) {
    fputs(
        "usage: keel-gpusim [FLAG...] -- PROGRAM [ARG...]\n"
        "Runs a ROCm program on simulated AMD GPUs. Kernels take time, but are not executed.\n\n",
        out);
    for (const Flag& flag : flags())
        fprintf(out, "  --%-28s %s\n", (std::string(flag.name) + " " + flag.value).c_str(),
                flag.help);
    exit(status);
}

Values parse_flags(int argc, char** argv) {
    std::vector<option> options;
    for (const Flag& flag : flags()) options.push_back({flag.name, required_argument, nullptr, 0});
    options.push_back({"help", no_argument, nullptr, 'h'});
    options.push_back({});

    Values values;
    int index = 0;
    for (int found = 0; (found = getopt_long(argc, argv, "+h", options.data(), &index)) != -1;) {
        if (found == 'h') exit_with_usage(stdout, 0);
        if (found != 0) exit_with_usage(stderr, usage_status);
        const Flag& flag = flags()[index];
        std::string& value = values[flag.name];
        const bool extends_list = !value.empty() && std::string_view(flag.value).ends_with("...");
        value = extends_list ? value + "," + optarg : optarg;
    }
    if (optind == argc) exit_with_usage(stderr, usage_status);
    return values;
}

fs::path find_topology(const std::string& given, const fs::path& built_in) {
    const std::string name = given.empty() ? "gfx90a" : given;
    const bool is_built_in = (given.empty() || !fs::exists(fs::path(name) / "nodes")) &&
                             fs::exists(built_in / name / "nodes");
    return is_built_in ? built_in / name : fs::absolute(name);
}

void check(const Settings& settings) {
    const std::vector<Node> nodes = read_topology(settings.topology);
    for (const auto* list : {&settings.hidden_nodes, &settings.denied_nodes})
        for (const uint32_t node : *list)
            if (node >= nodes.size() || nodes[node].gpu_id == 0)
                throw std::runtime_error("node " + std::to_string(node) + " is not a GPU of " +
                                         settings.topology);
    // A stream, such as a job's log behind /dev/stdout, is only added to.
    if (settings.truth.empty() || keel::base::Destination(settings.truth).is_stream()) return;
    const int fd = open(settings.truth.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd < 0) throw std::runtime_error("cannot write " + settings.truth + ": " + strerror(errno));
    close(fd);
}

std::string variable(const char* name) {
    const char* value = getenv(name);
    return value != nullptr ? value : "";
}

void append(const char* list, const std::string& item) {
    const std::string others = variable(list);
    setenv(list, (others.empty() ? item : others + ":" + item).c_str(), 1);
}

void prepare_environment(Values values) {
    const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    const fs::path share = prefix / "share/keel/gpusim";
    values["topology"] = find_topology(values["topology"], share);
    if (!values["truth"].empty()) values["truth"] = fs::absolute(values["truth"]);
    for (const Flag& flag : flags())
        setenv(variable_of(flag.name).c_str(), values[flag.name].c_str(), 1);
    check(read_settings());

    const std::string folder = prefix / "lib/keel";
    if (folder.find_first_of(":;") != std::string::npos)
        throw std::runtime_error("LD_PRELOAD cannot name a file in " + folder +
                                 ": install Keel in a path with no colon or semicolon");
    // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
    const bool spaced = folder.find(' ') != std::string::npos;
    if (spaced) append("LD_LIBRARY_PATH", folder);
    // Last, since a sanitizer's runtime has to be first.
    append("LD_PRELOAD", (spaced ? "" : folder + "/") + "libkeel-gpusim.so");
    const std::string path = variable("PATH");
    setenv("PATH", ((share / "bin:").string() + (path.empty() ? "/bin:/usr/bin" : path)).c_str(),
           1);
}

}  // namespace
}  // namespace keel::gpusim

int main(int argc, char** argv) {
    using namespace keel::gpusim;
    try {
        prepare_environment(parse_flags(argc, argv));
    } catch (const std::exception& error) {
        fprintf(stderr, "keel-gpusim: %s\n", error.what());
        return usage_status;
    }
    execvp(argv[optind], argv + optind);
    const int error = errno;
    fprintf(stderr, "keel-gpusim: cannot run %s: %s\n", argv[optind], strerror(error));
    constexpr int not_found = 127, not_executable = 126;  // a shell's statuses
    return error == ENOENT ? not_found : not_executable;
}
