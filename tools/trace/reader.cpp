#include <fmt/format.h>
#include <fnmatch.h>

#include <chrono>
#include <fstream>
#include <keel/cpp/plugin.hpp>
#include <trace/reader.hpp>
#include <utility>

#include "frames.hpp"
#include "locations.hpp"
#include "sorter.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

/// A process as the SDK shows it.
struct Process {
    Process(const fs::path& stem, Schemas& schemas) : files(stem, schemas), key(files.key()) {}

    void complete_view() {
        const format::ProcessMeta& meta = files.process;
        for (const std::string& argument : meta.arguments) arguments.push_back(argument.c_str());
        for (const auto& [tid, name] : files.thread_names)
            threads.push_back({sizeof(keel_thread), tid, name.c_str()});
        for (const keel_thread& thread : threads) thread_pointers.push_back(&thread);
        view = {.size = sizeof(keel_process),
                .pid = static_cast<uint32_t>(meta.pid),
                .key = key.c_str(),
                .host = meta.host.c_str(),
                .program = meta.program.c_str(),
                .arguments = arguments.data(),
                .argument_count = static_cast<uint32_t>(arguments.size()),
                .rank = static_cast<int32_t>(meta.rank),
                .begin_ns = meta.boot_ns + shift_ns,
                .threads = thread_pointers.data(),
                .thread_count = static_cast<uint32_t>(threads.size()),
                .ending = static_cast<uint32_t>(files.ending),
                .alive_ns = alive_ns() + shift_ns};
    }

    [[nodiscard]] uint64_t alive_ns() const {
        const format::ProcessMeta& meta = files.process;
        if (files.ending != Ending::running)
            return std::max({meta.boot_ns, files.alive_ns,
                             files.clock.empty() ? 0 : files.clock.back().boot_ns});
        // By the wall clock, since the reader may be on another host.
        const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
        return meta.boot_ns + std::max<uint64_t>(now.count(), meta.wall_ns) - meta.wall_ns;
    }

    ProcessFiles files;
    std::string key;
    uint64_t shift_ns = 0;  ///< modulo 2^64
    keel_process view{};
    std::vector<const char*> arguments;
    std::vector<keel_thread> threads;
    std::vector<const keel_thread*> thread_pointers;
    std::map<uint64_t, std::string> agent_names;
};

std::string run_of(const fs::path& directory) {
    if (!fs::is_directory(directory))
        throw NotATrace(directory.string() +
                        (fs::exists(directory)
                             ? " is a file; a trace is the directory that keel run names"
                             : ": no such directory"));
    std::string run;
    if (!std::getline(std::ifstream(directory / format::run_file), run) &&
        process_stems(directory).empty())
        throw NotATrace(directory.string() + " is not a Keel trace: it has no file \"" +
                        format::run_file + "\"");
    return run;
}

void add_losses(ProcessSummary& summary, const ProcessFiles& files, const PiecesRead& read) {
    for (const auto& [cause, loss] : files.losses) {
        summary.lost[cause] = loss.events;
        if (loss.uncounted != 0) summary.uncounted.push_back(cause);
    }
    for (size_t i = 0; i < format::loss_count; ++i) {
        uint64_t& total = summary.lost[format::loss_causes[i]];
        total = std::max(total, read.pool_losses[i]);
    }
    summary.lost_ends = std::exchange(summary.lost[format::loss_causes[format::end_dropped]], 0);
    std::erase_if(summary.lost, [](const auto& loss) { return loss.second == 0; });
}

}  // namespace

struct Reader::State : keel_trace {
    State(const fs::path& path, const Cut& wanted);

    static State& of(const keel_trace* trace) {
        return *static_cast<State*>(const_cast<keel_trace*>(trace));
    }
    void open_processes();
    void name_agents(Process& process);
    void fill_view();

    bool passes_cut(keel_event& event) const;
    bool unpack(StoredEvent& stored);
    ProcessSummary decode(uint32_t index, const StoredVisitor& visit,
                          const Progress& progress_within);
    /// For a pass that takes up `share` of the progress bar.
    Progress progress_of(uint32_t index, double share) const;
    void visit_all(keel_order order, const Visitor& visit);

    fs::path directory;
    Cut cut;
    std::string run;
    Schemas schemas;
    std::vector<char> kind_passes;
    std::vector<std::unique_ptr<Process>> processes;
    Locations locations;
    bool resolves_everything = false;
    uint64_t begin_ns = 0;
    std::set<std::string> damage;
    Progress progress = [](double) {};
    std::array<keel_value, KEEL_MAX_FIELDS> values{};
    std::array<keel_list, KEEL_MAX_FIELDS> lists{};
};

