#include <testing/traces.hpp>

using namespace testing;

namespace {

const std::string on = "[plugins.io-tracer]";

/// "FILE OPERATION" to "CALLS BYTES", and then " FAILED" unless that is 0.
using Figures = std::map<std::string, std::string>;

struct Use {
    explicit Use(const std::string& scenario, const std::string& program = "io-user",
                 const std::string& config = "")
        : trace({{built(program), scenario, folder.path()}, config + "\n" + on}) {
        REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
        report = trace.report();
    }

    void check_files(const Figures& expected) const {
        Figures found;
        for (const Json& row : report["io.by_file"])
            found[fs::path(row["path"].get<std::string>()).filename().string() + " " +
                  row["operation"].get<std::string>()] =
                row["count"].dump() + " " + row["bytes"].dump() +
                (row["errors"] != 0 ? " " + row["errors"].dump() : "");
        CHECK(Json(found).dump() == Json(expected).dump());
    }

    [[nodiscard]] Json finding() const {
        for (const Json& found : report["findings"])
            if (found["kind"] == "io.small_operations") return found;
        return {};
    }

    Scratch folder;
    Trace trace;
    Json report;
};

/// "user.c:N", for the line of the test program that holds this text.
std::string line_with(const std::string& text) {
    const std::string source = read_file(source_dir() / "tests/programs/io-tracer/user.c");
    const std::string before = source.substr(0, source.find(text));
    return "user.c:" + std::to_string(1 + std::ranges::count(before, '\n'));
}

}  // namespace

TEST_CASE("each POSIX call is counted under its file, however the headers rename it") {
    for (const char* program : {"io-user", "io-user-fortified"})
        Use("posix", program)
            .check_files({{"data open", "2 null"},
                          {"data write", "4 1320 1"},
                          {"data sync", "2 null"},
                          {"data read", "3 315"},
                          {"data transfer from", "1 90"},
                          {"copy open", "1 null"},
                          {"copy transfer to", "1 90"},
                          {"absent open", "1 null 1"},
                          {"(not known) open", "1 null 1"}});
}

TEST_CASE(
    "stdio's calls have the bytes that the program passed, and flushes those that were held") {
    for (const char* program : {"io-user", "io-user-fortified"}) {
        const Use use("streams", program);
        CHECK(fs::file_size(use.folder / "text") == 113);
        use.check_files({{"text fopen", "2 null"},
                         {"text fwrite", "4 113"},
                         {"text fflush", "3 113"},
                         {"text fread", "4 113"}});
    }
}

TEST_CASE("a descriptor that is used again gets the path of its new file") {
    Use("reuse").check_files({{"first open", "1 null"},
                              {"first write", "1 1"},
                              {"second open", "1 null"},
                              {"second write", "2 6"},
                              {"child open", "1 null"},
                              {"(pipes) write", "1 8"},
                              {"(pipes) read", "1 8"}});
}

TEST_CASE("each of many files keeps its own path, and their few small writes are no finding") {
    const Use use("many");
    size_t files = 0;
    for (const Json& row : use.report["io.by_file"]) {
        if (row["operation"] != "write") continue;
        ++files;
        CHECK(row["bytes"] == std::stoi(fs::path(row["path"].get<std::string>()).filename()));
    }
    CHECK(files == 1002);
    CHECK(use.finding().is_null());
}

TEST_CASE("many small writes give a finding with their file and line, with stacks or without") {
    const std::string line = line_with("write(fd, block, size)");
    const Use use("small");
    CHECK_CONTAINS(use.finding().dump(), "30,000 system calls of 16 B");
    CHECK_CONTAINS(use.finding().dump(), line);
    CHECK_CONTAINS(use.finding().dump(), "pieces");
    for (const Json& report :
         {use.report, Use("small", "io-user", "stacks.at_calls = false").report}) {
        const Json row = report["io.by_line"].at(0);
        CHECK_CONTAINS(row["location"].get<std::string>(), line);
        CHECK(row["bytes"] == 480'000);
        CHECK(row["bytes_per_s"].get<double>() ==
              doctest::Approx(480'000e9 / row["total_ns"].get<double>()));
    }
}

TEST_CASE("a flush after each line is such a fault, and large or buffered writes are not") {
    CHECK_CONTAINS(Use("flushed").finding().dump(), line_with("if (flushes)"));
    CHECK(Use("buffered").finding().is_null());
    CHECK(Use("large").finding().is_null());
}

TEST_CASE("the plugin is off unless it is asked for") {
    const Scratch folder;
    CHECK(Trace({{built("io-user"), "posix", folder.path()}}).events("io.write").empty());
}

TEST_CASE("counts and bytes equal strace's for dd, tar and Python") {
    const Result result =
        run({"python3", "-B", source_dir() / "tests/e2e/io-tracer/beside_strace.py",
             build_dir() / "bin/keel"});
    CHECK_MESSAGE(result.status == 0, result.out, result.err);
}
