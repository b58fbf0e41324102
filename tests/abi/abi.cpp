// The two promises: what was built against a release keeps working, and what it stored opens.
#include <testing/traces.hpp>

using namespace testing;

namespace {

const fs::path current = source_dir() / "sdk/include";

std::vector<std::string> c_headers(const fs::path& root) {
    std::vector<std::string> headers;
    for (const auto& entry : fs::recursive_directory_iterator(root))
        if (entry.path().extension() == ".h")
            headers.push_back(entry.path().lexically_relative(root));
    return headers;
}

/// A library with debug information and one function for each struct that `frozen` has, as
/// `headers` define it.
fs::path library_of_structs(const fs::path& frozen, const fs::path& headers,
                            const fs::path& folder) {
    std::string source;
    for (const std::string& header : c_headers(frozen)) source += "#include <" + header + ">\n";
    source +=
        run({"sh", "-c",
             R"(sed -n 's/^} \(keel_[a-z0-9_]*\);.*/void use_\1(\1* p) {}/p' $(find "$0" -name '*.h' | sort))",
             frozen})
            .out;
    write_file(folder / "structs.c", source);
    const Result compiled = run({"cc", "-D_GNU_SOURCE", "-g", "-shared", "-fPIC", "-I", headers,
                                 "structs.c", "-o", "structs.so"},
                                {}, folder);
    REQUIRE_MESSAGE(compiled.status == 0, compiled.err);
    return folder / "structs.so";
}

Result abidiff(const fs::path& before, const fs::path& after) {
    return run({"abidiff", "--no-added-syms", "--leaf-changes-only", "--suppressions",
                source_dir() / "tests/abi/structs.abignore", before, after});
}

}  // namespace

TEST_CASE("plugins built on the version 1 headers, and on longer structs, load and record") {
    for (const std::string name : {"frozen", "longer"}) {
        const Trace trace({{"true"}, "enable = [\"" + name + "\"]"});
        const Json task = trace.events(name + ".task").at(0);
        const Json job = trace.events(name + ".job").at(0);
        CHECK(task["args"] == Json{{"first", 1}, {"second", "two"}});
        CHECK(job["args"] == task["args"]);
        CHECK(job["parent"] == task["id"]);
        CHECK(duration_ns(job) == 500);
    }
}

TEST_CASE("each C header compiles alone, as C11 and as C++17") {
    for (const std::string& header : c_headers(current)) {
        for (const char* language : {"-xc -std=c11", "-xc++ -std=c++17"}) {
            const Result result = run({"sh", "-c",
                                       "echo \"#include <$1>\" | cc $2 -Wall -Wextra -pedantic "
                                       "-Werror -fsyntax-only -I\"$0\" -",
                                       current, header, language});
            CHECK_MESSAGE(result.status == 0, result.err);
        }
    }
}

TEST_CASE("the structs have only grown since each released version") {
    // The second of each pair is a member before which the guard itself is tested.
    for (const auto& [version, member] : {std::pair{"v1", "prefix"}, {"v1.2", "function"}}) {
        CAPTURE(version);
        const fs::path frozen = source_dir() / "tests/abi" / version;
        const Scratch scratch;
        const fs::path before = library_of_structs(frozen, frozen, scratch / "before");
        const Result result = abidiff(before, library_of_structs(frozen, current, scratch / "now"));
        CHECK_MESSAGE(result.status == 0, result.out, result.err);

        const fs::path broken = scratch / "broken";
        fs::copy(frozen, broken, fs::copy_options::recursive);
        for (const std::string& header : c_headers(broken))
            run({"sed", "-i",
                 std::string("s/^    const char\\* ") + member + ";/    void* inserted;\\n&/",
                 broken / header});
        CHECK_CONTAINS(abidiff(before, library_of_structs(frozen, broken, scratch / "after")).out,
                       "inserted");
    }
}

TEST_CASE("libkeel.so exports what it always has, and nothing else") {
    const Result result =
        run({"abidiff", "--no-architecture", source_dir() / "tests/abi/libkeel.abi",
             build_dir() / "lib/libkeel.so"});
    CHECK_MESSAGE(result.status == 0, result.out, result.err);
}

TEST_CASE("the stored trace of each format version opens whole") {
    size_t versions = 0;
    for (const auto& entry : fs::directory_iterator(source_dir() / "tests/traces")) {
        if (!entry.path().filename().string().starts_with("format-")) continue;
        ++versions;
        const std::vector<Json> expected = parse_lines(read_file(entry.path() / "expected.jsonl"));
        const Scratch copy;  // reading may collect a pool
        fs::copy(entry.path(), copy.path());
        const Json report = json_report(copy.path());
        const Json totals = Json::parse(read_file(entry.path() / "expected.json"));
        for (const auto& [key, value] : totals.items()) CHECK(report[key] == value);
        CHECK(report["statistics"].at(0)["count"] == 6);
        const std::vector<Json> events = exported_events(copy.path());
        REQUIRE(events.size() == expected.size());
        for (size_t i = 0; i < events.size(); ++i)  // later releases may add keys
            for (const auto& [key, value] : expected[i].items()) CHECK(events[i][key] == value);
    }
    CHECK(versions >= 1);
}

TEST_CASE("the stored trace with stacks and samples keeps its lines and their times") {
    const fs::path stored = source_dir() / "tests/traces/stacks-1";
    const Scratch copy;
    fs::copy(stored, copy.path());
    const Json report = json_report(copy.path());
    const Json expected = Json::parse(read_file(stored / "expected.json"));
    for (const char* key : {"events", "samples", "complete", "user_ns"})
        CHECK(report[key] == expected.at(key));
    REQUIRE(report["lines"].size() == expected.at("lines").size());
    for (size_t i = 0; i < report["lines"].size(); ++i)
        for (const auto& [key, value] : expected["lines"][i].items())
            CHECK(report["lines"][i][key] == value);
}
