// Every parser of ours but those of the trace and of KFD's stream. An input's first line names one,
// and the rest is its text. It must refuse that with its own kind of error, or understand it.
#include <elf.h>

#include <agent-topology/files.hpp>
#include <agent-topology/machine.hpp>
#include <base/recording_control.hpp>
#include <cmath>
#include <config/job.hpp>
#include <config/settings.hpp>
#include <fstream>
#include <fuzz.hpp>
#include <gpusim/settings.hpp>
#include <gpusim/topology.hpp>
#include <hsa-queues/descriptor.hpp>
#include <hsa-tracer/offload_name.hpp>
#include <keel/program.hpp>
#include <model/launches.hpp>
#include <model/planner.hpp>
#include <ompt/imports.hpp>
#include <recording/settings.hpp>
#include <saved_file.hpp>
#include <saved_statistics.hpp>
#include <set>

namespace {

using namespace keel;
using fuzz::require;
namespace fs = std::filesystem;

std::vector<std::string> split(std::string_view text, char separator = '\n') {
    std::vector<std::string> parts;
    while (!text.empty()) parts.emplace_back(topology::take_until(text, separator));
    return parts;
}

std::string bytes_of(const auto& item) {
    return {reinterpret_cast<const char*>(&item), sizeof item};
}

const std::string& scratch() {
    static const struct Folder {
        std::string path = fs::temp_directory_path() / "keel-fuzz-XXXXXX";
        Folder() { require(mkdtemp(path.data()) != nullptr, "there is a scratch folder"); }
        ~Folder() { fs::remove_all(path); }
    } folder;
    return folder.path;
}

std::string write(const std::string& name, const std::string& text) {
    const fs::path path = scratch() + "/" + name;
    fs::create_directories(path.parent_path());
    fs::remove(path);  // ext4 flushes a file that is truncated and written again
    std::ofstream(path) << text;
    chmod(path.c_str(), 0600);
    return path;
}

/// Runs `body` in an environment of the text's NAME=VALUE lines alone.
template <class Body>
void with_variables(const std::string& text, Body body) {
    std::vector<std::string> lines = split(text);
    std::vector<char*> variables;
    for (std::string& line : lines) variables.push_back(line.data());
    variables.push_back(nullptr);
    const auto restore = [](char** own) { environ = own; };
    const std::unique_ptr<char*, decltype(restore)> restorer(
        std::exchange(environ, variables.data()), restore);
    body();
}

/// As `keel run` puts it in KEEL_SETTINGS, with a plugin that has an option of each type.
std::string passed_on(const config::Document& document) {
    static constexpr keel_option options[] = {option("bool", KEEL_OPTION_BOOL, "true", ""),
                                              option("integer", KEEL_OPTION_INTEGER, "0", ""),
                                              option("real", KEEL_OPTION_REAL, "0.5", ""),
                                              option("text", KEEL_OPTION_TEXT, "''", ""),
                                              option("size", KEEL_OPTION_SIZE, "0", ""),
                                              option("time", KEEL_OPTION_DURATION, "0", ""),
                                              option("path", KEEL_OPTION_PATH, "''", ""),
                                              option("list", KEEL_OPTION_LIST, "[]", "")};
    config::Settings settings(document);
    require(settings.directory_for("a", "b").starts_with('/'), "the trace's path is absolute");
    return settings.to_toml(settings.top["enable"].items, false) +
           config::Options("plugins.p", options, &settings.plugins["p"]).to_toml(false);
}

template <class Fill>
void check_config(Fill fill) {
    std::string first;
    try {
        config::Document document;
        fill(document);
        first = passed_on(document);
    } catch (const config::Error&) {
        return;
    }
    config::Document inherited;
    inherited.add_text(first, "KEEL_SETTINGS");
    require(passed_on(inherited) == first, "the program gets the settings that were checked");
}

void config_file(const std::string& text) {
    check_config([&](config::Document& document) { document.add_text(text, "file"); });
}

void assignments(const std::string& text) {
    check_config([&](config::Document& document) {
        for (const std::string& line : split(text)) document.set(line);
    });
}

void job(const std::string& text) {
    with_variables(text, [] {
        const config::Job found = config::current_job();
        require(found.rank >= -1 && found.rank <= UINT32_MAX && found.rank_count <= UINT32_MAX,
                "ranks have 32 bits");
        require(found.launch_id.find_first_not_of("0123456789abcdef") == std::string::npos,
                "a launch's ID can be part of a file's name");
    });
}

void recording_options(const std::string& text) {
    static config::Options options;
    try {
        config::Document document;
        for (const std::string& line : split(text)) document.set(line);
        options = config::Options("", recording::options, &document.tables[""]);
        const keel_host host{
            .option = [](const keel_host*, const char* name) { return &options[name].view; }};
        const recording::Settings settings(&host);
        require(settings.in_window(settings.delay_ns), "the first window opens after the delay");
        require(settings.window_tick_ns() >= 1'000'000, "the timer does not spin");
        require(!settings.ranks.empty() || settings.wants_rank(7), "no ranks means all");
    } catch (const config::Error&) {
    } catch (const std::invalid_argument&) {
    }
}

void control_file(const std::string& text) {
    namespace control = base::control;
    const std::string whole = std::to_string(control::inode_of(scratch())) + text;
    write("control", whole);
    if (const auto message = control::receive(scratch(), "control", geteuid()))
        require(whole.c_str() == control::text_of(scratch(), *message),
                "only what was sent counts");
}

void statistics_file(const std::string& text) {
    const auto saved = statistics::parse_statistics_file(text + statistics::saved::last_line(text));
    for (const statistics::SavedRow& row : saved.rows)
        for (const auto& [bucket, durations] : row.buckets)
            require(bucket < statistics::saved::bucket_count, "a bucket is a known one");
}

/// The text holds the blocks of lasting memory, with "|||" between them.
void statistics_memory(const std::string& text) {
    std::vector<std::string> blocks;
    for (size_t at = 0, end = 0; at < text.size(); at = end + 3) {
        end = std::min(text.find("|||", at), text.size());
        blocks.push_back(text.substr(at, end - at));
    }
    const statistics::SavedStatistics saved = statistics::parse_statistics_memory(blocks, false);
    for (const statistics::SavedRow& row : saved.rows) {
        require(row.kind.size() + row.name.size() < text.size(), "names come from the bytes");
        uint64_t timed = 0;
        for (const auto& [bucket, durations] : row.buckets) {
            require(bucket < statistics::saved::bucket_count, "a bucket is a known one");
            timed += durations;
        }
        require(timed <= row.count, "no more spans end than began");
    }
}

/// The text holds a node's files, with a '|' between them. Both readers of such a tree get it.
void topology_tree(const std::string& text) {
    std::vector<std::string> files = split(text, '|');
    files.resize(4);
    write("nodes/0/properties", files[0]);
    write("nodes/0/gpu_id", files[1]);
    write("nodes/0/mem_banks/0/properties", files[2]);
    write("nodes/0/io_links/0/properties", files[3]);
    const topology::Machine machine = topology::read_kfd_tree(scratch(), 0);
    require(machine.nodes.size() == 1 || !machine.notes.lines().empty(), "a lost node is noted");
    try {
        require(gpusim::read_topology(scratch()).size() == 1, "the simulator has the one node");
    } catch (const std::runtime_error&) {
    }
}

void visibility(const std::string& text) {
    topology::Machine machine;
    for (const char* uuid : {"GPU-00000000000000a1", "GPU-00000000000000a2", "GPU-f0", ""}) {
        topology::Node& node = machine.nodes.emplace_back(machine.nodes.size());
        node.agent.simd_count = 1;
        node.uuid = uuid;
    }
    with_variables(text, [&] { apply_selection(topology::Selection::of_this_process(), machine); });
    for (const auto device :
         {&keel_agent::hsa_device, &keel_agent::hip_device, &keel_agent::opencl_device}) {
        std::multiset<uint64_t> numbers;
        for (const topology::Node& node : machine.nodes) {
            if (node.agent.*device == KEEL_NONE) continue;
            require(node.agent.hsa_device != KEEL_NONE, "what HSA hides, all runtimes hide");
            numbers.insert(node.agent.*device);
        }
        for (uint64_t i = 0; i < numbers.size(); ++i)
            require(numbers.count(i) == 1, "GPUs are numbered from 0, once each");
    }
}

void check_plan(const std::vector<std::string>& requests, const pal::Chip& chip) {
    for (const pal::Pass& pass : pal::make_plan(requests, {&chip}).passes) {
        std::map<std::pair<std::string, uint32_t>, std::set<uint32_t>> events;
        for (const pal::Measurement& measurement : pass) {
            std::vector<pal::Reading> readings(measurement.inputs.size());
            for (pal::Reading& reading : readings) reading.add({0, 3});
            require(std::isfinite(measurement.value(readings).value_or(0)), "values are finite");
            for (const pal::Selection& input : measurement.inputs)
                for (const uint32_t instance : input.instances)
                    events[{input.block, instance}].insert(input.event);
        }
        for (const auto& [bank, held] : events)
            require(held.size() <= chip.blocks.at(bank.first).registers, "a pass fits the chip");
    }
}

void catalogue(const std::string& text) {
    pal::Catalogue parsed;
    try {
        parsed = pal::parse_catalogue("", text, "file");
    } catch (const std::runtime_error& error) {
        return require(std::string_view(error.what()).starts_with("file:"), "a fault has a place");
    }
    for (const pal::Chip& chip : parsed.chips) check_plan({"*"}, chip);
}

void counters(const std::string& text) {
    static const pal::Catalogue ours = pal::load_catalogue();
    check_plan(split(text), ours.chips[text.size() % ours.chips.size()]);
}

void formula(const std::string& text) {
    try {
        int held = 0;
        for (const pal::Term& term : pal::parse_formula(text)) {
            held += term.kind <= pal::Term::Kind::name ? 1 : -1;
            require(held > 0, "an operator has two operands");
        }
        require(held == 1, "a formula has one value");
    } catch (const std::runtime_error&) {
    }
}

void launches(const std::string& text) {
    try {
        const pal::Launches chosen(split(text));
        require(text.empty() || chosen.contains(strtoull(text.c_str(), nullptr, 10)),
                "a range holds its first launch");
    } catch (const std::runtime_error&) {
    }
}

void simulator(const std::string& text) {
    try {
        with_variables(text, [] {
            const gpusim::Settings settings = gpusim::read_settings();
            require(settings.clock_hz >= 1'000'000 && std::abs(settings.clock_drift_ppm) < 1e6,
                    "the simulated clock runs forwards");
        });
    } catch (const std::runtime_error&) {
    }
}

void offload_name(const std::string& text) {
    if (text.find("_Z") != std::string::npos) return;  // the demangler is not ours
    if (const auto name = hsa_tracer::parse_offload_name(text))
        require(!name->function.empty() && text.find(name->function) != std::string::npos,
                "the function is a part of the symbol");
}

/// The text is a chip's name, a newline, and a code object from a kernel's symbol to its end.
void kernel_descriptor(const std::string& text) {
    std::string_view rest = text;
    const std::string_view chip = topology::take_until(rest, '\n');
    const std::vector<char> exact(rest.begin(), rest.end());
    keel_hsa_kernel kernel{};
    hsa_queues::read_descriptor({exact.data(), exact.size()}, chip, kernel);
    require((kernel.vgpr_count != 0) == (exact.size() >= 64), "only a whole descriptor is read");
    require(kernel.vgpr_count + uint64_t{kernel.agpr_count} <= 1024 && kernel.sgpr_count <= 128,
            "a kernel has no more registers than any chip");
}

/// An ELF file whose sections are these, in the order of `types`.
std::string elf_of(const std::vector<std::string>& contents) {
    static constexpr uint32_t types[] = {SHT_STRTAB, SHT_DYNSYM, SHT_GNU_versym, SHT_GNU_verneed};
    struct {
        Elf64_Ehdr header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64},
                          .e_shoff = sizeof header,
                          .e_shnum = std::size(types)};
        Elf64_Shdr sections[std::size(types)] = {};
    } tables;
    std::string body;
    for (size_t i = 0; i < std::min(contents.size(), std::size(types)); ++i) {
        tables.sections[i] = {.sh_type = types[i],
                              .sh_offset = sizeof tables + body.size(),
                              .sh_size = contents[i].size()};
        body += contents[i];
    }
    return bytes_of(tables) + body;
}

