// Which events a program gives, and how they are linked and timed.
#include <set>
#include <sstream>

#include "common.hpp"

using namespace testing;

namespace {

using Counts = std::map<std::string, int>;

/// By kind and, where there is one, by the argument that says what sort it is.
Counts count_events(const Trace& trace) {
    Counts counts;
    for (const Json& event : trace.events()) {
        std::string key = event["kind"];
        if (!key.starts_with("ompt.")) continue;
        key.erase(0, 5);
        for (const char* name : {"kind", "work_type", "prior_task_status", "optype"})
            if (event["args"].contains(name)) key += " " + event["args"][name].get<std::string>();
        ++counts[key.starts_with("work loop") ? "work loop" : key];
    }
    return counts;
}

/// What a tool that only counts sees of constructs.c, with a begin and its end as one.
Counts expected_constructs(bool gcc) {
    Counts counts{{"thread", 2},
                  {"parallel", 1},
                  {"implicit_task", 3},
                  {"task_create", 7},
                  {"task", 7},
                  {"task_schedule switch", 7},
                  {"task_schedule complete", 6},
                  {"task_schedule cancel", 1},
                  {"dependences", 2},
                  {"task_dependence", 1},
                  {"cancel", 1},
                  {"work loop", 4},
                  {"work sections", gcc ? 0 : 2},
                  {"work single_executor", 1},
                  {"work single_other", 1},
                  {"work taskloop", 1},
                  {"masked", gcc ? 0 : 1},
                  {"flush", gcc ? 0 : 2},
                  {"error", gcc ? 0 : 1},
                  {"dispatch ws_loop_chunk", 10},
                  {"dispatch section", gcc ? 0 : 2},
                  {"dispatch taskloop_chunk", 4},
                  {"lock_init nest_lock", 1},
                  {"lock_destroy nest_lock", 1},
                  {"mutex_acquire nest_lock", 4},
                  {"mutex_acquired nest_lock", 2},
                  {"mutex_released nest_lock", 2},
                  {"nest_lock", 2}};
    for (const std::string kind : {"mutex_acquire", "mutex_acquired", "mutex_released"}) {
        counts[kind + " ordered"] = 8;
        counts[kind + " atomic"] = gcc ? 2 : 0;
    }
    for (const std::string kind : {"sync_region", "sync_region_wait"}) {
        counts[kind + " barrier_explicit"] = gcc ? 0 : 2;
        counts[kind + " barrier_implicit_workshare"] = gcc ? 0 : 8;
        counts[kind + " barrier_implementation"] = gcc ? 10 : 2;
        counts[kind + " barrier_implicit_parallel"] = 2;
        counts[kind + " taskwait"] = 1;
        counts[kind + " taskgroup"] = 2;
    }
    std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
    return counts;
}

void check_all_ended(const Trace& trace) {
    for (const Json& event : trace.events())
        if (event["end_ns"].is_null()) FAIL_CHECK("never ended: ", event.dump());
}

/// Every implicit task lies within the region that is its parent, and a worker's ends with it.
void check_regions_hold_their_tasks(const Trace& trace) {
    for (const Json& task : trace.events("ompt.implicit_task")) {
        if (task["name"] == "initial_task") continue;
        const Json region = trace.parent_of(task);
        INFO(task.dump(), " in ", region.dump());
        REQUIRE(region["kind"] == "ompt.parallel");
        CHECK(begin_of(task) >= begin_of(region));
        CHECK(end_of(task) <= end_of(region));
        if (task["args"]["index"] != 0) CHECK(end_of(task) == end_of(region));
    }
}

const Environment cancellation{{"OMP_CANCELLATION", "true"}};

}  // namespace

TEST_CASE("every construct gives its exact number of events") {
    if (!present(built("omp-constructs"))) return;
    const Trace trace({{built("omp-constructs")},
                       "[plugins.ompt]\ncategories = [\"all\"]",
                       either_way(),
                       cancellation});
    CHECK(trace.result().out == "sum=57 wide=2\n");
    CHECK(Json(count_events(trace)) == Json(expected_constructs(false)));
    check_all_ended(trace);
    CHECK(trace.report()["complete"] == true);

    const Json region = trace.events("ompt.parallel").at(0);
    CHECK(region["args"]["requested_parallelism"] == 2);
    CHECK(region["args"]["flags"] == Json{"invoker_runtime", "team"});
    CHECK(region["args"]["enter_frame"] != "0x0");
    CHECK(trace.events("ompt.task_create").at(0)["args"].contains("exit_frame"));
    CHECK(trace.parent_of(region)["name"] == "initial_task");
    const Json error = trace.events("ompt.error").at(0)["args"];
    CHECK(error["severity"] == "warning");
    CHECK(error["message"] == "deliberate warning");
    CHECK(trace.events("ompt.cancel").at(0)["args"]["flags"] == Json{"taskgroup", "activated"});
    // The runtime gives an address of its own for a taskloop and its tasks.
    for (const Json& task : trace.events("ompt.task"))
        CHECK(task["args"]["codeptr_ra"]["function"] == "main");
}

