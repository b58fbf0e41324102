#include <set>
#include <testing/captures.hpp>

#include "topology.hpp"

namespace testing {
namespace {

using keel::gpusim::Properties;

fs::path archive_of(const std::string& name) {
    return shared_dir() / "data/topology" / (name + ".tar.gz");
}

void supply(const fs::path& path, const std::string& text) {
    if (!fs::exists(path)) write_file(path, text);
}

std::string replace_line(std::string text, const std::string& key, int value) {
    const size_t begin = text.find(key + " ");
    return text.replace(begin, text.find('\n', begin) - begin, key + " " + std::to_string(value));
}

void complete_node(const fs::path& node, int node_id, std::set<std::string>& gpu_ids) {
    const Properties properties(node / "properties");
    const bool is_gpu = properties.get("simd_count") != 0;
    if (is_gpu &&
        (!fs::exists(node / "gpu_id") || !gpu_ids.insert(read_file(node / "gpu_id")).second))
        write_file(node / "gpu_id", std::to_string(1000 + node_id) + "\n");
    supply(node / "gpu_id", "0\n");
    supply(node / "name", "\n");
    for (uint64_t i = 0; i < properties.get("mem_banks_count"); ++i)
        supply(node / "mem_banks" / std::to_string(i) / "properties",
               std::string(is_gpu ? "heap_type 1\nwidth 4096\n" : "heap_type 0\nwidth 64\n") +
                   "size_in_bytes 68702699520\nflags 0\nmem_clk_max 1600\n");
    const std::string cache = "processor_id_low " + std::to_string(properties.get("simd_id_base")) +
                              "\nlevel 1\nsize 16\ncache_line_size 64\ntype 9\nsibling_map 1\n";
    for (uint64_t i = 0; i < properties.get("caches_count"); ++i)
        supply(node / "caches" / std::to_string(i) / "properties", cache);
    for (uint64_t i = 0; i < properties.get("io_links_count"); ++i) {
        const fs::path link = node / "io_links" / std::to_string(i) / "properties";
        if (Properties(link).get("node_from") != static_cast<uint64_t>(node_id))
            write_file(link, replace_line(read_file(link), "node_from", node_id));
    }
}

}  // namespace

bool has_capture(const std::string& name) { return present(archive_of(name)); }

fs::path unpack_capture(const Scratch& scratch, const std::string& name) {
    const Result tar = run({"tar", "xzf", archive_of(name), "-C", scratch.path()});
    REQUIRE_MESSAGE(tar.status == 0, tar.err);
    REQUIRE(run({"chmod", "-R", "u+w", scratch / name}).status == 0);
    return scratch / name / "topology";
}

fs::path completed_capture(const Scratch& scratch, const std::string& name) {
    const fs::path root = unpack_capture(scratch, name);
    supply(root / "generation_id", "1\n");
    supply(root / "system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0\n");
    std::set<std::string> gpu_ids;
    for (int node = 0; fs::exists(root / "nodes" / std::to_string(node)); ++node)
        complete_node(root / "nodes" / std::to_string(node), node, gpu_ids);
    return root;
}

}  // namespace testing