std::vector<ompt::Import> read_elf(const std::string& bytes) {
    const std::string path = write("elf", bytes);
    const std::string obstacle = cli::preload_obstacle(path);
    require(bytes.starts_with(ELFMAG) || obstacle.empty(), "a script is no obstacle");
    auto imports = ompt::versioned_imports(path.c_str());
    for (const auto& [name, version, library] : imports)
        require(std::max({name.size(), version.size(), library.size()}) <= 255,
                "memory keeps in step with the file's size");
    return imports;
}

/// The text is laid over a small ELF file with one import, since few mutations would make one.
void elf_file(const std::string& text) {
    const std::string whole =
        elf_of({bytes_of("\0l\0v\0f"), bytes_of(Elf64_Sym{.st_name = 5}), bytes_of(Elf64_Versym{2}),
                bytes_of(Elf64_Verneed{.vn_file = 1, .vn_aux = sizeof(Elf64_Verneed)}) +
                    bytes_of(Elf64_Vernaux{.vna_other = 2, .vna_name = 3})});
    std::string bytes = whole;
    for (size_t i = 0; i < std::min(text.size(), bytes.size()); ++i)
        if (text[i] != '.') bytes[i] = text[i];
    const auto imports = read_elf(bytes);
    require(bytes != whole || (imports.size() == 1 && imports[0].name == "f"), "it is found");
}

/// The text holds the sections of imports, with a '|' between them, so they may have any size.
void elf_imports(const std::string& text) { read_elf(elf_of(split(text, '|'))); }

constexpr std::pair<std::string_view, void (*)(const std::string&)> parsers[] = {
    {"config", config_file},
    {"assignments", assignments},
    {"job", job},
    {"recording", recording_options},
    {"control", control_file},
    {"statistics", statistics_file},
    {"statistics-memory", statistics_memory},
    {"topology", topology_tree},
    {"visibility", visibility},
    {"catalogue", catalogue},
    {"counters", counters},
    {"formula", formula},
    {"launches", launches},
    {"simulator", simulator},
    {"offload", offload_name},
    {"elf", elf_file},
    {"imports", elf_imports},
    {"descriptor", kernel_descriptor}};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    std::string_view text(reinterpret_cast<const char*>(data), size);
    const std::string_view chosen = topology::take_until(text, '\n');
    for (const auto& [name, parse] : parsers)
        if (name == chosen) parse(std::string(text));
    return 0;
}
