#include "checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "code_object.hpp"

namespace keel::self_test {
namespace {

using List = std::vector<Json>;

/// How far the trace's clock may be from the one that the workload reads.
constexpr double clock_error_ns = 5000;

struct Mismatch : std::runtime_error {
    using std::runtime_error::runtime_error;
};
struct CannotTell : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void expect(bool holds, const std::string& otherwise) {
    if (!holds) throw Mismatch(otherwise);
}

void expect_equal(const std::string& what, const Json& recorded, const Json& known) {
    expect(recorded == known, fmt::format("{} is {} in the trace, and should be {}", what,
                                          recorded.dump(), known.dump()));
}

std::string microseconds(double ns) { return fmt::format("{:.1f} us", ns / 1000); }

List only(const List& list, const std::function<bool(const Json&)>& is_wanted) {
    List wanted;
    std::ranges::copy_if(list, std::back_inserter(wanted), is_wanted);
    return wanted;
}

const Json& argument(const Json& event, const char* name) { return event.at("args").at(name); }

/// The evidence about one GPU.
struct Gpu {
    const Evidence& evidence;
    Json described;  ///< by the runtime
    Json agent;      ///< the fields of its description in the trace, or null

    [[nodiscard]] List records(const char* type) const {
        return only(evidence.records, [&](const Json& record) {
            return record["type"] == type && record["gpu"] == described["gpu"];
        });
    }
    [[nodiscard]] const Json& label() const {
        expect(!agent.is_null(), "the trace does not describe this GPU");
        return agent.at("label");
    }
    /// Those of a kind on this GPU.
    [[nodiscard]] List events(const char* kind) const {
        return only(evidence.events, [&](const Json& event) {
            return event["kind"] == kind && argument(event, "agent") == label();
        });
    }
    /// The nearest of a kind, or null.
    [[nodiscard]] Json ancestor(Json event, const char* kind) const {
        constexpr int most_depth = 8;
        for (int depth = 0; depth < most_depth; ++depth) {
            const auto parent = std::ranges::find_if(evidence.events, [&](const Json& other) {
                return other["id"] == event["parent"] && other["process"] == event["process"];
            });
            if (parent == evidence.events.end()) break;
            event = *parent;
            if (event["kind"] == kind) return event;
        }
        return {};
    }
};

/// A piece of work as the workload knows it, and its event.
struct Pair {
    std::string title;
    Json record;
    Json event;
};
using Pairs = std::vector<Pair>;

/// Without those that HIP adds.
Pairs kernels_of(const Gpu& gpu) {
    const List records = gpu.records("kernel");
    List events = only(gpu.events("hsa.dispatch"), [](const Json& event) {
        return !event["name"].get<std::string>().starts_with("__amd_rocclr_");
    });
    expect_equal("the number of kernels", events.size(), records.size());
    std::ranges::stable_sort(events, {}, [](const Json& event) {
        return argument(event, "dispatch_id").get<uint64_t>();
    });
    Pairs pairs;
    for (size_t i = 0; i < records.size(); ++i) {
        const std::string title = fmt::format("kernel {}", i + 1);
        expect_equal("the name of " + title, events[i]["name"], records[i]["name"]);
        expect_equal("the grid of " + title, argument(events[i], "grid_x"), records[i]["grid_x"]);
        expect_equal("the workgroup of " + title, argument(events[i], "workgroup_x"),
                     workgroup_items);
        pairs.push_back({title, records[i], events[i]});
    }
    return pairs;
}

List copies_of_size(const Gpu& gpu, const Json& bytes) {
    return only(gpu.evidence.events, [&](const Json& event) {
        return event["kind"] == "hsa.copy" && argument(event, "bytes") == bytes;
    });
}

Pairs copies_of(const Gpu& gpu) {
    Pairs pairs;
    for (const Json& record : gpu.records("copy")) {
        const std::string direction = record["direction"];
        const std::string title =
            fmt::format("the {} copy of {} bytes", direction, record["bytes"].dump());
        const List events = copies_of_size(gpu, record["bytes"]);
        expect_equal("the count of " + title, events.size(), 1);
        expect_equal("the direction of " + title, argument(events[0], "direction"), direction);
        const char* end = direction.starts_with("host") ? "dst_agent" : "src_agent";
        expect_equal("the GPU of " + title, argument(events[0], end), gpu.label());
        pairs.push_back({title, record, events[0]});
    }
    if (pairs.empty()) throw CannotTell("the runtime offers no memory to copy");
    return pairs;
}

struct Span {
    double begin_ns = 0, end_ns = 0;

