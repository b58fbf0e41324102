// `keel doctor --self-test` on the real runtimes, over the simulator with and without its faults.
#include <elf.h>

#include <cstring>
#include <testing/gpu.hpp>
#include <testing/machines.hpp>

#include "checks.hpp"
#include "code_object.hpp"

using namespace testing;
namespace self_test = keel::self_test;

namespace {

const Arguments plugins = {"agent-topology", "hsa-queues", "hsa-tracer",
                           "hip-tracer",     "kfd-uvm",    "pal-counters"};

/// HIP takes a second to start on each GPU, so most cases hide them from it.
const Environment without_hip = {{"HIP_VISIBLE_DEVICES", "-1"}};

Runtime with_aqlprofile(const Runtime& runtime) {
    const char* real = getenv("KEEL_TEST_AQLPROFILE");
    const std::string folder = real != nullptr ? real : built("aqlprofile").string();
    return {runtime.major, folder + ":" + runtime.library_path.string()};
}

/// One run, with no compiler or other program on its PATH.
struct SelfTest {
    explicit SelfTest(const Simulator& simulator, Environment env = without_hip,
                      const fs::path& prefix = build_dir()) {
        env["TMPDIR"] = temporary.path();
        const Result result = simulator.run(
            {"env", "PATH=/nonexistent", prefix / "bin/keel", "doctor", "--self-test"}, env);
        status = result.status;
        text = result.out + result.err;
    }

    [[nodiscard]] std::string verdict(const std::string& plugin) const {
        const size_t heading = text.find("\n" + plugin + " ");
        REQUIRE_MESSAGE(heading != std::string::npos, text);
        const size_t begin = text.find(": ", heading) + 2;
        return text.substr(begin, text.find('\n', begin) - begin);
    }

    /// Every plugin that is not named must pass.
    void check_verdicts(const std::map<std::string, std::string>& others) const {
        bool fails = false;
        for (const std::string& plugin : plugins) {
            const std::string expected = others.contains(plugin) ? others.at(plugin) : "pass";
            const std::string found = verdict(plugin);
            CHECK_MESSAGE(found == expected, plugin, " in:\n", text);
            fails |= expected == "fail";
        }
        CHECK(status == (fails ? 1 : 0));
        CHECK(fs::is_empty(temporary.path()) == !fails);
    }

    Scratch temporary;
    int status = 0;
    std::string text;
};

const std::pair<std::string, std::string> no_hip{"hip-tracer", "not available"};

template <class T>
T read_at(const std::string& bytes, uint64_t offset) {
    T value;
    std::memcpy(&value, &bytes.at(offset + sizeof value - 1) - (sizeof value - 1), sizeof value);
    return value;
}

std::string section_of(const std::string& file, const std::string& name) {
    const auto header = read_at<Elf64_Ehdr>(file, 0);
    const auto section = [&](uint64_t index) {
        return read_at<Elf64_Shdr>(file, header.e_shoff + index * sizeof(Elf64_Shdr));
    };
    for (uint64_t index = 0; index < header.e_shnum; ++index)
        if (&file.at(section(header.e_shstrndx).sh_offset + section(index).sh_name) == name)
            return file.substr(section(index).sh_offset, section(index).sh_size);
    return {};
}

using Judge = std::vector<self_test::Check> (*)(const self_test::Evidence&);

/// A stage's real evidence, to spoil.
class EvidenceEditor {
public:
    EvidenceEditor(const std::string& stage, Judge judge, const std::string& config = {})
        : judge_(judge) {
        const Trace trace =
            Simulator(with_aqlprofile(system_runtime()))
                .trace({.program = {build_dir() / "lib/keel/keel-self-test", stage, "60"},
                        .config = config,
                        .env = {{"ROCR_VISIBLE_DEVICES", "0"}}});
        evidence_.records = parse_lines(trace.result().out);
        for (const Json& event : trace.events())  // the rest would only slow the checks
            if (event["kind"] != "hsa.api" || contains(event["name"], "store_screlease") ||
                contains(event["name"], "async_copy"))
                evidence_.events.push_back(event);
        CHECK(failures_in(evidence_) == "");
    }

