// The OTF2 export, as otf2-print reads it.
#include "otf2.hpp"

#include <set>

#include "../mpi/launchers.hpp"

using namespace testing;

namespace {

Recording hybrid(const Arguments& arguments = {}) {
    return {.program = mpirun(2) + Arguments{built("export-hybrid")} + arguments,
            .config = "[plugins.ompt]\nreplace_libgomp = true",
            .env = {{"OMP_WAIT_POLICY", "passive"}}};
}

/// {sender, receiver, communicator, tag, bytes} of each send, or of each receive.
Json messages_of(const Json& archive, bool sends) {
    Json messages = Json::array();
    for (const Json& record : archive["records"]) {
        if (!record.contains(sends ? "Receiver" : "Sender")) continue;
        messages.push_back({sends ? record["location"] : record["Sender"],
                            sends ? record["Receiver"] : record["location"], record["Communicator"],
                            record["Tag"], record["Length"]});
    }
    return messages;
}

/// Each request is completed once, where and after it was started.
void check_requests(const Json& archive) {
    std::set<Json> active;
    for (const Json& record : archive["records"]) {
        if (!record.contains("Request")) continue;
        const Json key{record["location"], record["Request"]};
        const std::string kind = record["record"];
        if (kind == "MPI_ISEND" || kind.ends_with("_REQUEST"))
            CHECK(active.insert(key).second);
        else
            CHECK(active.erase(key) == 1);
    }
    CHECK(active.empty());
}

}  // namespace

TEST_CASE("OTF2 has each message and collective of an MPI program, with the report's traffic") {
    if (!has_otf2() || !present(built("mpi-calls-openmpi"))) return;
    const Trace trace({mpirun(2) + Arguments{built("mpi-calls-openmpi")}});
    const Json archive = otf2_of(trace.directory());
    const Json report = trace.report();
    CHECK(archive["warnings"] == "");
    check_against_report(archive, report);
    check_same_rows(messages_of(archive, true), messages_of(archive, false));
    check_requests(archive);
    CHECK(rows_where(archive["records"], "record", "MPI_REQUEST_CANCELLED").size() == 1);

    std::map<std::pair<int, int>, std::pair<uint64_t, uint64_t>> traffic;
    for (const Json& message : messages_of(archive, true)) {
        auto& [count, bytes] = traffic[{message[0], message[1]}];
        ++count;
        bytes += message[4].get<uint64_t>();
    }
    CHECK(Json(traffic) == Json::parse("[[[0, 1], [107, 944]], [[1, 0], [1, 4]]]"));
    for (const Json& row : report["traffic"])
        CHECK(Json(traffic[{row["from_rank"], row["to_rank"]}]) ==
              Json{row["messages"], row["bytes"]});

    // The ranks have changed places in this communicator, so its rank 0 is location 1.
    Json collectives = Json::array();
    for (const Json& record : rows_where(archive["records"], "location", 1))
        if (record.contains("Operation")) collectives.push_back(record);
    CHECK(columns(collectives, {"Operation", "Root", "Sent", "Received", "inside"}) ==
          Json::parse(R"([
        ["BCAST", 1, 44, 0, "MPI_Bcast"], ["ALLREDUCE", "NONE", 48, 48, "MPI_Allreduce"],
        ["ALLGATHER", "NONE", 52, 104, "MPI_Allgather"], ["ALLGATHERV", "NONE", 8, 0, "MPI_Allgatherv"],
        ["SCATTER", 0, 0, 56, "MPI_Scatter"], ["ALLTOALL", "NONE", 120, 120, "MPI_Alltoall"],
        ["ALLTOALLV", "NONE", 0, 20, "MPI_Alltoallv"], ["ALLTOALLW", "NONE", 0, 10, "MPI_Waitall"]])"));
    CHECK(archive["groups"][collectives[0]["Communicator"].get<std::string>()] == Json{0, 1});

    const Json one_rank = otf2_of(trace.directory(), {"--rank", "1"});
    CHECK(columns(one_rank["locations"], {"group"}) ==
          Json::parse(R"json([["MPI Rank 0 (not recorded)"], ["MPI Rank 1"]])json"));
    CHECK(messages_of(one_rank, false).size() == 107);
    CHECK_CONTAINS(one_rank["warnings"].get<std::string>(), "which have no events: 1");
}

TEST_CASE("OTF2 has the teams of an MPI and OpenMP program, and its rarer kinds of message") {
    if (!has_otf2() || !present(built("export-hybrid"))) return;
    const Trace trace(hybrid());
    const Json archive = otf2_of(trace.directory());
    CHECK(archive["warnings"] == "");
    check_against_report(archive, trace.report());
    check_requests(archive);
    const Json expected = Json::parse(R"([
        [0, 1, "MPI_COMM_WORLD", 1, 8], [0, 1, "MPI_COMM_WORLD", 1, 8], [0, 1, "MPI_COMM_WORLD", 1, 8],
        [0, 1, "MPI_COMM_WORLD", 2, 12], [0, 1, "MPI_COMM_WORLD", 3, 16], [0, 1, "MPI_COMM_WORLD", 4, 20],
        [0, 0, "MPI_COMM_SELF", 5, 24], [1, 1, "MPI_COMM_SELF", 5, 24]])");
    check_same_rows(messages_of(archive, true), expected);
    check_same_rows(messages_of(archive, false), expected);
    check_same_rows(columns(rows_where(archive["records"], "Operation", "GATHER"),
                            {"location", "Root", "Sent", "Received"}),
                    Json::parse("[[0, 1, 28, 0], [1, 1, 28, 56]]"));

    // A send is at the begin of its call, though the trace tells of these at the call's end.
    const Json starts =
        rows_where(rows_where(archive["visits"], "name", "MPI_Start"), "location", 0);
    CHECK(columns(rows_where(archive["records"], "record", "MPI_ISEND"), {"begin_ns"}) ==
          columns(starts, {"begin_ns"}));

    Json team_sizes = Json::array();
    for (const Json& begin : rows_where(archive["records"], "record", "THREAD_TEAM_BEGIN")) {
        const Json& members = archive["groups"][begin["Team"].get<std::string>()];
        CHECK(std::ranges::count(members, begin["location"]) == 1);
        if (begin["location"] == 1) team_sizes.push_back(members.size());
    }
    CHECK(team_sizes == Json{2, 3, 2});
    const Json loop = rows_where(archive["regions"], "role", "LOOP").at(0);
    CHECK(loop["paradigm"] == "OpenMP");
    CHECK(rows_where(archive["regions"], "kind", "ompt.parallel").at(0)["line"] == 10);
    CHECK(rows_where(archive["regions"], "name", "MPI_Gather").at(0)["role"] == "COLL_ALL2ONE");
}

