// The SDK as an outsider meets it: installed, moved, and followed by its tutorial.
#include "installation.hpp"

using namespace testing;

namespace {

std::vector<fs::path> libraries_in_programs() {
    std::vector<fs::path> libraries{build_dir() / "lib/libkeel.so"};
    for (const char* folder : {"lib/keel/plugins", "lib/keel/on-request", "lib/keel/shims"})
        if (fs::exists(build_dir() / folder))
            for (const auto& entry : fs::directory_iterator(build_dir() / folder))
                libraries.push_back(entry);
    return libraries;
}

/// A Perfetto export without its compression.
std::string unpacked(const fs::path& path) {
    return run({"python3", source_dir() / "tests/e2e/export/unpack_perfetto.py", path}).out;
}

}  // namespace

TEST_CASE("the tutorial's commands work") {
    const Installation keel;
    const Result result = keel.shell(shell_blocks(source_dir() / "docs/writing-plugins.md"));
    CHECK_CONTAINS(unpacked(keel.scratch / "first/trace.pftrace"), "hello from hello");
    CHECK_CONTAINS(result.out, "\"kind\":\"hello.listing\"");
    CHECK_CONTAINS(result.out, "\"entries\":5");
}

TEST_CASE("the commands for writing an analyser work") {
    CHECK_CONTAINS(Installation().shell(shell_blocks(source_dir() / "docs/analysers.md")).out,
                   "\"slow.spans\": []");
}

TEST_CASE("the commands for writing a shim work, in C and in C++") {
    const Installation keel;
    const std::string script = shell_blocks(source_dir() / "docs/shims.md");
    const Result result = keel.shell(script + R"(
        keel plugin new in-c --kind shim --lang c
        cmake -S in-c -B in-c/build -DCMAKE_C_FLAGS='-Wall -Wextra -Werror'
        cmake --build in-c/build; ctest --test-dir in-c/build --output-on-failure
        LD_PRELOAD=$PWD/in-c/build/shims/libin-c-shim.so sleep 0.01)");
    CHECK_CONTAINS(result.out, "\"asked\":200000000");
}

TEST_CASE("io-tracer and its analysis build on the installed SDK alone") {
    const Installation keel;
    fs::copy(source_dir() / "plugins/io-tracer", keel.scratch / "io", fs::copy_options::recursive);
    const Result result = keel.shell(R"(
        rm moved/lib/keel/{on-request/io-tracer,analysers/io-analysis,shims/libkeel-io}.so
        cmake -S io -B io/build -DCMAKE_{C,CXX}_FLAGS='-Wall -Werror' >&2; cmake --build io/build >&2
        printf 'plugin_path = ["io/build"]\n[plugins.io-tracer]' > keel.toml
        keel run -q -c keel.toml -o t -f none -- )" +
                                     built("io-user").string() + R"( small .
        keel report t -c keel.toml --json)");
    const Json row = Json::parse(result.out)["io.by_line"].at(0);
    CHECK(row["bytes"] == 480'000);
    CHECK_CONTAINS(row["location"].get<std::string>(), "user.c:");
}

TEST_CASE("every kind of new plugin is short, and builds and passes its own tests") {
    const Installation keel;
    for (const std::string choice : {"c source", "c subscriber", "c exporter", "c++ subscriber",
                                     "c++ exporter", "c analyser", "c++ analyser"}) {
        CAPTURE(choice);
        const Result result = keel.shell("set " + choice + R"(; rm -rf mine
            keel plugin new mine --lang $1 --kind $2
            cmake -S mine -B mine/build -DCMAKE_BUILD_TYPE=Debug -DCMAKE_{C,CXX}_FLAGS='-Wall -Werror'
            cmake --build mine/build; ctest --test-dir mine/build --output-on-failure
            test $(cat mine/mine.c* | wc -l) -lt $([ $2 = analyser ] && echo 60 || echo 40))");
        CHECK_CONTAINS(result.out, "0 tests failed out of 2");
    }
    CHECK(keel.shell("keel plugin new mine 2>&1 || echo $?").out ==
          "keel: ./mine exists already\n2\n");
    CHECK(testing::keel({"plugin", "new", "../up"}).status == 2);
}

