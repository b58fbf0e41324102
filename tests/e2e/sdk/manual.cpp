// The manual as it is installed: its links, the files that it names, and the guides' commands.
#include "../cuda-tracer/common.hpp"
#include "installation.hpp"

using namespace testing;

namespace {

/// The reports of the two traces that a guide's commands make.
struct Followed {
    Json before;
    Json after;
};

/// Runs the `sh` blocks of a page in an empty folder, with the Keel in `prefix`. Each of
/// `key_lines` must be both on the page and in what the commands print.
Followed follow(const fs::path& prefix, const std::string& page, const Arguments& key_lines,
                Environment env = {}) {
    const Scratch folder;
    const fs::path path = prefix / "share/doc/keel/docs" / page;
    env["PATH"] = (prefix / "bin").string() + ":" + getenv("PATH");
    const Result result =
        run({"bash", "-euc", "exec 2>&1\n" + shell_blocks(path)}, env, folder.path());
    REQUIRE_MESSAGE(result.status == 0, result.out);
    for (const std::string& line : key_lines) {
        CHECK_CONTAINS(read_file(path), line);
        CHECK_CONTAINS(result.out, line);
    }
    return {json_report(folder / "before"), json_report(folder / "after")};
}

/// Where the findings of a report, or only those of one kind, say that the time went.
std::string places(const Json& report, const std::string& kind = {}) {
    std::string text;
    for (const Json& finding : report["findings"])
        if (kind.empty() || finding["kind"] == kind) text += finding["where"].get<std::string>();
    return text;
}

/// A column's sum over the rows of a table that have `text` in another column.
int64_t sum_where(const Json& rows, const char* key, const std::string& text, const char* column) {
    int64_t sum = 0;
    for (const Json& row : rows)
        if (row[key].is_string() && contains(row[key], text)) sum += row[column].get<int64_t>();
    return sum;
}

bool has_command(const std::string& name) {
    if (run({"which", name}).status == 0) return true;
    skip("there is no " + name);
    return false;
}

Result check_manual(const fs::path& prefix) {
    return run({"python3", "-B", source_dir() / "tests/e2e/sdk/check_manual.py", prefix});
}

}  // namespace

TEST_CASE("the installed manual has every page, anchor and file that it names") {
    const Installation keel;
    const fs::path manual = keel.prefix / "share/doc/keel";
    CHECK(keel.shell("keel manual").out == fs::canonical(manual).string() + "\n");
    const Result result = check_manual(keel.prefix);
    CHECK_MESSAGE(result.status == 0, result.out, result.err);

    write_file(manual / "docs/faulty.md", R"page(# Faulty
[a](absent.md) [b](report.md#absent) [c](../../../../bin/keel) [d](#faulty)
```sh
keel run -c config/statistics.toml -- ./app
keel run -c statistic -- ./app
cp "$(keel manual)/examples/absent.c" .
```
)page");
    const Result faulty = check_manual(keel.prefix);
    CHECK(faulty.status == 1);
    for (const char* named : {"absent.md", "report.md#absent", "../../../../bin/keel",
                              "config/statistics.toml", "-c statistic", "examples/absent.c"})
        CHECK_CONTAINS(faulty.out, "docs/faulty.md: " + std::string(named) + ": ");
    CHECK_FALSE(contains(faulty.out, "#faulty"));
}

TEST_CASE("each of Keel's own configs has a plain name, in any folder") {
    const Installation keel;
    for (const auto& entry : fs::directory_iterator(source_dir() / "config")) {
        const std::string name = entry.path().stem();
        const std::string by_path = keel.shell("keel config -c " + entry.path().string()).out;
        CHECK(keel.shell("keel config -c " + name).out == by_path);
    }
    CHECK_CONTAINS(keel.shell("keel env -c window").out, "/moved/share/keel/config/window.toml");
    CHECK_CONTAINS(keel.shell("keel run -c statistic -- true 2>&1 || echo $?").out,
                   "did you mean \"statistics\"?\n2\n");

    // A file of that name comes first, and a folder does not.
    write_file(keel.scratch / "window", "buffer.size = '3MiB'");
    CHECK_CONTAINS(keel.shell("keel config -c window").out, "3MiB");
    fs::create_directory(keel.scratch / "never-wait");
    CHECK_CONTAINS(keel.shell("keel config -c never-wait").out, "when_full = \"drop\"");
}

TEST_CASE("the commands for getting started find the slow line, and the fix removes it") {
    const Installation keel;
    const std::string line = "log_positions (stars.c:34)";
    const Followed guide =
        follow(keel.prefix, "getting-started.md", {"Where the time went", line, "the run took"});
    CHECK_CONTAINS(read_file(source_dir() / "README.md"), line);
    CHECK_CONTAINS(places(guide.before, "hot_function"), line);
    CHECK(sum_where(guide.after["lines"], "location", "stars.c:34", "self_ns") <
          sum_where(guide.before["lines"], "location", "stars.c:34", "self_ns") / 2);
}

TEST_CASE("the guide to MPI and OpenMP finds the line that the ranks wait for") {
    if (!has_command("clang-19") || !has_command("mpirun.openmpi")) return;
    const Installation keel;
    const Followed guide = follow(keel.prefix, "guides/mpi-openmp.md",
                                  {"save (wave.c:38)", "exchange (wave.c:15)", "late sender",
                                   "openmp_serialisation", "the run took"},
                                  {{"OMPI_ALLOW_RUN_AS_ROOT", "1"},
                                   {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
                                   {"OMPI_MCA_rmaps_base_oversubscribe", "1"}});
    CHECK_CONTAINS(places(guide.before), "save (wave.c:38)");
    CHECK(sum_where(guide.before["delays"], "location", "save (wave.c:38)", "wait_ns") > 0);
    for (const Json& delay : guide.before["delays"])  // only rank 0 saves
        if (delay["location"] == "save (wave.c:38)") CHECK(delay["ranks"] == 1);
    CHECK(sum_where(guide.after["delays"], "location", "save (wave.c:38)", "wait_ns") == 0);
    CHECK(guide.after["ranks"].size() == 2);
}

TEST_CASE("the guide to HIP finds the allocation in the loop, on the simulator") {
    if (!has_command("hipcc") || !present(build_dir() / "bin/keel-gpusim")) return;
    const Installation keel;
    const Followed guide = follow(keel.prefix, "guides/hip.md",
                                  {"smooth_with_own_scratch (smooth.hip:33)",
                                   "Allocating and freeing in a loop", "the run took"});
    CHECK_CONTAINS(places(guide.before, "frequent_allocation"), "smooth_with_own_scratch");
    CHECK(places(guide.after, "frequent_allocation") == "");
    CHECK(sum_where(guide.before["names"], "name", "hipFree", "count") == 10000);
    CHECK(sum_where(guide.after["names"], "name", "hipFree", "count") == 0);
    for (const Json* report : {&guide.before, &guide.after})
        CHECK(sum_where((*report)["kernels"], "name", "average", "count") == 20000);
}

TEST_CASE("GPU: the guide to PyTorch finds the line that keeps the GPU idle") {
    if (!has_torch()) return;
    const std::string line = "NoisyImages.__getitem__ (train.py:24)";
    const Followed guide = follow(build_dir(), "guides/pytorch.md", {line, "the run took"});
    CHECK_CONTAINS(places(guide.before, "gpu_idle"), line);
    CHECK(guide.after["gpu_time"].at(0)["busy_fraction"] >
          guide.before["gpu_time"].at(0)["busy_fraction"]);
}
