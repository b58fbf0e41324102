#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <config/job.hpp>
#include <config/settings.hpp>
#include <functional>
#include <testing/testing.hpp>

using namespace keel::config;

namespace {

Settings settings_of(const std::string& toml, const std::vector<std::string>& assignments = {}) {
    Document document;
    document.add_text(toml, "f.toml");
    for (const std::string& assignment : assignments) document.set(assignment);
    return Settings(document);
}

std::string fault_in(const std::string& toml, const std::vector<std::string>& assignments = {}) {
    try {
        settings_of(toml, assignments);
        return "no fault";
    } catch (const Error& error) {
        return error.what();
    }
}

std::string repeated(const std::string& part, size_t count) {
    std::string text;
    while (count-- > 0) text += part;
    return text;
}

Job job_with(const testing::Environment& variables) {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    Job job = current_job();
    for (const auto& [name, value] : variables) unsetenv(name.c_str());
    return job;
}

}  // namespace

TEST_CASE("sizes and durations read as people write them") {
    const std::map<std::string, int64_t> sizes{{"\"32MiB\"", 33554432},    {"\"32 mib\"", 33554432},
                                               {"\"1.5GiB\"", 1610612736}, {"\"2MB\"", 2000000},
                                               {"\"64K\"", 65536},         {"131072", 131072}};
    for (const auto& [text, bytes] : sizes)
        CHECK(settings_of("buffer.size = " + text).buffer["size"].view.integer == bytes);
    CHECK(parse_duration("1.5s", "") == 1'500'000'000);
    CHECK(parse_duration("2 min", "") == 120'000'000'000);
    CHECK(parse_duration("0", "") == 0);
    CHECK_THROWS_AS(parse_duration("5", ""), Error);
}

TEST_CASE("a fault gives its line and what was probably meant") {
    const std::vector<std::pair<std::string, std::string>> faults{
        {"[bufer]", "did you mean \"buffer\"?"},
        {"[ompt]", "did you mean [plugins.ompt]?"},
        {"enabel = []", "did you mean \"enable\"?"},
        {"size = \"1MiB\"", "did you mean buffer.size?"},
        {"log.enable = []", "above the first table"},
        {"plugins = [\"ompt\"]", "did you mean enable"},
        {"plugins.ompt = true", "did you mean [plugins.ompt]?"},
        {"buffer.when_full = \"dorp\"", "did you mean \"drop\"?"},
        {"buffer.size = \"32MiBs\"", "did you mean \"32MiB\"?"},
        {"buffer.size = 64", "did you mean \"64MiB\"?"},
        {"buffer.size = \"-1MiB\"", "a number from 0 up"},
        {"buffer.size = \"99999999999TiB\"", "too large"},
        {"buffer.size = true", "must be a size, not a boolean"},
        {"output.formats = \"jsonl\"", "did you mean formats = [\"jsonl\"]?"},
        {"output.directory = \"{progam}\"", "did you mean \"{program}\"?"},
        {"buffer.size = 32MiB", "not valid TOML"},
        {"output.directory = 1\u00e9", "not valid TOML"},
        {"[ #", "not valid TOML"}};
    for (const auto& [line, hint] : faults) {
        const std::string message = fault_in("# a comment\n" + line);
        CHECK_CONTAINS(message, "f.toml:2: ");
        CHECK_CONTAINS(message, hint);
    }
}

TEST_CASE("a file from Windows gives the same settings") {
    CHECK(settings_of("\xef\xbb\xbf# note\r\n[buffer]\r\nsize = \"1MiB\"\r\n").to_toml({}, true) ==
          settings_of("[buffer]\nsize = \"1MiB\"").to_toml({}, true));
}

TEST_CASE("assignments outrank the file and need no quotes") {
    const Settings settings = settings_of("[buffer]\nsize = \"1MiB\"\nwhen_full = \"drop\"",
                                          {"buffer.size=2MiB", "output.formats=a, b",
                                           "output.directory=2024", "events.include=[\"x,y\"]"});
    CHECK(settings.buffer["size"].view.integer == 2 << 20);
    CHECK(settings.buffer["when_full"].text == "drop");
    CHECK(settings.output["formats"].items == std::vector<std::string>{"a", "b"});
    CHECK(settings.output["directory"].text == "2024");
    CHECK(settings.events["include"].items == std::vector<std::string>{"x,y"});
    CHECK_CONTAINS(fault_in("", {"buffer.sise=1"}), "-s buffer.sise=1: unknown key");
    CHECK_CONTAINS(fault_in("", {"buffer"}), "KEY=VALUE");
}

TEST_CASE("the plugin path is relative to the file") {
    const testing::Scratch scratch;
    testing::write_file(scratch / "sub/k.toml", "plugin_path = [\"../mine\"]");
    Document document;
    document.add_file(scratch / "sub/k.toml");
    CHECK(Settings(document).plugin_path == std::vector<std::string>{scratch / "mine"});
    CHECK(settings_of("plugin_path = ['']").plugin_path ==
          std::vector<std::string>{std::filesystem::current_path() / ""});
}

TEST_CASE("each limit holds at its edge, and is refused past it") {
    const auto keys = [](size_t count) {
        std::string text = "[plugins.p]\n";
        for (size_t i = 2; i < count; ++i) text += "k" + std::to_string(i) + " = 1\n";
        return text;
    };
    const struct {
        size_t edge;
        std::function<std::string(size_t)> text;
        const char* refusal;
    } cases[] = {
        {256 << 10, [](size_t n) { return repeated("#", n); }, "at most 256 KiB"},
        {2048, keys, "f.toml:2048: more than 2048 keys"},
        {8, [](size_t n) { return "plugins" + repeated(".a", n - 1) + " = 1"; }, "8 levels"},
        {8, [](size_t n) { return "[plugins" + repeated(".'a'", n - 1) + "]"; }, "8 levels"},
        {8, [](size_t n) { return "plugins.p.a = " + repeated("[", n) + repeated("]", n); },
         "8 levels"},
        {16 << 10, [](size_t n) { return "output.directory = '" + repeated(".", n) + "'"; },
         "output.directory is longer than 16 KiB"},
        {16 << 10, [](size_t n) { return "enable = ['" + repeated("[", n) + "']"; },
         "enable is longer than 16 KiB"},
        {4096, [](size_t n) { return "enable = [" + repeated("'a.b',", n) + "]"; },
         "enable has more than 4096 items"}};
    for (const auto& limit : cases) {
        CHECK(fault_in(limit.text(limit.edge)) == "no fault");
        CHECK_CONTAINS(fault_in(limit.text(limit.edge + 1)), limit.refusal);
    }
    CHECK_CONTAINS(fault_in("", {"enable=" + repeated("a,", 4097)}), "more than 4096 items");
}

TEST_CASE("no nesting overflows a small stack, whatever text or comment comes before it") {
    const auto body = [](void*) -> void* {
        const std::string key = "a" + repeated(".a", 7);
        CHECK(fault_in("[plugins" + repeated(".a", 7) + "]\n" + repeated(key + " = {", 8) +
                       repeated("}", 8)) == "no fault");
        for (const std::string& deep :
             {"a" + repeated(".a", 100'000) + " = 1", "[a" + repeated(".'#,'", 40'000) + "]",
              "[[a" + repeated(".a", 100'000) + "]]", "a = " + repeated("[", 100'000),
              repeated("a={", 50'000)})
            for (const std::string before :
                 {"", "# it's", R"(b = 'C:\')", R"(b = "\"#")", "b = ''", "b = '''a''''",
                  R"(b = """\""" """"")", "b = [\n1.5,\n]"})
                CHECK_CONTAINS(fault_in(before + "\n" + deep), "8 levels of nesting");
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, &attributes, body, nullptr) == 0);
    pthread_join(thread, nullptr);
}

TEST_CASE("a config that is no file is refused without a wait") {
    const auto fault_of = [](const std::string& path) -> std::string {
        try {
            Document document;
            document.add_file(path);
            return Settings(document).buffer["when_full"].text;
        } catch (const Error& error) {
            return error.what();
        }
    };
    const testing::Scratch scratch;
    const std::string fifo = scratch / "fifo";
    REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
    CHECK_CONTAINS(fault_of(fifo), "a pipe that nothing writes to");
    CHECK_CONTAINS(fault_of(scratch.path()), "it is a directory");
    CHECK_CONTAINS(fault_of(scratch / "absent"), "No such file");
    CHECK_CONTAINS(fault_of("/dev/zero"), "it is a device");
    CHECK(fault_of("/dev/null") == "wait");
    testing::write_file(scratch / "huge", "");
    std::filesystem::resize_file(scratch / "huge", uint64_t{1} << 34);
    CHECK_CONTAINS(fault_of(scratch / "huge"), "at most 256 KiB");

    // As from the shell's <(...). A profiled program must not lose its input to the variable.
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    REQUIRE(write(ends[1], "buffer.when_full = 'drop'", 25) == 25);
    close(ends[1]);
    const std::string piped = "/dev/fd/" + std::to_string(ends[0]);
    setenv(variable::config, piped.c_str(), 1);
    CHECK_CONTAINS(fault_of(piped), "only one process could read");
    unsetenv(variable::config);
    CHECK(fault_of(piped) == "drop");
    close(ends[0]);
}

TEST_CASE("text reaches the program as it was given, or is refused before") {
    const std::string awkward = "a\"\\\t\n\x7f\u00e9\u2028";
    const Settings given = settings_of("", {"output.directory=" + awkward});
    CHECK(settings_of(given.to_toml({}, false)).output["directory"].text == awkward);
    CHECK(settings_of("output.directory = \"\"\"a\\\n \u00e9\"\"\"").output["directory"].text ==
          "a\u00e9");
    CHECK_CONTAINS(fault_in("", {"output.directory=caf\xe9"}), "is not UTF-8");
    CHECK_CONTAINS(fault_in("enable = [\"a\\u0000b\"]"), "NUL");
    CHECK_CONTAINS(fault_in("buffer.size = \"1MiB\\u0000\""), "NUL");
    CHECK_CONTAINS(fault_in("['']\nenable = []"), "a table needs a name");
    CHECK_CONTAINS(fault_in("", {"#buffer.size=1MiB"}), "KEY=VALUE");
}

TEST_CASE("launchers give ranks, and tell their launches apart") {
    const testing::Environment step{{"SLURM_PROCID", "3"},
                                    {"SLURM_STEP_NUM_TASKS", "8"},
                                    {"SLURM_JOB_ID", "5"},
                                    {"SLURM_STEP_ID", "0"}};
    const auto with = [&](const char* name, const char* value) {
        testing::Environment changed = step;
        changed[name] = value;
        return job_with(changed);
    };
    const Job job = job_with(step);
    CHECK(job.rank == 3);
    CHECK(job.rank_count == 8);
    CHECK_FALSE(job.launch_id.empty());
    CHECK(with("SLURM_PROCID", "4").launch_id == job.launch_id);
    CHECK(with("SLURM_STEP_ID", "1").launch_id != job.launch_id);
    CHECK(with("SLURM_RESTART_COUNT", "1").launch_id != job.launch_id);
    CHECK(with("SLURM_STEP_ID", "4294967290").rank == -1);  // salloc's shell
    CHECK(with("SLURM_PTY_PORT", "1234").rank == -1);
    CHECK(with("OMPI_COMM_WORLD_RANK", "6").rank == 6);
    CHECK(job_with({{"RANK", "2"}}).rank == -1);  // too common a name to trust alone
    CHECK(job_with({{"RANK", "2"}, {"WORLD_SIZE", "4"}}).rank == 2);
    for (const char* other : {"2nd", "", "-2", "99999999999"}) {
        CHECK(job_with({{"RANK", other}, {"WORLD_SIZE", "4"}}).rank == -1);
        CHECK(job_with({{"RANK", "2"}, {"WORLD_SIZE", other}}).rank == -1);
    }
}
