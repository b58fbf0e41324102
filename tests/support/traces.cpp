#include <sstream>
#include <testing/traces.hpp>

namespace testing {
namespace {

std::string output_of(const Arguments& arguments) {
    const Result result = keel(arguments);
    REQUIRE_MESSAGE(result.status == 0, "keel ", arguments.front(), ": ", result.err);
    return result.out;
}

}  // namespace

Via either_way() {
    if (const char* only = getenv("KEEL_TEST_VIA"))
        return only == std::string("preload") ? Via::preload : Via::keel_run;
    Via via = Via::keel_run;
    SUBCASE("under keel run") { via = Via::keel_run; }
    SUBCASE("under bare LD_PRELOAD") { via = Via::preload; }
    return via;
}

Trace::Trace(const Recording& recording) {
    const std::string config = scratch_ / "keel.toml";
    write_file(config, "plugin_path = [\"" + built("plugins").string() + "\"]\n" +
                           recording.config + "\n[output]\ndirectory = \"" + directory().string() +
                           "\"\nformats = []\n");
    Arguments command = recording.wrapper;
    // The shell keeps whatever the wrapper preloads.
    const Arguments launcher =
        recording.via == Via::keel_run
            ? Arguments{build_dir() / "bin/keel", "run", "-c", config, "--"}
            : Arguments{"sh", "-c",
                        R"(export KEEL_CONFIG="$1" LD_PRELOAD="$0 $LD_PRELOAD"; shift; exec "$@")",
                        build_dir() / "lib/libkeel.so", config};
    command.insert(command.end(), launcher.begin(), launcher.end());
    command.insert(command.end(), recording.program.begin(), recording.program.end());
    result_ = run(command, recording.env, scratch_.path());
}

const std::vector<Json>& Trace::events() const {
    if (!exported_) {
        INFO("the run wrote: ", result_.err);
        events_ = exported_events(directory());
        for (size_t i = 0; i < events_.size(); ++i)
            index_[{events_[i]["process"], events_[i]["id"]}] = i;
        exported_ = true;
    }
    return events_;
}

std::vector<Json> Trace::events(const std::string& kind, const std::string& name) const {
    std::vector<Json> chosen;
    for (const Json& event : events())
        if (event["kind"] == kind && (name.empty() || event["name"] == name))
            chosen.push_back(event);
    return chosen;
}

Json Trace::find(const Json& near, const Json& id) const {
    const std::vector<Json>& all = events();
    const auto found = id.is_number() ? index_.find({near["process"], id}) : index_.end();
    return found == index_.end() ? Json() : all[found->second];
}

Json Trace::report() const { return json_report(directory()); }
std::string Trace::report_text() const { return output_of({"report", directory()}); }

std::vector<Json> parse_lines(const std::string& text) {
    std::vector<Json> values;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) values.push_back(Json::parse(line));
    return values;
}

std::vector<Json> exported_events(const fs::path& trace) {
    return parse_lines(output_of({"export", trace, "-f", "jsonl", "-o", "-"}));
}

Json json_report(const fs::path& trace) {
    return Json::parse(output_of({"report", trace, "--json"}));
}

int64_t duration_ns(const Json& event) {
    return event["end_ns"].get<int64_t>() - event["begin_ns"].get<int64_t>();
}

}  // namespace testing