Reader::State::State(const fs::path& path, const Cut& wanted)
    : keel_trace{}, directory(path), cut(wanted), run(run_of(path)), locations(path) {
    open_processes();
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
    const auto is_open = [this](const fs::path& file) {
        return !cut.isolated || std::any_of(cut.ranks.begin(), cut.ranks.end(), [&](int64_t rank) {
            return file.filename().string().starts_with(format::key_prefix(rank));
        });
    };
    for (const fs::path& stem : process_stems(directory))
        if (is_open(stem)) processes.push_back(std::make_unique<Process>(stem, schemas));
    for (const fs::directory_entry& entry : fs::directory_iterator(directory))
        if (fs::path meta = entry.path();
            meta.extension() == format::log_suffix && is_open(meta) &&
            !fs::exists(meta.replace_extension(format::meta_suffix)) &&
            FrameScanner(entry.path()).next())
            damage.insert(meta.filename().string() + " is missing, so its log cannot be read");
    std::stable_sort(processes.begin(), processes.end(), [](const auto& a, const auto& b) {
        return std::tie(a->files.process.rank, a->files.process.wall_ns) <
               std::tie(b->files.process.rank, b->files.process.wall_ns);
    });

    // Each host's first process says when that host booted, by the wall clock.
    std::map<std::string, uint64_t> boot_times;
    std::optional<uint64_t> first_boot_time;
    begin_ns = processes.empty() ? 0 : UINT64_MAX;
    for (const auto& entry : processes) {
        const format::ProcessMeta& meta = entry->files.process;
        if (meta.wall_ns != 0) {
            const uint64_t boot_time =
                boot_times.try_emplace(meta.host + meta.boot_id, meta.wall_ns - meta.boot_ns)
                    .first->second;
            if (!first_boot_time) first_boot_time = boot_time;
            entry->shift_ns = boot_time - *first_boot_time;
            begin_ns = std::min(begin_ns, meta.boot_ns + entry->shift_ns);
        }
        entry->complete_view();
        name_agents(*entry);
    }
    if (!first_boot_time) begin_ns = 0;
    if (!cut.ranks.empty())
        std::erase_if(processes,
                      [&](const auto& entry) { return !cut.ranks.contains(entry->view.rank); });
}

void Reader::State::name_agents(Process& entry) {
    const StoredVisitor name_agent = [&](StoredEvent& stored) {
        const Schema& type = schemas[stored.event.type];
        if (!type.fields.empty() && type.fields[0].role == KEEL_ROLE_AGENT &&
            format::unpack(type.layout, stored, stored.event, values.data(), lists.data(),
                           [&](uint64_t handle) { return entry.files.string(handle); }))
            entry.agent_names[values[0].u64] = stored.event.name;
        return true;
    };
    Decoder(entry.files, 0, 0, name_agent).add_descriptions();
}

void Reader::State::fill_view() {
    size = sizeof(keel_trace);
    process_count = static_cast<uint32_t>(processes.size());
    schema_count = schemas.size();
    keel_trace::directory = directory.c_str();
    process = [](const keel_trace* trace, uint32_t index) -> const keel_process* {
        return index < trace->process_count ? &of(trace).processes[index]->view : nullptr;
    };
    schema = [](const keel_trace* trace, uint32_t type) {
        return type < trace->schema_count ? &of(trace).schemas[type].view : nullptr;
    };
    for_each = [](const keel_trace* trace, keel_order order, int (*visit)(void*, const keel_event*),
                  void* user) {
        return failure_of([&] {
            of(trace).visit_all(order,
                                [&](const keel_event& event) { return visit(user, &event) == 0; });
        });
    };
    locate = [](const keel_trace* trace, const keel_event* event, uint64_t address) {
        const Process& entry = *of(trace).processes[event->process];
        return &of(trace).locations.locate(entry.files, address, event->begin_ns - entry.shift_ns);
    };
    agent_name = [](const keel_trace* trace, uint32_t index, uint64_t agent) {
        auto& names = of(trace).processes[index]->agent_names;
        const auto known = names.find(agent);
        return (known != names.end() ? known
                                     : names.emplace(agent, fmt::format("agent {}", agent)).first)
            ->second.c_str();
    };
}

inline bool Reader::State::passes_cut(keel_event& event) const {
    if (kind_passes[event.type] == 0) return false;
    if (event.begin_ns >= cut.from_ns && event.end_ns <= cut.to_ns) return true;
    if (event.schema->shape == KEEL_SHAPE_DESCRIPTION) return true;
    const bool open = (event.flags & KEEL_EVENT_OPEN) != 0;
    if (event.begin_ns > cut.to_ns || (!open && event.end_ns < cut.from_ns)) return false;
    if (cut.clip) {
        event.begin_ns = std::max(event.begin_ns, cut.from_ns);
        event.end_ns = std::clamp(event.end_ns, event.begin_ns, cut.to_ns);
        event.self_ns = std::min(event.self_ns, event.end_ns - event.begin_ns);
    }
    return true;
}

