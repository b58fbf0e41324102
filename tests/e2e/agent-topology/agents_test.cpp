// `keel agents` and the agents service, with no GPU runtime.
#include <dlfcn.h>
#include <keel/ext/agents.h>
#include <sys/stat.h>
#include <unistd.h>

#include <random>
#include <set>

#include "trees.hpp"

using namespace testing;

namespace {

/// What a separate reader found in the capture's files. GPU values hold for each GPU.
struct Capture {
    const char* name;
    std::vector<int> cpu_cores;
    size_t gpus;
    Json each_gpu;
    Json first_gpu;
    size_t caches;
    std::map<std::string, int> io_links, p2p_links;  // by "type weight"
};

Json geometry(const char* name, int cus, int simds, int wave, int engines, int waves) {
    return {{"name", name},
            {"cu_count", cus},
            {"simd_count", simds},
            {"wave_front_size", wave},
            {"num_shader_banks", engines},
            {"max_waves_per_cu", waves},
            {"product_name", nullptr},
            {"family_id", nullptr}};
}

Json identity(int node, const Json& gpu_id, int bus, const Json& uuid, const Json& memory) {
    return {{"node_id", node},
            {"gpu_id", gpu_id},
            {"location_id", bus << 8},
            {"uuid", uuid},
            {"local_mem_size", memory}};
}

void check_fields(const Json& agent, const Json& expected) {
    for (const auto& field : expected.items()) {
        INFO(field.key(), " of node ", agent["node_id"].dump());
        CHECK(agent.at(field.key()) == field.value());
    }
}

Listing check_capture(const Capture& capture) {
    const fs::path archive =
        shared_dir() / "data/topology" / (capture.name + std::string(".tar.gz"));
    if (!present(archive)) return {};
    const Scratch scratch;
    REQUIRE(run({"tar", "xf", archive, "-C", scratch.path()}).status == 0);
    Listing listing = list_agents(scratch / capture.name / "topology");

    const size_t cpus = capture.cpu_cores.size();
    REQUIRE(listing.agents.size() == cpus + capture.gpus);
    std::map<std::string, std::map<std::string, int>> links;
    for (size_t i = 0; i < listing.agents.size(); ++i) {
        const Json& agent = listing.agents[i];
        check_fields(agent, {{"node_id", i},
                             {"logical_node_id", i},
                             {"type", i < cpus ? "CPU" : "GPU"},
                             {"logical_node_type_id", i < cpus ? i : i - cpus}});
        check_fields(agent, i < cpus ? Json{{"cu_count", capture.cpu_cores[i]}} : capture.each_gpu);
        if (i >= cpus) CHECK(agent["caches"].size() == capture.caches);
        for (const char* kind : {"io_links", "p2p_links"})
            for (const Json& link : agent[kind])
                ++links[kind][link["type_name"].get<std::string>() + " " + link["weight"].dump()];
    }
    check_fields(listing.agents[cpus], capture.first_gpu);
    CHECK(Json(links["io_links"]) == Json(capture.io_links));
    CHECK(Json(links["p2p_links"]) == Json(capture.p2p_links));
    return listing;
}

const keel_agents& agents_service() {
    void* library = dlopen((build_dir() / "lib/keel/plugins/agent-topology.so").c_str(), RTLD_NOW);
    REQUIRE(library != nullptr);
    const auto entry =
        reinterpret_cast<decltype(&keel_plugin_entry)>(dlsym(library, "keel_plugin_entry"));
    const keel_service* service = entry()->provides;
    while (service->name != std::string(KEEL_AGENTS_SERVICE)) ++service;
    return *static_cast<const keel_agents*>(service->table);
}

using Seen = std::vector<const keel_agent*>;

int keep(uint32_t version, const keel_agent* const* agents, size_t count, void* seen) {
    CHECK(version == KEEL_AGENT_VERSION_0);
    static_cast<Seen*>(seen)->assign(agents, agents + count);
    return 42;
}

Seen query(const fs::path& topology, uint32_t flags = 0) {
    Seen seen;
    const keel_agents_request request{sizeof request, flags, topology.c_str()};
    CHECK(agents_service().query_with(&request, KEEL_AGENT_VERSION_0, keep, sizeof(keel_agent),
                                      &seen) == 42);
    return seen;
}

}  // namespace

