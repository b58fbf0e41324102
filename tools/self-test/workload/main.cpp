// keel-self-test STAGE SECONDS: one stage's work on each GPU. SIGALRM ends it after that time.
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "workload.hpp"

namespace keel::self_test {
namespace {

/// At once, since the process may not live to exit.
void print_record(const Json& record) {
    std::puts(record.dump(-1, ' ', false, Json::error_handler_t::replace).c_str());
    std::fflush(stdout);
}

std::vector<GpuUnderTest> hsa_turns(const Runtime& runtime) {
    std::vector<GpuUnderTest> turns;
    for (size_t agent = 0; agent < runtime.agents().size(); ++agent)
        if (runtime.agents()[agent].is_gpu) turns.push_back({runtime, agent, turns.size()});
    if (turns.empty()) throw Unavailable("the HSA runtime shows no GPU");
    return turns;
}

void describe(const GpuUnderTest& tested) {
    const auto number = [&](auto attribute) {
        return agent_info<uint32_t>(tested.gpu().handle, attribute);
    };
    tested.print("gpu", {{"name", tested.gpu().name},
                         {"cu_count", number(HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)},
                         {"location_id", number(HSA_AMD_AGENT_INFO_BDFID)},
                         {"domain", number(HSA_AMD_AGENT_INFO_DOMAIN)}});
}

void run_stage(const std::string& stage, unsigned seconds) {
    const std::map<std::string, void (*)(const GpuUnderTest&)> stages = {
        {"hsa", run_kernels_and_copies},
        {"counters", run_kernels_to_count},
        {"paging", migrate_pages},
        {"hip", run_through_hip}};
    const auto run = stages.at(stage);
    alarm(seconds);
    // A machine may have more GPUs than fit in the time, which must not look like a hang.
    const uint64_t last_turn_ns = now_ns() + uint64_t{seconds} * 1'000'000'000 * 2 / 3;
    const Runtime runtime;
    for (const GpuUnderTest& tested : stage == "hip" ? start_hip(runtime) : hsa_turns(runtime)) {
        describe(tested);
        try {
            if (tested.number != 0 && now_ns() > last_turn_ns)
                throw Unavailable("no time was left");
            run(tested);
        } catch (const Unavailable& cause) {
            tested.print("unavailable", {{"why", cause.what()}});
        } catch (const bandwidth::Unmeasured& cause) {
            if (cause.outcome != bandwidth::Outcome::no_memory) throw;
            tested.print("unavailable", {{"why", cause.what()}});
        }
    }
}

}  // namespace

uint64_t now_ns() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

const Chip& GpuUnderTest::chip() const {
    if (const Chip* known = find_chip(gpu().name)) return *known;
    throw Unavailable("the self-test has no kernel for " + gpu().name);
}

void GpuUnderTest::print(const char* type, Json record) const {
    record["type"] = type;
    record["gpu"] = number;
    print_record(record);
}

}  // namespace keel::self_test

int main(int argc, char** argv) {
    using namespace keel::self_test;
    try {
        if (argc != 3) throw std::runtime_error("this is a part of `keel doctor --self-test`");
        run_stage(argv[1], std::stoul(argv[2]));
    } catch (const Unavailable& cause) {
        print_record({{"type", "unavailable"}, {"gpu", nullptr}, {"why", cause.what()}});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