TEST_CASE("the examples build against the installed SDK, and their events reach every format") {
    const Installation keel;
    const Result result = keel.shell(R"(cp -r moved/share/keel/examples .
        cmake -S examples -B examples/build -DCMAKE_{C,CXX}_FLAGS="-Wall -Werror"
        cmake --build examples/build
        for plugin in examples/build/*.so; do keel plugin check $plugin; done
        examples/build/own-tool; test ! -e keel-own-tool-*
        keel run -c examples/keel.toml -o t -f folded,perfetto,jsonl,chrome,sqlite,csv \
            -s plugins.slow-events.kinds=test.outer -s plugins.slow-events.longer_than=1ms -- )" +
                                     built("recorder").string() + " nested");
    CHECK_CONTAINS(result.out, "step 2 took");
    CHECK_CONTAINS(result.err, "slow-events: test.outer outer took");
    CHECK_CONTAINS(read_file(keel.scratch / "t/trace.folded"), "outer;step ");
    write_file(keel.scratch / "t/packets", unpacked(keel.scratch / "t/trace.pftrace"));
    for (const char* file : {"trace.jsonl", "packets", "trace.json", "trace.db", "csv"}) {
        CAPTURE(file);
        CHECK(run({"grep", "-rq", "slow", keel.scratch / "t" / file}).status == 0);
        CHECK(run({"grep", "-rq", "memory", keel.scratch / "t" / file}).status == 0);
    }
    const Json readings = json_report(keel.scratch / "t")["readings"];
    CHECK(readings.back()["kind"] == "usage.memory");
    CHECK(readings.back()["min"] > 100'000);
}

TEST_CASE("a new analyser, and the example, reach the summary, the report, the page and the diff") {
    const Installation keel;
    write_file(keel.scratch / "app.c", R"(#include <keel/markers.h>
        #include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char** argv) {
            keel_range_push("checkpoint 1");
            usleep(1000 * atoi(argv[argc - 1]));
            keel_range_pop();
        })");
    static_cast<void>(keel.shell(R"(cc -I moved/include app.c -o app
        test $(wc -l < moved/share/keel/examples/side-work.cpp) -lt 60
        keel plugin new in-c --lang c --kind analyser
        keel plugin new in-cpp --kind analyser
        cp -r moved/share/keel/examples side-work
        for name in in-c in-cpp side-work; do
            cmake -S $name -B $name/build && cmake --build $name/build -t $name
            echo "plugin_path = ['$name/build']" > $name.toml
        done)"));
    for (const auto& [name, title] : {std::pair<std::string, std::string>{"in-c", "Long spans"},
                                      {"in-cpp", "Long spans"},
                                      {"side-work", "Side work"}}) {
        const auto with_it = [&, config = name + ".toml"](const std::string& command) {
            return keel.shell("c=" + config + "; " + command);
        };
        CHECK_CONTAINS(with_it("rm -rf a b; keel run -c $c -o a -- ./app 100").err,
                       "\n" + title + "\n");
        CHECK_CONTAINS(with_it("keel report a -c $c").out, "in its call of usleep; checkpoint 1");
        const std::string page = with_it("keel report a -c $c --html -").out;
        CHECK_CONTAINS(page, title);
        CHECK_CONTAINS(page, R"("kind":")" + name + ".");
        const Json report = Json::parse(with_it("KEEL_CONFIG=$c keel report a --json").out);
        CHECK(report["findings"].at(0)["kind"].get<std::string>().starts_with(name + "."));
        CHECK(report["findings"][0]["time_ns"] == report["ranges"][0]["total_ns"]);
        CHECK_CONTAINS(with_it("keel run -q -o b -- ./app 900; keel diff a b -c $c").out,
                       name + ".");
        // A trace names no code to load.
        CHECK_FALSE(contains(with_it("keel report a --json").out, name));
    }
    const Result stale = keel.shell(
        "KEEL_CONFIG=gone.toml keel report a; keel report a -c gone.toml || echo status $?");
    CHECK_CONTAINS(stale.err, "going on without KEEL_CONFIG");
    CHECK_CONTAINS(stale.out, "Ranges");
    CHECK_CONTAINS(stale.out, "status 2");
}

TEST_CASE("keel plugin check explains each failure") {
    const std::map<std::string, std::string> failures{
        {"plugins/newer-major", "built for interface 7.3"},
        {"plugins/no-entry", "does not export keel_plugin_entry"},
        {"plugins/bad-schema", "a name of its own"},
        {"plugins/failing", "the widget is unplugged"},
        {"unruly/leaky", "(counter)"},
        {"unruly/crashing", "crashed (Aborted) at exit"},
        {"unruly/noisy", "signals handled or ignored"},
        {"unruly/threaded", "a forked child crashed"}};
    for (const auto& [library, cause] : failures) {
        const Result result = keel({"plugin", "check", built(library + ".so")});
        CHECK(result.status == 1);
        CHECK_CONTAINS(result.out, cause);
    }
}

TEST_CASE("our own plugins keep the contract") {
    for (const char* folder :
         {"lib/keel/plugins", "lib/keel/on-request", "lib/keel/exporters", "lib/keel/analysers"}) {
        for (const auto& entry : fs::directory_iterator(build_dir() / folder)) {
            const Result result = keel({"plugin", "check", entry.path()});
            CHECK_MESSAGE(result.status == 0, entry.path().string(), "\n", result.out);
        }
    }
}

TEST_CASE("what enters a program needs only the C library") {
    for (const fs::path& library : libraries_in_programs()) {
        const Result extra = run(
            {"sh", "-c", "readelf -d \"$0\" | grep NEEDED | grep -vE '(libc|libm|ld-linux.*)\\.so'",
             library});
        CHECK_MESSAGE(extra.out.empty(), library.string(), " needs\n", extra.out);
    }
}

TEST_CASE("the layers include only what they may, and the core names no plugin") {
    const auto matches = [](const std::string& pattern, const std::string& folder) {
        const Result result = run({"grep", "-rnE", "--include=*.?pp", "--include=*.[ch]", pattern,
                                   source_dir() / folder});
        CHECK(result.status != 2);
        return result.out;
    };
    CHECK(matches("#include [<\"](toml|boost|hsa|config/|loader/|trace/)", "core/runtime") == "");
    CHECK(matches("#include [<\"](runtime|config|loader|format|trace|analysis)/|#include \"\\.\\./",
                  "plugins") == "");
    CHECK(matches("#include <(runtime|loader)/", "tools/trace") == "");
    for (const char* folder : {"core", "tools", "base"})
        CHECK(matches("#include <(support|exporting|importing)/", folder) == "");
    CHECK(matches("#include <(runtime|config|loader|format|trace|analysis)/", "base") == "");
    CHECK(matches("gpusim", "plugins") == "");
    for (const auto& entry : fs::directory_iterator(source_dir() / "plugins"))
        CHECK(matches("\"" + entry.path().filename().string() + "\"", "core") == "");
}