    [[nodiscard]] double length_ns() const { return end_ns - begin_ns; }
    [[nodiscard]] bool lies_in(const Span& other) const {
        return begin_ns >= other.begin_ns - clock_error_ns &&
               end_ns <= other.end_ns + clock_error_ns;
    }
};

Span recorded_span(const Pair& work) {
    expect(work.event["end_ns"] > work.event["begin_ns"], work.title + " has no duration");
    return {work.event["begin_ns"], work.event["end_ns"]};
}

Span awaited_span(const Pair& work) {
    return {work.record["submitted_ns"], work.record["waited_ns"]};
}

/// The workload lets no two of them run at once.
void check_against_host(const Pairs& pairs) {
    double previous_end_ns = 0;
    for (const Pair& work : pairs) {
        const Span span = recorded_span(work), awaited = awaited_span(work);
        expect(span.lies_in(awaited),
               fmt::format("{} runs from {} to {} after its submission, but was over after {}",
                           work.title, microseconds(span.begin_ns - awaited.begin_ns),
                           microseconds(span.end_ns - awaited.begin_ns),
                           microseconds(awaited.length_ns())));
        expect(span.begin_ns >= previous_end_ns,
               fmt::format("{} begins {} before the one that it waited for ends", work.title,
                           microseconds(previous_end_ns - span.begin_ns)));
        previous_end_ns = span.end_ns;
    }
}

/// Keel may have repaired the runtime's times, by swapping them, by cutting off an overlap or by
/// moving both. Returns a remark on those that needed it.
std::string check_against_runtime(const Pairs& pairs) {
    constexpr double relative_error = 0.01, absolute_error_ns = 1000, most_shift_ns = 100'000;
    size_t inverted = 0, overlapping = 0, misplaced = 0;
    std::vector<double> shifts_ns;
    double previous_end_ns = 0;
    for (const Pair& work : pairs) {
        if (!work.record.contains("runtime_ns")) continue;
        const double first = work.record["runtime_ns"][0], second = work.record["runtime_ns"][1];
        const Span given{std::min(first, second), std::max(first, second)};
        const Span span = recorded_span(work);
        const double overlap_ns = std::max(previous_end_ns - given.begin_ns, 0.0);
        const double error_ns = absolute_error_ns + relative_error * given.length_ns();
        expect(given.length_ns() > 0, "the runtime has no times for " + work.title);
        expect(span.length_ns() <= given.length_ns() + error_ns &&
                   span.length_ns() >= given.length_ns() - overlap_ns - error_ns,
               fmt::format("{} takes {} in the trace, and {} by the runtime", work.title,
                           microseconds(span.length_ns()), microseconds(given.length_ns())));
        inverted += first > second;
        overlapping += overlap_ns > absolute_error_ns;
        misplaced += !given.lies_in(awaited_span(work));
        shifts_ns.push_back(std::abs(span.end_ns - given.end_ns));
        previous_end_ns = given.end_ns;
    }
    std::ranges::sort(shifts_ns);
    const double shift_ns = shifts_ns.at(shifts_ns.size() / 2);
    expect(misplaced != 0 || shift_ns <= most_shift_ns,
           "the trace's times lie " + microseconds(shift_ns) + " from the runtime's");

    std::string repairs;
    for (const auto& [count, fault] :
         {std::pair(inverted, "inverted"), {overlapping, "overlapping"}, {misplaced, "misplaced"}})
        if (count != 0)
            repairs += fmt::format("{}{} {}", repairs.empty() ? "" : ", ", count, fault);
    return repairs.empty() ? "" : " (Keel repaired " + repairs + ")";
}

void expect_call(const Gpu& gpu, const Pair& work, const char* kind, const char* function) {
    Json call = gpu.ancestor(work.event, kind);
    expect_equal("the call behind " + work.title, call["name"], function);
}

// Each of these returns what it found to be right, or throws.

std::string description(const Gpu& gpu) {
    const std::string label = gpu.label();
    for (const std::string key : {"cu_count", "domain", "location_id"})
        expect_equal("the " + key + " of " + label, gpu.agent.at(key), gpu.described[key]);
    // With this the runtime gives the name that the user chose.
    if (std::getenv("HSA_OVERRIDE_GFX_VERSION") == nullptr)
        expect_equal("the chip of " + label, gpu.agent.at("name"), gpu.described["name"]);
    return "chip, compute units and PCI address";
}

std::string kernel_order(const Gpu& gpu) {
    return fmt::format("{} kernels in batches: count, order, names and grids",
                       kernels_of(gpu).size());
}

std::string kernel_times(const Gpu& gpu) {
    const Pairs kernels = kernels_of(gpu);
    for (const Pair& kernel : kernels)
        expect_call(gpu, kernel, "hsa.api", "hsa_signal_store_screlease");
    check_against_host(kernels);
    return fmt::format("{} kernels: calls and times{}", kernels.size(),
                       check_against_runtime(kernels));
}

std::string copies(const Gpu& gpu) {
    const Pairs pairs = copies_of(gpu);
    for (const Pair& copy : pairs) expect_call(gpu, copy, "hsa.api", "hsa_amd_memory_async_copy");
    check_against_host(pairs);
    return fmt::format("{} copies: bytes, directions, calls and times{}", pairs.size(),
                       check_against_runtime(pairs));
}

std::string hip_work(const Gpu& gpu) {
    const Pairs kernels = kernels_of(gpu);
    for (const Pair& kernel : kernels) {
        expect_call(gpu, kernel, "hip.api", "hipModuleLaunchKernel");
        const Json call = gpu.ancestor(kernel.event, "hip.api");
        expect_equal("the grid in the call of " + kernel.title,
                     argument(call, "gridDimX").get<uint64_t>() * workgroup_items,
                     kernel.record["grid_x"]);
        expect_equal("the stream of " + kernel.title, argument(kernel.event, "stream"),
                     argument(call, "stream"));
        expect_equal("the device of " + kernel.title, argument(kernel.event, "device"),
                     gpu.described["gpu"]);
    }
    check_against_host(kernels);
    for (const Json& record : gpu.records("copy")) {
        const List calls = only(gpu.evidence.events, [&](const Json& event) {
            return event["name"] == "hipMemcpyAsync" &&
                   argument(event, "sizeBytes") == record["bytes"];
        });
        expect_equal("the count of hipMemcpyAsync", calls.size(), 1);
        // There is none if HIP copied with a kernel.
        for (const Json& copy : copies_of_size(gpu, record["bytes"]))
            expect_call(gpu, {"the copy", record, copy}, "hip.api", "hipMemcpyAsync");
    }
    return fmt::format("{} kernels and a copy: calls, streams, devices and times", kernels.size());
}

std::string migrations(const Gpu& gpu) {
    const List records = gpu.records("migration");
    for (const Json& record : records) {
        const bool to_gpu = record["to_gpu"];
        const std::string title = to_gpu ? "the migration to the GPU" : "the migration to the host";
        const uint64_t first = record["address"], size = record["bytes"];
        // The driver may move a block in parts.
        uint64_t bytes = 0;
        for (const Json& event : gpu.events("kfd.migrate")) {
            const uint64_t address =
                std::stoull(argument(event, "address").get<std::string>(), {}, 16);
            if (address - first >= size || (argument(event, "dst_agent") == gpu.label()) != to_gpu)
                continue;
            expect_equal("the trigger of " + title, argument(event, "trigger"), "prefetch");
            check_against_host({{title, record, event}});
            bytes += argument(event, "bytes").get<uint64_t>();
        }
        expect_equal("the size of " + title, bytes, size);
    }
    return fmt::format("{} migrations: addresses, bytes, directions and times", records.size());
}

std::string counts(const Gpu& gpu) {
    // Keel need not count on a chip that it or aqlprofile does not know, but it must say so.
    for (const std::string& notice : gpu.evidence.notices)
        if (notice.find("nothing is counted on " + gpu.agent.at("name").get<std::string>()) !=
            std::string::npos)
            throw CannotTell(notice);
    const Pairs kernels = kernels_of(gpu);
    for (const Pair& kernel : kernels) {
        const List readings = only(gpu.events("pal.counter"), [&](const Json& event) {
            return event["parent"] == kernel.event["id"] && event["name"] == counter_name;
        });
        expect_equal("the number of readings of " + kernel.title, readings.size(), 1);
        expect_equal(fmt::format("{} of {}", counter_name, kernel.title),
                     argument(readings[0], "value"), kernel.record["waves"]);
    }
    return fmt::format("{} kernels: {} is the number of waves launched", kernels.size(),
                       counter_name);
}

struct Test {
    const char* plugin;
    std::string (*run)(const Gpu&);
};

Check judge(const Test& test, const Gpu& gpu) {
    Check check{test.plugin, Verdict::pass, "GPU " + gpu.described["gpu"].dump(), {}};
    if (!gpu.agent.is_null()) check.gpu = gpu.label();
    try {
        if (const List causes = gpu.records("unavailable");
            !causes.empty() && test.run != description)
            throw CannotTell(causes[0]["why"].get<std::string>());
        check.text = test.run(gpu);
    } catch (const CannotTell& cause) {
        check.verdict = Verdict::not_available;
        check.text = cause.what();
    } catch (const std::exception& mismatch) {  // also a field that is missing, or null
        check.verdict = Verdict::fail;
        check.text = mismatch.what();
    }
    return check;
}

/// `numbering` is the field of an agent that has the workload's number for it.
std::vector<Check> on_each_gpu(const Evidence& evidence, const char* numbering,
                               const std::vector<Test>& tests) {
    std::vector<Check> checks;
    for (const Test& test : tests) {
        for (const Json& record : evidence.records) {
            if (record["type"] == "unavailable" && record["gpu"].is_null())
                checks.push_back({test.plugin, Verdict::not_available, "", record["why"]});
            if (record["type"] != "gpu") continue;
            Gpu gpu{evidence, record, {}};
            for (const Json& event : evidence.events)
                if (event["kind"] == "agent.device" && argument(event, numbering) == record["gpu"])
                    gpu.agent = event["args"];
            checks.push_back(judge(test, gpu));
        }
    }
    return checks;
}

}  // namespace

std::vector<Check> check_hsa(const Evidence& evidence) {
    return on_each_gpu(evidence, "hsa_device",
                       {{"agent-topology", description},
                        {"hsa-queues", kernel_order},
                        {"hsa-tracer", kernel_times},
                        {"hsa-tracer", copies}});
}

std::vector<Check> check_hip(const Evidence& evidence) {
    return on_each_gpu(evidence, "hip_device", {{"hip-tracer", hip_work}});
}

std::vector<Check> check_paging(const Evidence& evidence) {
    return on_each_gpu(evidence, "hsa_device", {{"kfd-uvm", migrations}});
}

std::vector<Check> check_counters(const Evidence& evidence) {
    return on_each_gpu(evidence, "hsa_device", {{"pal-counters", counts}});
}

}  // namespace keel::self_test