inline bool Reader::State::unpack(StoredEvent& stored) {
    keel_event& event = stored.event;
    const Schema& type = schemas[event.type];
    const ProcessFiles& files = processes[event.process]->files;
    event.schema = &type.view;
    if (!format::unpack(type.layout, stored, event, values.data(), lists.data(),
                        [&](uint64_t handle) { return files.string(handle); }))
        return false;
    if (resolves_everything)
        for (const uint32_t field : type.code_fields)
            if (keel_event_has(&event, field)) locate(this, &event, values[field].u64);
    if (type.code_label >= 0 && keel_event_has(&event, static_cast<uint32_t>(type.code_label)))
        event.name =
            locations.label(event.name, *locate(this, &event, values[type.code_label].u64));
    return true;
}

Progress Reader::State::progress_of(uint32_t index, double share) const {
    return [=, this](double fraction) { progress(share * (index + fraction) / process_count); };
}

ProcessSummary Reader::State::decode(uint32_t index, const StoredVisitor& visit,
                                     const Progress& progress_within) {
    const Process& entry = *processes[index];
    const ProcessFiles& files = entry.files;
    std::error_code missing;
    const auto log_bytes =
        static_cast<double>(fs::file_size(files.file(format::log_suffix), missing));

    Decoder decoder(files, index, entry.shift_ns, visit);
    PiecesRead read;
    if (decoder.add_descriptions()) {
        read = read_pieces(files, [&](const Piece& piece) {
            progress_within(static_cast<double>(piece.log_position) / std::max(log_bytes, 1.0));
            return decoder.add(piece);
        });
        decoder.finish();
    }

    ProcessSummary summary{.ending = files.ending,
                           .open_spans = decoder.open_spans(),
                           .rank_count = files.process.rank_count,
                           .notes = files.notes};
    add_losses(summary, files, read);
    if (decoder.unreadable() != 0)
        damage.insert(
            fmt::format("{} records of {} are unreadable", decoder.unreadable(), entry.key));
    if (read.record_bytes != 0 && !decoder.calibrated())
        damage.insert(fmt::format("the clock of {} is missing, so its times are wrong", entry.key));
    damage.insert(read.damage.begin(), read.damage.end());
    return summary;
}

void Reader::State::visit_all(keel_order order, const Visitor& visit) {
    bool going = true;
    const auto deliver = [&](StoredEvent& stored) {
        return going = !unpack(stored) || visit(stored.event);
    };
    if (order != KEEL_ORDER_TIME) {
        for (uint32_t i = 0; i < process_count && going; ++i)
            decode(
                i,
                [&](StoredEvent& stored) { return !passes_cut(stored.event) || deliver(stored); },
                progress_of(i, 1));
        return;
    }
    constexpr double reading_share = 0.3;
    Sorter sorter(directory);
    for (uint32_t i = 0; i < process_count; ++i)
        decode(
            i,
            [&](StoredEvent& stored) {
                if (passes_cut(stored.event)) sorter.add(stored);
                return true;
            },
            progress_of(i, reading_share));
    sorter.drain(deliver, [&](double fraction) {
        progress(reading_share + fraction * (1 - reading_share));
    });
}

Reader::Reader(const fs::path& directory, const Cut& cut) : state_(new State(directory, cut)) {}
Reader::~Reader() = default;

const keel_trace& Reader::view() const { return *state_; }
const std::string& Reader::run() const { return state_->run; }
uint64_t Reader::begin_ns() const { return std::max(state_->begin_ns, state_->cut.from_ns); }
const Cut& Reader::cut() const { return state_->cut; }
std::vector<std::string> Reader::damage() const {
    return {state_->damage.begin(), state_->damage.end()};
}
std::vector<std::string> Reader::symbol_problems() const { return state_->locations.problems(); }
void Reader::on_progress(Progress progress) { state_->progress = std::move(progress); }
void Reader::for_each(keel_order order, const Visitor& visit) { state_->visit_all(order, visit); }

ProcessSummary Reader::read_process(uint32_t index, const Visitor& visit) {
    State& state = *state_;
    const Process& entry = *state.processes[index];
    uint64_t events = 0;
    uint64_t malformed = 0;
    uint64_t end_ns =
        entry.files.exit_ns != 0 ? entry.files.exit_ns + entry.shift_ns : entry.view.alive_ns;
    ProcessSummary summary = state.decode(
        index,
        [&](StoredEvent& stored) {
            end_ns = std::max(end_ns, stored.event.end_ns);
            if (!state.passes_cut(stored.event)) return true;
            if (!state.unpack(stored)) return ++malformed > 0;
            ++events;
            return visit(stored.event);
        },
        state.progress_of(index, 1));
    summary.events = events;
    summary.end_ns = std::min(end_ns, state.cut.to_ns);
    if (malformed != 0)
        state.damage.insert(fmt::format("{} events of {} are malformed", malformed, entry.key));
    return summary;
}

size_t count_processes(const fs::path& directory) { return process_stems(directory).size(); }

void Reader::resolve_every_location() { state_->resolves_everything = true; }
void Reader::store_locations() { state_->locations.store(); }

}  // namespace keel::trace