TEST_CASE("a kernel of 2018 gives its GPUs with the newer keys null") {
    const Listing listing =
        check_capture({"vega10-2018",
                       {20},
                       2,
                       geometry("gfx900", 64, 256, 64, 4, 40),
                       identity(1, 13261, 0x19, "GPU-c34ec50444dd0a6c", 17163091968),
                       96,
                       {{"PCIe 20", 3}}});
    if (listing.agents.is_null()) return;
    check_fields(listing.agents[1], {{"gfx_target_version", nullptr},
                                     {"hive_id", nullptr},
                                     {"domain", nullptr},
                                     {"model_name", nullptr},
                                     {"num_xcc", 1}});
    CHECK_CONTAINS(listing.notes, "nodes 1-2: no gfx_target_version");
}

TEST_CASE("a pruned capture of eight MI210s gives what it has and notes the rest") {
    const Listing listing =
        check_capture({"mi210-8gpu-2hives",
                       {64, 64},
                       8,
                       geometry("gfx90a", 104, 416, 64, 8, 32),
                       identity(2, nullptr, 0x63, "GPU-1901ead3a2ecd4a6", nullptr),
                       0,
                       {{"XGMI 15", 24}, {"PCIe 20", 16}, {"HyperTransport 32", 2}},
                       {{"PCIe 52", 16}, {"PCIe 72", 32}}});
    if (listing.agents.is_null()) return;
    CHECK(listing.agents[5]["hive_id"].dump() == "12609507387757274807");
    CHECK(listing.agents[6]["hive_id"].dump() == "18091350218769748594");
    CHECK_CONTAINS(listing.notes, "nodes 2-9: no readable gpu_id");
    CHECK_CONTAINS(listing.notes, "nodes 2-9: caches: 217 declared, 0 present");
}

TEST_CASE("the 32 partitions of eight MI308X boards share eight UUIDs") {
    const Listing listing =
        check_capture({"mi308x-32partitions",
                       {112, 112},
                       32,
                       geometry("gfx942", 20, 80, 64, 4, 32),
                       identity(2, 24248, 0x0a, "GPU-084cafeae17e7696", 51539607552),
                       46,
                       {{"XGMI 13", 96}, {"XGMI 41", 896}, {"PCIe 20", 64}, {"QPI 21", 2}},
                       {{"PCIe 41", 64}}});
    if (listing.agents.is_null()) return;
    std::set<std::string> uuids;
    for (int node = 2; node < 34; ++node) {
        uuids.insert(listing.agents[node]["uuid"].get<std::string>());
        check_fields(listing.agents[node],
                     {{"domain", node >= 18 ? 1 : 0},
                      {"local_mem_size", node % 4 == 1 ? 51522830336 : 51539607552}});
    }
    CHECK(uuids.size() == 8);
    CHECK(listing.notes == "");
}

TEST_CASE("a laptop's Radeon has waves of 32 and no UUID") {
    const Listing listing = check_capture({"w6600m-laptop",
                                           {24},
                                           1,
                                           geometry("gfx1032", 28, 56, 32, 2, 32),
                                           identity(1, 13076, 0x03, nullptr, 8573157376),
                                           62,
                                           {{"PCIe 20", 2}}});
    if (listing.agents.is_null()) return;
    check_fields(listing.agents[1],
                 {{"model_name", "dimgrey_cavefish"}, {"drm_render_minor", 129}});
    check_fields(listing.agents[1]["caches"].back(),
                 {{"level", 3}, {"size", 32768}, {"type_names", {"data", "gpu"}}});
}

TEST_CASE("an APU with keys newer than the reader is two agents") {
    check_capture({"radeon860m-apu",
                   {16},
                   1,
                   geometry("gfx1152", 8, 16, 32, 1, 32),
                   identity(1, 27269, 0xc4, nullptr, 46206824448),
                   19,
                   {{"PCIe 20", 2}}});
}