TEST_CASE("a GCC program on libomp gives its exact number of events") {
    if (!present(built("omp-constructs-gcc"))) return;
    const Via via = either_way();
    Environment env = libomp_for(via);
    env.insert(*cancellation.begin());
    const Trace trace(
        {{built("omp-constructs-gcc")}, replace_libgomp + "categories = [\"all\"]", via, env});
    CHECK(trace.result().out == "sum=57 wide=2\n");
    CHECK(Json(count_events(trace)) == Json(expected_constructs(true)));
    check_all_ended(trace);
    // GCC reports no end of a single: the next barrier ends it, and is not inside it.
    for (const Json& barrier : trace.events("ompt.sync_region", "barrier_implicit_parallel"))
        CHECK(trace.parent_of(barrier)["kind"] == "ompt.implicit_task");
}

TEST_CASE("chunks and flushes are opt-in, and categories can be chosen") {
    if (!present(built("omp-constructs"))) return;
    Counts expected = expected_constructs(false);
    std::string config;
    SUBCASE("the default") {
        std::erase_if(expected, [](const auto& entry) {
            return entry.first.starts_with("dispatch") || entry.first == "flush";
        });
    }
    SUBCASE("barriers alone") {
        config = "[plugins.ompt]\ncategories = [\"barriers\"]";
        std::erase_if(expected, [](const auto& entry) { return !entry.first.starts_with("sync"); });
    }
    const Trace trace({{built("omp-constructs")}, config, Via::keel_run, cancellation});
    CHECK(Json(count_events(trace)) == Json(expected));
    check_all_ended(trace);
}

TEST_CASE("tasks link to their creation and dependences") {
    if (!present(built("omp-constructs"))) return;
    const Trace trace({{built("omp-constructs")}, "", Via::keel_run, cancellation});
    const std::vector<Json> clauses = trace.events("ompt.dependences");
    REQUIRE(clauses.size() == 2);
    CHECK(clauses[0]["args"]["types"] == Json{"inout"});  // Clang treats "out" as this
    CHECK(clauses[1]["args"]["types"] == Json{"in"});
    CHECK(clauses[0]["args"]["variables"] == clauses[1]["args"]["variables"]);
    const Json edge = trace.events("ompt.task_dependence").at(0)["args"];
    CHECK(edge["src_task"] == clauses[0]["args"]["task"]);
    CHECK(edge["sink_task"] == clauses[1]["args"]["task"]);

    std::map<Json, Json> slices;
    for (const Json& slice : trace.events("ompt.task")) {
        const Json creation = trace.find(slice, slice["args"]["task"]);
        REQUIRE(creation["kind"] == "ompt.task_create");
        CHECK(creation["args"]["codeptr_ra"] == slice["args"]["codeptr_ra"]);
        slices[creation["id"]] = slice;
    }
    CHECK(slices.size() == 7);
    CHECK(end_of(slices[edge["src_task"]]) <= begin_of(slices[edge["sink_task"]]));
}

TEST_CASE("recursive tasks are all recorded, and nest on their threads") {
    if (!present(built("omp-load"))) return;
    constexpr int spawning_calls = 88;  // fib(10) makes F(11) - 1 of them
    for (const std::string load : {"fib", "untied", "depend"})
        for (const std::string threads : {"1", "3"}) {
            INFO(load, " on ", threads);
            const Trace trace({{built("omp-load"), load, threads, "10"}});
            const int tasks = spawning_calls * (load == "depend" ? 3 : 2);
            Counts counts = count_events(trace);
            CHECK(printed(trace, "answer") == 55);
            CHECK(counts["task_create"] == tasks);
            CHECK(counts["task_schedule complete"] == tasks);
            CHECK(counts["sync_region taskwait"] == spawning_calls);
            CHECK(counts["dependences"] == (load == "depend" ? tasks : 0));
            // Clang has an untied task give its thread back once, at its start.
            CHECK(counts["task"] == (load == "untied" ? 2 * tasks : tasks));
            check_all_ended(trace);
            check_regions_hold_their_tasks(trace);
        }
}

TEST_CASE("a worker's part of a region ends when the region does") {
    if (!present(built("omp-planted"))) return;
    for (const std::string scene : {"imbalance", "shrinking", "nested"}) {
        INFO(scene);
        const Trace trace({{built("omp-planted"), scene}});
        CHECK(!trace.events("ompt.parallel").empty());
        check_all_ended(trace);
        check_regions_hold_their_tasks(trace);
    }
}