TEST_CASE("OTF2 keeps two MPI jobs apart, and says what a killed one left unfinished") {
    if (!has_otf2() || !present(built("export-hybrid"))) return;
    Recording recording = hybrid();
    recording.program = Arguments{"sh", "-c", R"("$@" && "$@" kill)", "sh"} + recording.program;
    const Trace trace(recording);
    const Json archive = otf2_of(trace.directory());
    CHECK(archive["locations"][3]["group"] == "MPI Rank 1 of job 2");
    check_same_rows(messages_of(archive, true), messages_of(archive, false));
    check_same_rows(
        columns(rows_where(archive["records"], "inside", "MPI_Mrecv"), {"Sender", "location"}),
        Json::parse("[[0, 1], [2, 3]]"));
    CHECK_CONTAINS(archive["warnings"].get<std::string>(), "spans that never ended");
    CHECK_CONTAINS(archive["warnings"].get<std::string>(), "only the call is shown: 1\n");
}

TEST_CASE("OTF2 has every span and instant at its time, however they overlap") {
    if (!has_otf2()) return;
    const Trace trace(events_of("shapes"));
    const Json archive = otf2_of(trace.directory());
    Json ended = Json::array();
    Json unfinished = Json::array();
    for (const Json& event : trace.events()) {
        if (event["kind"] == "t.level" || event["kind"] == "t.load" || event["kind"] == "t.device")
            continue;
        (event["end_ns"].is_null() ? unfinished : ended).push_back(event);
    }
    Json closed = Json::array();
    Json flagged = Json::array();
    for (const Json& visit : archive["visits"])
        (visit["args"].contains("never_ended") ? flagged : closed).push_back(visit);
    const std::vector<std::string> keys{"kind", "name", "begin_ns", "end_ns"};
    check_same_rows(columns(closed, keys), columns(ended, keys));
    check_same_rows(columns(flagged, {"name", "begin_ns"}),
                    columns(unfinished, {"name", "begin_ns"}));
    CHECK_CONTAINS(archive["warnings"].get<std::string>(), "last seen: 2\n");

    const Json values = rows_where(archive["visits"], "kind", "t.values").at(0)["args"];
    CHECK(values["large"] == UINT64_MAX);
    CHECK(values["negative"] == -5);
    CHECK(!values.contains("absent"));
    const std::string metrics =
        columns(rows_where(archive["records"], "record", "METRIC"), {"text"}).dump();
    for (const char* reading : {"INT64; 4096)", "INT64; -1)", "DOUBLE; 12.5"})
        CHECK_CONTAINS(metrics, reading);
}

TEST_CASE("OTF2 exports of the stored traces have the report's counts, times and bytes") {
    if (!has_otf2()) return;
    for (const char* name : {"format-1", "stacks-1", "h100-train"}) {
        const Scratch scratch;
        fs::copy(source_dir() / "tests/traces" / name, scratch / "trace");
        INFO(name);
        check_against_report(otf2_of(scratch / "trace"), json_report(scratch / "trace"));
    }
}

TEST_CASE("an OTF2 export of a thousand locations needs few descriptors") {
    if (!has_otf2()) return;
    const Trace trace(
        {.program = {built("export-events"), "overlaps", "1000"}, .config = "enable = []"});
    const fs::path anchor = trace.directory().parent_path() / "wide.otf2";
    checked_output({"prlimit", "--nofile=32", build_dir() / "bin/keel", "export", trace.directory(),
                    "-f", "otf2", "-o", anchor});
    CHECK_CONTAINS(checked_output({"otf2-print", "-Werror", "-L", "1000", anchor}), "\"queued\"");
}

TEST_CASE("an OTF2 export may be empty or repeated, and a full disk leaves nothing") {
    if (!has_otf2()) return;
    const Trace trace(
        {.program = {built("export-events"), "spans", "300000"}, .config = "enable = []"});
    CHECK(otf2_of(trace.directory(), {"--kind", "t.device"})["visits"].empty());
    export_as(trace, "otf2", "again");
    checked_output(
        {"otf2-print", "-Werror", "--silent", export_as(trace, "otf2", "again") / "traces.otf2"});

    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const Result result = run({"unshare", "-rm", "sh", "-c", R"(
        mkdir small && mount -t tmpfs -o size=1m none small || exit 99
        "$0" export trace -f otf2 -o small/archive; echo $?; ls -A small)",
                               build_dir() / "bin/keel"},
                              {}, trace.directory().parent_path());
    CHECK(result.out == "1\n");
    CHECK_CONTAINS(result.err, "cannot write small/archive: No space left on device");
}