TEST_CASE("each runtime's variables select and number the GPUs") {
    const Tree tree;
    const uint64_t prefixes[] = {0x190000, 0x51276a, 0x520000, 0x600000, 0xa10000, 0xa20000, 0, 0};
    for (int gpu = 0; gpu < 8; ++gpu) tree.add_gpu(gpu + 1, prefixes[gpu] << 40);
    for (const VisibilityCase& expected : visibility_cases()) {
        INFO(expected.text());
        const Json agents = list_agents(tree.path(), expected.env).agents;
        CHECK(seen_by("hsa", agents) == expected.hsa);
        CHECK(seen_by("hip", agents) == expected.hip);
        const auto ordinal = expected.env.find("GPU_DEVICE_ORDINAL");
        CHECK(seen_by("opencl", agents) ==
              (ordinal != expected.env.end() ? ordinal->second : expected.hsa));
        for (const Json& agent : agents)
            for (const char* on_hip : {"rccl", "rocdecode"})
                CHECK(agent["runtime_visibility"][on_hip] == agent["runtime_visibility"]["hip"]);
    }
    CHECK_CONTAINS(list_agents(tree.path(), {{"ROCR_VISIBLE_DEVICES", "1,9,2"}}).notes,
                   "ROCR_VISIBLE_DEVICES: \"9\" names no single GPU");
}

TEST_CASE("missing and unreadable nodes are noted and the rest are numbered without them") {
    const Tree tree;
    for (const int node : {1, 2, 3, 5, 10}) tree.add_gpu(node);
    fs::remove(tree.nodes() / "1/properties");
    fs::remove(tree.nodes() / "3/properties");
    REQUIRE(mkfifo((tree.nodes() / "3/properties").c_str(), 0600) == 0);
    const Listing listing = list_agents(tree.path(), {{"HIP_VISIBLE_DEVICES", "2"}});
    REQUIRE(listing.agents.size() == 4);
    check_fields(listing.agents[3], {{"node_id", 10},
                                     {"logical_node_id", 3},
                                     {"logical_node_type_id", 2},
                                     {"hsa_device", 2},
                                     {"hip_device", 0}});
    CHECK_CONTAINS(listing.notes, "node 1: left out: cannot read properties: No such file");
    CHECK_CONTAINS(listing.notes, "node 3: left out");
    CHECK_CONTAINS(listing.notes, "node 4: missing");
    CHECK_CONTAINS(listing.notes, "nodes 6-9: missing");
}

TEST_CASE("a bad number is null and so is what derives from it") {
    const Tree tree;
    tree.add_gpu(1, 0, "simd_per_cu 0\nhive_id 18446744073709551616\nnum_gws -1\n");
    const Listing listing = list_agents(tree.path());
    check_fields(listing.agents[1], {{"cu_count", nullptr},
                                     {"cu_per_engine", nullptr},
                                     {"hive_id", nullptr},
                                     {"num_gws", nullptr},
                                     {"num_shader_banks", 8}});
    CHECK_CONTAINS(listing.notes, "node 1: hive_id is not a 64-bit decimal number");
}

TEST_CASE("a tree saved with CRLF and a BOM reads as the clean one") {
    const Tree tree;
    tree.add_gpu(1, 77);
    const Json clean = list_agents(tree.path()).agents;
    for (const auto& entry : fs::recursive_directory_iterator(tree.nodes())) {
        if (!entry.is_regular_file()) continue;
        std::string text = "\xEF\xBB\xBF";
        for (const char c : read_file(entry)) text += c == '\n' ? "\r\n" : std::string(1, c);
        write_file(entry, text);
    }
    CHECK(list_agents(tree.path()).agents == clean);
}

TEST_CASE("a folder that is no topology is refused by name") {
    const Scratch empty;
    const Result result = keel({"agents", "--topology", empty.path()});
    CHECK(result.status == 2);
    CHECK_CONTAINS(result.err, empty.path().string() + " is no KFD topology");
}