    /// What fails after a change to the last event of a kind, or to all of them.
    std::string after(const std::string& kind, const std::function<void(Json&)>& change,
                      bool all = false) const {
        self_test::Evidence spoiled = evidence_;
        for (auto event = spoiled.events.rbegin(); event != spoiled.events.rend(); ++event) {
            if ((*event)["kind"] != kind) continue;
            change(*event);
            if (!all) break;
        }
        return failures_in(spoiled);
    }
    [[nodiscard]] std::string with(const std::string& kind, const Json& patch) const {
        return after(kind, [&](Json& event) { event.update(patch, true); });
    }
    [[nodiscard]] std::string with_argument(const std::string& kind, const char* name,
                                            const Json& value) const {
        return with(kind, {{"args", {{name, value}}}});
    }
    [[nodiscard]] std::string without(const std::string& kind) const {
        return with(kind, {{"kind", "lost"}});
    }

private:
    [[nodiscard]] std::string failures_in(const self_test::Evidence& evidence) const {
        std::string text;
        for (const self_test::Check& check : judge_(evidence))
            if (check.verdict != self_test::Verdict::pass)
                text += check.plugin + ": " + check.text + "\n";
        return text;
    }

    Judge judge_;
    self_test::Evidence evidence_;
};

auto moved_by(int64_t begin_ns, int64_t end_ns) {
    return [=](Json& event) {
        event["begin_ns"] = event["begin_ns"].get<int64_t>() + begin_ns;
        event["end_ns"] = event["end_ns"].get<int64_t>() + end_ns;
    };
}

}  // namespace

TEST_CASE("every plugin passes on each GPU, with the versions that a bug report needs") {
    const Runtime runtime = each_runtime();
    const Simulator simulator(with_aqlprofile(runtime));
    const Scratch scratch;  // a config of the user's must not count
    write_file(scratch / "keel.toml", "[plugins.hsa-tracer]\ncopies = false\n");
    const SelfTest test(simulator, {{"KEEL_CONFIG", scratch / "keel.toml"}, {"HSA_XNACK", "0"}});
    test.check_verdicts({});
    for (const char* part : {"KFD version    1.14", "HSA runtime    1.", "aqlprofile 2.0",
                             "GPU 1          gfx90a", "HSA_XNACK=0", "Result: pass"})
        CHECK_CONTAINS(test.text, part);
    CHECK_CONTAINS(test.text, runtime.major == 5 ? "HIP            5.2." : "HIP            6.3.");
    CHECK_CONTAINS(test.text, "GPU 0, GPU 1: 77 kernels: calls and times\n");

    std::map<int, int> kernels;
    for (const Json& kernel : simulator.truth("kernel"))
        kernels[kernel["node"]] += contains(kernel["name"], "keel_self_test");
    CHECK(kernels == std::map<int, int>{{1, 77 + 8 + 7}, {2, 77 + 8 + 7}});
}

TEST_CASE("an installed Keel that was moved passes on an MI300") {
    if (!available(newer_runtime())) return;
    const Scratch scratch;
    REQUIRE(run({"cmake", "--install", build_dir(), "--prefix", scratch / "first"}).status == 0);
    fs::rename(scratch / "first", scratch / "moved");
    const SelfTest test(Simulator(with_aqlprofile(newer_runtime()), {"--topology", "gfx942"}),
                        without_hip, scratch / "moved");
    test.check_verdicts({no_hip});
}

TEST_CASE("it fails on the faults of a GPU that Keel cannot repair") {
    const auto with = [](const Arguments& flags) {
        return SelfTest(Simulator(with_aqlprofile(system_runtime()), flags));
    };
    const SelfTest zero = with({"--timestamps", "zero@30"});
    zero.check_verdicts({no_hip, {"hsa-tracer", "fail"}});
    CHECK_CONTAINS(zero.text, "kernel 30 has no duration");
    const fs::path kept = fs::directory_iterator(zero.temporary.path())->path();
    CHECK_CONTAINS(zero.text, "attach the traces in " + kept.string());
    CHECK(testing::keel({"report", kept / "hsa/trace"}).status == 0);

    const SelfTest frozen = with({"--counters", "frozen"});
    frozen.check_verdicts({no_hip, {"pal-counters", "fail"}});
    CHECK_CONTAINS(frozen.text, "and should be 1024");
}

