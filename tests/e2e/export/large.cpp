// Long traces: the size of their Perfetto export, the sorter's file, and the notice of a long wait.
#include <fcntl.h>
#include <sched.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "exports.hpp"

using namespace testing;

namespace {

constexpr size_t many_spans = 300'000;  // more than the sorter keeps in memory

fs::path keel_command() { return build_dir() / "bin/keel"; }

fs::path record(const fs::path& trace, const std::string& mode, size_t count) {
    checked_output({keel_command(), "run", "-q", "-f", "none", "-p", "markers", "-o", trace, "--",
                    built("export-markers"), mode, std::to_string(count)});
    return trace;
}

fs::path export_perfetto(const fs::path& trace, const fs::path& path, Arguments wrapper = {}) {
    wrapper.insert(wrapper.end(), {keel_command(), "export", trace, "-o", path});
    checked_output(wrapper);
    return path;
}

std::string unpacked(const fs::path& path) {
    return checked_output({"python3", source_dir() / "tests/e2e/export/unpack_perfetto.py", path});
}

/// The command that the notice in `err` offers, to be run with this build's keel.
Arguments offered_command(const std::string& err) {
    const std::string lead = "To export a part:\nkeel:   ";
    REQUIRE_MESSAGE(contains(err, lead), err);
    const size_t begin = err.find(lead) + lead.size();
    return {"bash", "-c", "PATH=$0:$PATH; " + err.substr(begin, err.find('\n', begin) - begin),
            build_dir() / "bin"};
}

}  // namespace

TEST_CASE("the Perfetto export of bare spans takes 12 bytes each, and is the same on one core") {
    const Scratch scratch;
    const fs::path trace = record(scratch / "trace", "spans", many_spans);
    const fs::path all = export_perfetto(trace, scratch / "all");
    CHECK(fs::file_size(all) <= 12 * many_spans);

    const fs::path one =
        export_perfetto(trace, scratch / "one", {"taskset", "-c", std::to_string(sched_getcpu())});
    const std::string packets = unpacked(all);
    CHECK(packets.size() > 20 * many_spans);
    CHECK((packets == unpacked(one)));
    CHECK((read_file(all) == read_file(one)));
}

TEST_CASE("the Perfetto export of a training run on a GPU takes 20 bytes an event") {
    const Scratch scratch;
    fs::copy(source_dir() / "tests/traces/h100-train", scratch / "trace");
    const size_t events = json_report(scratch / "trace")["events"];
    REQUIRE(events > 26'000);
    const fs::path path = export_perfetto(scratch / "trace", scratch / "export");
    CHECK(fs::file_size(path) <= 20 * events);
    CHECK(contains(unpacked(path), "cudaLaunchKernel"));
}

TEST_CASE("an event too large for a compressed packet is written as it is") {
    const Scratch scratch;
    const fs::path trace = record(scratch / "trace", "noise", 1'000'000);
    const std::string name = exported_events(trace).at(1)["name"];
    REQUIRE(name.size() == 1'000'000);
    const std::string packets = unpacked(export_perfetto(trace, scratch / "export"));
    for (const std::string& text : {std::string("before"), name, std::string("after")})
        CHECK(contains(packets, text));
}

TEST_CASE("the Perfetto export of no events is not an empty file, which Perfetto refuses") {
    const Scratch scratch;
    const fs::path trace = record(scratch / "trace", "spans", 0);
    CHECK(!unpacked(export_perfetto(trace, scratch / "export")).empty());
}

TEST_CASE("the sorter's file never has a name, so no interruption can leave it behind") {
    const Scratch scratch;
    const fs::path trace = record(scratch / "trace", "spans", many_spans);
    const int unnamed = open(trace.c_str(), O_TMPFILE | O_RDWR, 0600);
    if (unnamed < 0) return skip("this file system has no unnamed files");
    close(unnamed);

    const int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    REQUIRE(inotify_add_watch(watcher, trace.c_str(), IN_CREATE) >= 0);
    export_perfetto(trace, scratch / "export");
    std::array<char, 4096> creations{};
    CHECK(read(watcher, creations.data(), creations.size()) == -1);
    close(watcher);
}

TEST_CASE("a disk too full for the sorter's file is named, and nothing is left on it") {
    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const Scratch scratch;
    record(scratch / "trace", "spans", many_spans);
    const Result result = run({"unshare", "-rm", "sh", "-c", R"(
        mkdir small && mount -t tmpfs -o size=8m none small && cp trace/* small || exit 99
        cat /dev/zero >small/filler 2>/dev/null
        before=$(ls -A small)
        "$0" export small -o out; echo $?
        after=$(ls -A small)
        [ "$after" = "$before" ])",
                               keel_command()},
                              {}, scratch.path());
    CHECK(result.status == 0);
    CHECK(result.out == "1\n");
    CHECK_CONTAINS(result.err,
                   "cannot write the temporary file for sorting events in small: No space left on "
                   "device; make room there");
    CHECK(!fs::exists(scratch / "out"));
}

TEST_CASE("a slow export says so in a log too, with a command that exports a part") {
    const Scratch scratch;
    const fs::path trace = record(scratch / "it's a\ttrace", "spans", many_spans);
    // The reader of the pipe holds up the first few events, so the whole seems to need far longer.
    const Result result = run({"sh", "-c", R"(
        "$0" export "$1" -f jsonl --kind 'marker.*' -o - | { head -c 1 >/dev/null; sleep 1; wc -l; })",
                               keel_command(), trace});
    CHECK(std::stoul(result.out) == many_spans);
    CHECK_CONTAINS(result.err, "keel: the jsonl export will take ");
    CHECK_CONTAINS(result.err, "Ctrl-C skips the export safely");
    CHECK_CONTAINS(result.err, " --kind 'marker.*' ");
    CHECK(!contains(result.err, "\t"));
    CHECK(!contains(result.err, "Perfetto"));

    checked_output(offered_command(result.err));
    const auto lines =
        static_cast<size_t>(std::ranges::count(read_file(trace / "part-trace.jsonl"), '\n'));
    CHECK(lines > many_spans / 100);
    CHECK(lines < many_spans / 2);
}

TEST_CASE("keel run warns of an export too large for Perfetto's UI, unless it is quiet") {
    const Scratch scratch;
    const auto run_with = [&](Arguments arguments) {
        arguments.insert(arguments.end(),
                         {"-p", "markers", "--", built("export-markers"), "spans", "5500000"});
        const Result result = keel(arguments, {}, scratch.path());
        REQUIRE_MESSAGE(result.status == 0, result.err);
        return result.err;
    };
    const std::string err = run_with({"run", "-o", "loud"});
    CHECK_CONTAINS(err, "too large for Perfetto's UI");
    CHECK(err.find("Ctrl-C skips") < err.find("perfetto export in"));
    checked_output(offered_command(err), scratch.path());
    const uintmax_t whole_bytes = fs::file_size(scratch / "loud/trace.pftrace");
    CHECK(fs::file_size(scratch / "loud/part-trace.pftrace") > whole_bytes / 100);
    CHECK(fs::file_size(scratch / "loud/part-trace.pftrace") < whole_bytes / 2);

    CHECK(run_with({"run", "-q", "-o", "quiet"}) == "");
    CHECK(fs::exists(scratch / "quiet/trace.pftrace"));
}
