// Opening a trace: finding its processes and samples, and putting all hosts on one clock.
#include <fnmatch.h>

#include <fstream>
#include <utility>

#include "frames.hpp"
#include "reader_state.hpp"
#include "unpacker.hpp"
#include "unrecorded.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

/// The first line of the run's file, with its newline unless it is cut short.
std::string run_line_of(const fs::path& directory) {
    if (!fs::is_directory(directory))
        throw NotATrace(directory.string() +
                        (fs::exists(directory)
                             ? " is a file; a trace is the directory that keel run names"
                             : ": no such directory"));
    if (!fs::is_regular_file(directory / format::run_file)) {
        if (!Listing(directory).stems.empty()) return "\n";  // some processes, copied out of one
        throw NotATrace(directory.string() + " is not a Keel trace: it has no file \"" +
                        format::run_file + "\"");
    }
    std::array<char, 4096> text{};
    std::ifstream(directory / format::run_file).read(text.data(), text.size() - 1);
    return text.data();
}

std::optional<int64_t> isolated_rank(const Cut& cut) {
    return cut.isolated && cut.ranks.size() == 1 ? std::optional(*cut.ranks.begin()) : std::nullopt;
}

}  // namespace

Reader::State::State(Reader& reader, const fs::path& path, const Cut& wanted)
    : keel_trace{},
      owner(reader),
      directory(path),
      cut(wanted),
      run(run_line_of(path)),
      listing(path, isolated_rank(cut)),
      libraries(path, listing.symbols) {
    unsetenv("DEBUGINFOD_URLS");  // or libdw asks a server about each library in a stack
    if (!run.ends_with('\n'))
        damage.insert(std::string(format::run_file) +
                      " is cut short or damaged: the run's ID is lost");
    run = run.substr(0, run.find_first_of("\r\n"));
    open_processes();
    open_samples();
    for (uint32_t type = 0; type < schemas.size(); ++type)
        kind_passes.push_back(
            cut.kinds.empty() ||
            std::any_of(cut.kinds.begin(), cut.kinds.end(), [&](const std::string& pattern) {
                return fnmatch(pattern.c_str(), schemas[type].view.kind, 0) == 0;
            }));
    if (cut.from_ns != 0) cut.from_ns += begin_ns;  // else also what began before the trace did
    cut.to_ns += std::min(begin_ns, UINT64_MAX - cut.to_ns);
    fill_view();
}

void Reader::State::open_processes() {
    for (const fs::path& stem : listing.stems)
        processes.push_back(std::make_unique<Process>(stem, schemas, stack_store));
    for (fs::path log : listing.logs_without_meta)
        if (FrameScanner(log).next())
            damage.insert(log.replace_extension(format::meta_suffix).filename().string() +
                          " is missing, so its log cannot be read");
    damage.merge(unrecorded_processes(directory, listing, isolated_rank(cut)));
    std::stable_sort(processes.begin(), processes.end(), [](const auto& a, const auto& b) {
        return std::tie(a->files.process.rank, a->files.process.wall_ns) <
               std::tie(b->files.process.rank, b->files.process.wall_ns);
    });

    begin_ns = UINT64_MAX;
    for (const auto& entry : processes) {
        const format::ProcessMeta& meta = entry->files.process;
        if (meta.wall_ns != 0) {
            entry->shift_ns = shift_of(meta.host, meta.boot_id, meta.wall_ns - meta.boot_ns);
            begin_ns = std::min(begin_ns, meta.boot_ns + entry->shift_ns);
        }
        entry->complete_view();
        name_agents(*entry);
    }
}

/// Each host's first process says when that host booted.
uint64_t Reader::State::shift_of(const std::string& host, const std::string& boot_id,
                                 uint64_t boot_wall_ns) {
    if (boot_times.empty()) clock = {host + boot_id, boot_wall_ns};
    return boot_times.try_emplace(host + boot_id, boot_wall_ns).first->second - clock.boot_wall_ns +
           static_cast<uint64_t>(cut.host_offsets_ns[host]);
}

/// The cut's ranks apply only now, so that the start of the trace and its main processes do not
/// depend on them.
void Reader::State::open_samples() {
    samples = std::make_unique<SampleFiles>(
        listing.samples, stack_store, [this](const format::WatchMeta& watch) {
            return shift_of(watch.host, watch.boot_id, watch.wall_ns - watch.boot_ns);
        });
    std::vector<const keel_process*> views;
    views.reserve(processes.size());
    for (const auto& entry : processes) views.push_back(&entry->view);
    samples->relate(views);
    for (uint32_t index = 0; index < samples->processes.size(); ++index) {
        SampledProcess& sampled = samples->processes[index];
        if (const auto traced = std::exchange(sampled.traced, {}))
            processes[*traced]->sampled = index;
        else if (sampled.is_main_process)
            begin_ns = std::min(begin_ns, sampled.life.begin_ns);
    }
    if (begin_ns == UINT64_MAX) begin_ns = 0;
    if (!cut.ranks.empty())
        std::erase_if(processes,
                      [&](const auto& entry) { return !cut.ranks.contains(entry->view.rank); });
    for (uint32_t index = 0; index < processes.size(); ++index)
        if (const auto sampled = processes[index]->sampled)
            samples->processes[*sampled].traced = index;
}

void Reader::State::name_agents(Process& entry) {
    Unpacker unpacker(schemas, locations, false);
    AgentNumbers numbers;
    const StoredVisitor name_agent = [&](StoredEvent& stored) {
        const Schema& type = schemas[stored.event.type];
        if (!type.fields.empty() && type.fields[0].role == KEEL_ROLE_AGENT && type.code_label < 0 &&
            unpacker.unpack(stored, entry)) {
            entry.agent_names[stored.event.values[0].u64] = stored.event.name;
            numbers.note_description(type.meta.kind, stored.event.values[0].u64);
        }
        return true;
    };
    Decoder(entry.files, 0, 0, name_agent).add_descriptions();
    numbers.settle();
    entry.agent_numbers = numbers;
    if (numbers.any_changed())  // the names are those of the new numbers
        Decoder(entry.files, 0, 0, entry.agent_numbers.before(name_agent)).add_descriptions();
}

}  // namespace keel::trace