TEST_CASE("it passes on the faults that Keel repairs, and names them") {
    const std::map<Arguments, std::string> faults = {
        {{"--timestamps", "inverted@3,overlapping@2", "--profiling-bit", "latched"}, "inverted, "},
        {{"--clock-skew", "-5000000"}, "misplaced)"}};
    for (const auto& [flags, remark] : faults) {
        const SelfTest test(Simulator(system_runtime(), flags), {{"HIP_VISIBLE_DEVICES", "-1"}});
        test.check_verdicts({no_hip, {"pal-counters", "not available"}});
        CHECK_CONTAINS(test.text, remark);
    }
}

TEST_CASE("what the machine lacks is not available, with the cause") {
    const SelfTest no_gpu(Simulator(system_runtime(), {"--fail", "OPEN=EACCES"}));
    for (const std::string& plugin : plugins) CHECK(no_gpu.verdict(plugin) == "not available");
    CHECK_CONTAINS(no_gpu.text, "/dev/kfd: Permission denied; join the group");
    CHECK_CONTAINS(no_gpu.text, "Result: not available");
    CHECK(no_gpu.status == 0);

    const SelfTest old(Simulator(system_runtime(), {"--kfd-version", "1.6"}));
    old.check_verdicts({no_hip, {"kfd-uvm", "not available"}, {"pal-counters", "not available"}});
    for (const char* cause : {"HIP shows no GPU", "use Linux 6.0", "aqlprofile: "})
        CHECK_CONTAINS(old.text, cause);
}

TEST_CASE("a GPU that cannot count is not available, and the one beside it passes") {
    const Scratch scratch;  // a Radeon RX 6800
    const fs::path machine =
        machine_with(scratch, {{"gfx_target_version", "100300"}, {"device_id", "29631"}});
    const SelfTest test(Simulator(with_aqlprofile(system_runtime()), {"--topology", machine}));
    test.check_verdicts({no_hip});
    CHECK_CONTAINS(test.text, "nothing is counted on gfx1030");
    CHECK_CONTAINS(test.text, "GPU 1: 7 kernels: SQ_WAVES");
}

TEST_CASE("a workload that dies fails only the plugins of its own run") {
    const SelfTest test(Simulator(system_runtime(), {"--fail", "CREATE_QUEUE=ENOMEM@2"}));
    CHECK(test.status == 1);
    CHECK(test.verdict("hsa-tracer") == "fail");
    CHECK(test.verdict("kfd-uvm") == "pass");
    CHECK_CONTAINS(test.text, "the test program failed: ");
}

TEST_CASE("each check of kernels and copies notices a wrong trace") {
    const EvidenceEditor hsa("hsa", self_test::check_hsa);
    const std::string kernel = "hsa.dispatch", copy = "hsa.copy";
    CHECK_CONTAINS(hsa.without(kernel), "hsa-queues: the number of kernels is 76");
    CHECK_CONTAINS(hsa.with(kernel, {{"name", "other"}}), "the name of kernel 77");
    CHECK_CONTAINS(hsa.with_argument(kernel, "grid_x", 1), "the grid of kernel 77");
    CHECK_CONTAINS(hsa.with_argument(kernel, "dispatch_id", 0), "the grid of kernel 1");
    CHECK_CONTAINS(hsa.with(kernel, {{"parent", nullptr}}), "the call behind kernel 77");
    CHECK_CONTAINS(hsa.with(kernel, {{"end_ns", nullptr}}), "kernel 77 has no duration");
    CHECK_CONTAINS(hsa.after(kernel, moved_by(0, -5000)), "by the runtime");
    CHECK_CONTAINS(hsa.after(kernel, moved_by(-500, 0), true), "before the one that it waited for");
    CHECK_CONTAINS(hsa.after(kernel, moved_by(60e9, 60e9)), "but was over after");
    CHECK_CONTAINS(hsa.without(copy), "the count of the device_to_host copy");
    CHECK_CONTAINS(hsa.with_argument(copy, "direction", "mixed"), "the direction of");
    CHECK_CONTAINS(hsa.with_argument(copy, "src_agent", "GPU 7"), "the GPU of");
    CHECK_CONTAINS(hsa.after(copy, moved_by(5000, 0)), "by the runtime");
    CHECK_CONTAINS(hsa.after(
                       "agent.device", [](Json& gpu) { gpu["args"]["cu_count"] = 1; }, true),
                   "agent-topology: the cu_count");
}

