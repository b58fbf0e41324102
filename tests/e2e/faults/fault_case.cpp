#include "fault_case.hpp"

#include <testing/traces.hpp>

namespace faults {
namespace {

/// To the default plugins, those that must be asked for.
std::string every_plugin(bool traces_io) {
    const bool has_counters = fs::exists(build_dir() / "lib/keel/on-request/pal-counters.so");
    return std::string(traces_io ? "plugins.io-tracer = {}\n" : "") +
           (has_counters ? "plugins.pal-counters.counters = [\"SQ_WAVES\"]\n" : "");
}

std::string preload(bool traces_io) {
    const std::string lib = build_dir() / "lib";
    return lib + "/libkeel.so" + (traces_io ? " " + lib + "/keel/shims/libkeel-io.so" : "");
}

}  // namespace

Tracer each_tracer() { return either_way() == Via::keel_run ? Tracer::keel_run : Tracer::preload; }

Arguments scenario(const std::string& name, long number) {
    return {built("faults"), name, std::to_string(number)};
}

bool programs_exist() { return present(built("faults")); }

ProgramRun::ProgramRun(const FaultCase& fault_case, Tracer tracer)
    : traced_(tracer != Tracer::none) {
    write_file(file("tally"), std::string(sizeof(Counts), '\0'));
    fs::create_directory(node_local());
    write_file(file("keel.toml"), every_plugin(fault_case.traces_io) +
                                      "output.directory = 'the trace'\n" + "buffer.directory = '" +
                                      node_local().string() + "'\n" + fault_case.config);
    Arguments command;
    if (!fault_case.script.empty()) command = {"sh", "-c", fault_case.script, "sh"};
    if (tracer == Tracer::keel_run)
        command.insert(command.end(), {build_dir() / "bin/keel", "run", "-q", "-f", "none", "-c",
                                       "keel.toml", "--"});
    if (tracer == Tracer::preload)
        command.insert(
            command.end(),
            {"sh", "-c", R"(export KEEL_CONFIG=keel.toml LD_PRELOAD="$LD_PRELOAD $0"; exec "$@")",
             preload(fault_case.traces_io)});
    command.insert(command.end(), fault_case.program.begin(), fault_case.program.end());

    Environment env = fault_case.env;
    env["FAULTS_TALLY"] = file("tally");
    env["KMP_BLOCKTIME"] = "0";  // or idle OpenMP threads spin
    process_ = std::make_unique<Process>(command, env, file(""));
    if (!fault_case.meanwhile) return;
    REQUIRE(process_->wait_for_output("waiting"));
    fault_case.meanwhile(*this);
}

const Result& ProgramRun::result() {
    if (!result_) result_ = process_->wait();
    return *result_;
}

Counts ProgramRun::made() const {
    Counts counts;
    read_file(file("tally")).copy(reinterpret_cast<char*>(&counts), sizeof counts);
    return counts;
}

ReportedTotals ProgramRun::account() const {
    const Json report = json_report(trace());
    ReportedTotals account{.lost = report["lost"],
                           .complete = report["complete"],
                           .processes = report["processes"].size(),
                           .gaps = report["gaps"].dump()};
    for (const Json& row : report["names"]) {
        if (row["kind"] == "marker.mark") account.written.marks += row["count"].get<uint64_t>();
        if (row["kind"] == "ompt.parallel") account.written.regions += row["count"].get<uint64_t>();
    }
    return account;
}

std::unique_ptr<ProgramRun> compare(const FaultCase& fault_case, Tracer tracer) {
    ProgramRun alone(fault_case, Tracer::none);
    const Result& expected = alone.result();
    auto traced = std::make_unique<ProgramRun>(fault_case, tracer);
    CHECK(traced->result().status == expected.status);
    CHECK(traced->result().out == expected.out);
    return traced;
}

ReportedTotals compare_and_count(const FaultCase& fault_case, Tracer tracer) {
    const auto attempt = compare(fault_case, tracer);
    CHECK(attempt->result().err == "");
    const Counts made = attempt->made();
    const ReportedTotals account = attempt->account();
    INFO("gaps: ", account.gaps);
    CHECK(made.marks > 0);
    CHECK(account.written.marks + account.lost == made.marks);
    CHECK(account.written.regions == made.regions);
    if (account.lost != 0) CHECK_FALSE(account.complete);
    CHECK(fs::is_empty(attempt->node_local()));
    return account;
}

}  // namespace faults
