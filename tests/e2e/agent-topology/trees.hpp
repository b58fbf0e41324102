// Topologies for the tests: small ones written here, and captures of real machines.
#pragma once

#include <testing/traces.hpp>

namespace testing {

/// A topology folder with one CPU, node 0, to which GPUs can be added.
class Tree {
public:
    Tree() {
        put("0/properties", "cpu_cores_count 8\nsimd_count 0\n");
        put("0/gpu_id", "0\n");
    }

    void put(const std::string& file, const std::string& text) const {
        fs::create_directories((nodes() / file).parent_path());
        write_file(nodes() / file, text);
    }
    /// Lines in `first` win over the usual ones.
    void add_gpu(int node, uint64_t unique_id = 0, const std::string& first = {}) const {
        const std::string id = std::to_string(node);
        put(id + "/gpu_id", std::to_string(1000 + node) + "\n");
        put(id + "/name", "aldebaran\n");
        put(id + "/properties",
            first + "cpu_cores_count 0\nsimd_count 416\nsimd_per_cu 4\nmax_waves_per_simd 8\n" +
                "array_count 8\nsimd_arrays_per_engine 1\ngfx_target_version 90010\n" +
                "unique_id " + std::to_string(unique_id) + "\n");
    }
    [[nodiscard]] const fs::path& path() const { return scratch_.path(); }
    [[nodiscard]] fs::path nodes() const { return scratch_ / "nodes"; }

private:
    Scratch scratch_;
};

struct Listing {
    Json agents;
    std::string notes;
};

inline Listing list_agents(const fs::path& topology, const Environment& env = {}) {
    const Result result = keel({"agents", "--json", "--topology", topology}, env);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    return {Json::parse(result.out), result.err};
}

/// The GPUs that a runtime shows, in its order, each by its rank in the machine: "2,0".
inline std::string seen_by(const std::string& runtime, const Json& agents) {
    std::map<int, int> ranks;
    for (const Json& agent : agents) {
        const Json& device = agent.at(runtime + "_device");
        CHECK(agent["runtime_visibility"][runtime] ==
              (agent["type"] == "CPU" || !device.is_null()));
        if (!device.is_null()) ranks[device] = agent["logical_node_type_id"];
    }
    std::string text;
    for (int device = 0; device < std::ssize(ranks); ++device)
        text += (device > 0 ? "," : "") + std::to_string(ranks.at(device));
    return text;
}

struct VisibilityCase {
    Environment env;
    std::string hsa;
    std::string hip;

    [[nodiscard]] std::string text() const { return Json(env).dump(); }
};

/// For eight GPUs, where the UUID of GPU 1 starts with 51276a and those of 4 and 5 with a.
inline std::vector<VisibilityCase> visibility_cases() {
    const std::string r = "ROCR_VISIBLE_DEVICES";
    const std::string h = "HIP_VISIBLE_DEVICES";
    const std::string c = "CUDA_VISIBLE_DEVICES";
    const std::string all = "0,1,2,3,4,5,6,7";
    return {
        {{}, all, all},
        {{{r, "2,0"}}, "2,0", "2,0"},
        {{{r, ""}}, "", ""},
        {{{r, "1,9,2"}}, "1", "1"},
        {{{r, "1,x,2"}}, "1", "1"},
        {{{r, "1,1,2"}}, "1", "1"},
        {{{r, "0, 0x2,03,"}}, "0,2,3", "0,2,3"},
        {{{r, "0,,1"}}, "", ""},
        {{{r, "gpu-51276A,0"}}, "1,0", "1,0"},
        {{{r, "GPU-a"}}, "", ""},
        {{{r, "-1"}}, "", ""},
        {{{r, "4,2"}, {h, "1"}}, "4,2", "2"},
        {{{r, "4,2"}, {h, "4"}}, "4,2", ""},
        {{{h, "2,0"}}, all, "2,0"},
        {{{h, ""}, {c, "1"}}, all, ""},
        {{{h, "1,9,2"}}, all, "1"},
        {{{h, "1,-1,2"}}, all, "1"},
        {{{h, "1,1,2"}}, all, "1,2"},
        {{{h, "0, 1"}}, all, "0"},
        {{{h, "0,01"}}, all, "0"},
        {{{h, "0,,1"}}, all, "0"},
        {{{h, "1"}, {c, "2"}}, all, "1"},
        {{{h, "GPU-51276a"}}, all, "1"},
        {{{h, "GPU-51276A"}}, all, ""},
        {{{h, "GPU-a"}}, all, "4"},
        {{{h, " \"3,1\" "}}, all, "3,1"},
        {{{h, "\"\""}, {c, "5"}}, all, "5"},
        {{{c, "3"}}, all, "3"},
        {{{"GPU_DEVICE_ORDINAL", "3"}}, all, all},
    };
}

}  // namespace testing