TEST_CASE("each check of HIP, migrations and counters notices a wrong trace") {
    const EvidenceEditor hip("hip", self_test::check_hip);
    CHECK_CONTAINS(hip.with_argument("hsa.dispatch", "stream", 9), "the stream of kernel 8");
    CHECK_CONTAINS(hip.with_argument("hsa.dispatch", "device", 9), "the device of kernel 8");
    CHECK_CONTAINS(hip.with("hsa.copy", {{"parent", nullptr}}), "the call behind the copy");

    const EvidenceEditor paging("paging", self_test::check_paging);
    CHECK_CONTAINS(paging.without("kfd.migrate"), "the size of the migration to the host is 0");
    CHECK_CONTAINS(paging.with_argument("kfd.migrate", "trigger", "cpu_fault"), "the trigger");
    CHECK_CONTAINS(paging.after("kfd.migrate", moved_by(60e9, 60e9)), "but was over after");

    const EvidenceEditor counters("counters", self_test::check_counters,
                                  "[plugins.pal-counters]\ncounters = ['SQ_WAVES']");
    CHECK_CONTAINS(counters.without("pal.counter"), "the number of readings of kernel 7");
    CHECK_CONTAINS(counters.with_argument("pal.counter", "value", 1), "and should be 1048");
}

TEST_CASE("each chip's flags, code and descriptor are those that clang gives an empty kernel") {
    const Scratch scratch;
    write_file(scratch / "empty.cl", "kernel void empty(void) {}");
    const Arguments clang = {KEEL_CLANG, "--target=amdgcn-amd-amdhsa", "-nogpulib"};
    const auto with = [&](const Arguments& more) {
        Arguments command = clang;
        command.insert(command.end(), more.begin(), more.end());
        return run(command, {}, scratch.path());
    };
    const Result listing = with({"--print-supported-cpus"});
    size_t compared = 0;
    for (const self_test::Chip& chip : self_test::known_chips()) {
        const std::string name(chip.name);
        if (!contains(listing.out + listing.err, "\t" + name + "\n")) continue;
        CAPTURE(name);
        REQUIRE(with({"-mcpu=" + name, "-mcode-object-version=4", "-cl-no-stdinc", "-O2", "-c",
                      "empty.cl"})
                    .status == 0);
        const std::string theirs = read_file(scratch / "empty.o");
        const std::vector<char> bytes = self_test::code_object_for(chip);
        const std::string ours(bytes.begin(), bytes.end());
        CHECK(ours.substr(0, EI_NIDENT) == theirs.substr(0, EI_NIDENT));
        CHECK(read_at<Elf64_Ehdr>(ours, 0).e_flags == read_at<Elf64_Ehdr>(theirs, 0).e_flags);
        CHECK(section_of(ours, ".text").substr(0, 4) == section_of(theirs, ".text").substr(0, 4));
        // The linker fills in the offset of the code.
        CHECK(section_of(ours, ".rodata").substr(0, 64).replace(16, 8, 8, '\0') ==
              section_of(theirs, ".rodata").substr(0, 64));
        ++compared;
    }
    CHECK(compared >= 26);
}
