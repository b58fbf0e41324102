#include <config/job.hpp>
#include <config/settings.hpp>
#include <random>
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
        {"buffer.size = 32MiB", "not valid TOML"}};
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
                                          {"buffer.size=2MiB", "output.formats=a,b",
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
    CHECK_THROWS_AS(document.add_file(scratch / "absent"), Error);
    CHECK_THROWS_AS(document.add_file(scratch.path()), Error);
}

TEST_CASE("a config past the limits is refused") {
    CHECK_CONTAINS(fault_in(std::string(300000, '#')), "at most 256 KiB");
    std::string deep = "a";
    for (int i = 0; i < 100000; ++i) deep += ".a";
    CHECK_CONTAINS(fault_in(deep + " = 1"), "nesting");
    CHECK_CONTAINS(fault_in("a = " + std::string(100000, '[')), "not valid TOML");
}

TEST_CASE("a mangled config is either understood or refused") {
    const std::string clean = testing::read_file(testing::source_dir() / "config/default.toml");
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 2000; ++round) {
        std::string text = clean;
        for (int edit = 0; edit < 3; ++edit)
            text[random() % text.size()] = "[]{}=\".,#\n 0aM\xff"[random() % 15];
        refused += fault_in(text) != "no fault";
    }
    CHECK(refused > 500);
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
}