TEST_CASE("a target region encloses its transfers and its launch") {
    if (!present(built("omp-target"))) return;
    const Trace trace({{built("omp-target")}, "", either_way()});
    REQUIRE(trace.result().status == 0);
    Counts counts = count_events(trace);
    for (const std::string key :
         {"target target", "target_submit", "target_data_op alloc", "target_data_op delete",
          "target_data_op transfer_to_device", "target_data_op transfer_from_device"})
        CHECK_MESSAGE(counts[key] == 3, key);
    CHECK(counts["device_load"] == 1);
    CHECK(counts["device_initialize"] >= 1);
    CHECK(counts["device_finalize"] == counts["device_initialize"]);

    for (const Json& launch : trace.events("ompt.target_submit"))
        CHECK(trace.parent_of(launch)["args"]["codeptr_ra"]["line"] == 9);
    const Json allocation = trace.events("ompt.target_data_op", "alloc").at(0);
    const Json copy = trace.events("ompt.target_data_op", "transfer_to_device").at(0);
    CHECK(trace.parent_of(copy)["kind"] == "ompt.target");
    CHECK(copy["args"]["bytes"] == 1024);
    CHECK(copy["args"]["dest_addr"] == allocation["args"]["dest_addr"]);
    // The runtime's helper threads wait in a region that is not the program's.
    CHECK(trace.report()["openmp_regions"].empty());
}

TEST_CASE("events survive however the program ends") {
    if (!present(built("omp-endings"))) return;
    const Via via = either_way();
    struct Ending {
        const char* how;
        size_t regions;
        size_t open_regions;
        size_t processes;
    };
    for (const auto& [how, regions, open_regions, processes] :
         {Ending{"exit-inside", 2, 1, 1}, Ending{"_exit", 1, 0, 1}, Ending{"atexit", 2, 0, 1},
          Ending{"fork", 2, 0, 2}, Ending{"threads", 4, 0, 1}, Ending{"hard-pause", 1, 0, 1},
          Ending{"teams", 4, 0, 1}}) {
        const std::string name = how;
        INFO(name);
        const Trace trace({{built("omp-endings"), how}, "", via});
        CHECK(trace.result().status == 3);
        size_t open = 0;
        std::set<Json> seen;
        for (const Json& region : trace.events("ompt.parallel")) {
            open += region["end_ns"].is_null();
            seen.insert(region["process"]);
        }
        CHECK(trace.events("ompt.parallel").size() == regions);
        CHECK(open == open_regions);
        CHECK(seen.size() == processes);
        if (name.find("exit-inside") == 0 || name == "_exit") continue;
        check_all_ended(trace);
        check_regions_hold_their_tasks(trace);
    }
}

TEST_CASE("directives are shown at their function and line") {
    struct Build {
        const char* compiler;
        const char* source;
    };
    for (const auto& [compiler, source] :
         {Build{"clang", "places.c"}, Build{"gcc", "places.c"}, Build{"gcc-O0", "places.c"},
          Build{"gcc-no-pie", "places.c"}, Build{"clang++", "places.cpp"},
          Build{"g++", "places.cpp"}, Build{"gfortran", "places.f90"},
          Build{"flang", "places.f90"}}) {
        const fs::path program = built(std::string("omp-places-") + compiler);
        if (!present(program)) continue;
        INFO(program);
        const fs::path file = source_dir() / "tests/programs/ompt" / source;

        std::set<std::string> expected;
        std::istringstream lines(read_file(file));
        int number = 0;
        for (std::string line; ++number, std::getline(lines, line);)
            for (const std::string kind : {" region in ", " task in "})
                if (const size_t at = line.find(kind); at != std::string::npos) {
                    std::string text = line.substr(at);
                    // Flang's debug information lacks the main program's name.
                    if (text == " region in weather" && std::string(compiler) == "flang")
                        text = " region in main";
                    expected.insert(text + ":" + std::to_string(number));
                }

        const Trace trace({{program}, replace_libgomp});
        std::set<std::string> found;
        for (const Json& event : trace.events()) {
            if (event["kind"] != "ompt.parallel" && event["kind"] != "ompt.task_create") continue;
            const Json& code = event["args"]["codeptr_ra"];
            CHECK(code["file"] == file.string());
            found.insert((event["kind"] == "ompt.parallel" ? " region in " : " task in ") +
                         code["function"].get<std::string>() + ":" + code["line"].dump());
        }
        CHECK(Json(found) == Json(expected));
    }
}