TEST_CASE("the table and the link matrix show direct and indirect links") {
    const Tree tree;
    tree.add_gpu(1, 0xabc, "location_id 25345\ndomain 1\n");
    tree.add_gpu(2);
    tree.put("1/mem_banks/0/properties", "heap_type 1\nsize_in_bytes 1073741824\n");
    tree.put("1/mem_banks/1/properties", "heap_type 2\nsize_in_bytes 2147483648\n");
    tree.put("1/io_links/0/properties", "type 11\nnode_to 2\nweight 15\n");
    tree.put("1/io_links/1/properties", "type 11\nnode_to 7\nweight 99\n");
    tree.put("1/p2p_links/0/properties", "type 2\nnode_to 0\nweight 52\n");
    std::string text =
        keel({"agents", "--topology", tree.path()}, {{"HIP_VISIBLE_DEVICES", "1"}}).out;
    text.erase(
        std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }),
        text.end());
    CHECK_CONTAINS(text, "1 GPU gfx90a 104 3.00 GiB - 0 - 0 0001:63:00.1 GPU-0000000000000abc");
    CHECK_CONTAINS(text, "GPU 1 P52* . X15");
    CHECK_CONTAINS(text, "P PCIe, X XGMI");
}

TEST_CASE("this host's CPUs are listed with or without a GPU driver") {
    const Result result = keel({"agents", "--json"});
    REQUIRE(result.status == 0);
    long cores = 0;
    for (const Json& agent : Json::parse(result.out)) {
        if (agent["type"] != "CPU") continue;
        cores += agent["cpu_cores_count"].get<long>();
        CHECK_CONTAINS(run({"cat", "/proc/cpuinfo"}).out, agent["name"].get<std::string>());
        CHECK(agent["mem_banks"][0]["size_in_bytes"] > 1 << 26);
    }
    CHECK(cores == sysconf(_SC_NPROCESSORS_ONLN));
    if (!fs::exists("/sys/class/kfd")) CHECK_CONTAINS(result.err, "only the CPUs are listed");
}

TEST_CASE("the query refuses a wrong version or a larger struct without calling back") {
    const keel_agents& service = agents_service();
    Seen seen;
    for (const uint32_t version : {0U, 2U})
        CHECK(service.query(version, keep, sizeof(keel_agent), &seen) ==
              KEEL_AGENTS_INVALID_ARGUMENT);
    CHECK(service.query(KEEL_AGENT_VERSION_0, nullptr, sizeof(keel_agent), &seen) ==
          KEEL_AGENTS_INVALID_ARGUMENT);
    CHECK(service.query(KEEL_AGENT_VERSION_0, keep, sizeof(keel_agent) + 8, &seen) ==
          KEEL_AGENTS_INCOMPATIBLE_ABI);
    CHECK(seen.empty());

    // A caller built with an older, shorter record is served.
    CHECK(service.query(KEEL_AGENT_VERSION_0, keep, sizeof(keel_agent) - 8, &seen) == 42);
    REQUIRE(!seen.empty());
    CHECK(seen[0]->size == sizeof(keel_agent));
    Seen again;
    service.query(KEEL_AGENT_VERSION_0, keep, sizeof(keel_agent), &again);
    CHECK(again == seen);
}

TEST_CASE("a query's agents stay as they were after the tree changes") {
    const Tree tree;
    tree.add_gpu(1);
    tree.put("1/caches/0/properties", "level 2\n");
    const Seen before = query(tree.path());
    tree.add_gpu(1, 0, "gfx_target_version 90402\n");
    const Seen after = query(tree.path(), KEEL_AGENTS_BRIEF);
    CHECK(std::string(before.at(1)->name) == "gfx90a");
    CHECK(before[1]->caches[0].level == 2);
    CHECK(std::string(after.at(1)->name) == "gfx942");
    CHECK(after[1]->caches_count == 0);
}

TEST_CASE("a damaged properties file never harms the other nodes") {
    const Tree tree;
    tree.add_gpu(1);
    tree.add_gpu(2);
    const std::string clean = read_file(tree.nodes() / "1/properties");
    const std::string bytes("0 9\n-\0\xff", 7);
    std::mt19937 random(7);
    for (int round = 0; round < 300; ++round) {
        std::string text = clean;
        for (int i = 0; i < 6; ++i)
            text.replace(random() % text.size(), random() % 4, 1 + random() % 22,
                         bytes[random() % 7]);
        tree.put("1/properties", text);
        const Seen seen = query(tree.path());
        CHECK(seen.back()->node_id == 2);
        CHECK(seen.back()->cu_count == 104);
    }
}
