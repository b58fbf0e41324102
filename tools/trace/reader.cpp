#include <fmt/format.h>
#include <fnmatch.h>

#include <fstream>
#include <keel/cpp/plugin.hpp>
#include <trace/reader.hpp>
#include <utility>

#include "frames.hpp"
#include "locations.hpp"
#include "process.hpp"
#include "sorter.hpp"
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

void add_losses(ProcessSummary& summary, const ProcessFiles& files, const PiecesRead& read) {
    for (const auto& [cause, loss] : files.losses) {
        summary.lost[cause] = loss.events;
        if (loss.uncounted != 0) summary.uncounted.push_back(cause);
    }
    for (size_t i = 0; i < format::loss_count; ++i) {
        uint64_t& total = summary.lost[format::loss_causes[i]];
        total = std::max(total, read.pool_losses[i]);
    }
    if (read.partly_in_memory) summary.uncounted.emplace_back(in_memory_cause);
    summary.lost_ends = std::exchange(summary.lost[format::loss_causes[format::end_dropped]], 0);
    std::erase_if(summary.lost, [](const auto& loss) { return loss.second == 0; });
}

std::optional<int64_t> isolated_rank(const Cut& cut) {
    return cut.isolated && cut.ranks.size() == 1 ? std::optional(*cut.ranks.begin()) : std::nullopt;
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
    void visit_all(keel_order order, const Visitor& visit, const Types& types = {});

    fs::path directory;
    Cut cut;
    std::string run;
    Listing listing;
    Schemas schemas;
    std::vector<char> kind_passes;
    std::vector<std::unique_ptr<Process>> processes;
    Locations locations;
    std::unique_ptr<Sorter> filled;  ///< by KEEL_ORDER_ANY_BEFORE_TIME
    bool resolves_everything = false;
    uint64_t begin_ns = 0;
    std::set<std::string> damage;
    Progress progress = [](double) {};
    std::array<keel_value, KEEL_MAX_FIELDS> values{};
    std::array<keel_list, KEEL_MAX_FIELDS> lists{};
};

Reader::State::State(const fs::path& path, const Cut& wanted)
    : keel_trace{},
      directory(path),
      cut(wanted),
      run(run_line_of(path)),
      listing(path, isolated_rank(cut)),
      locations(path, listing.symbols) {
    if (!run.ends_with('\n'))
        damage.insert(std::string(format::run_file) +
                      " is cut short or damaged: the run's ID is lost");
    run = run.substr(0, run.find_first_of("\r\n"));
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
    for (const fs::path& stem : listing.stems)
        processes.push_back(std::make_unique<Process>(stem, schemas));
    for (fs::path log : listing.logs_without_meta)
        if (FrameScanner(log).next())
            damage.insert(log.replace_extension(format::meta_suffix).filename().string() +
                          " is missing, so its log cannot be read");
    damage.merge(unrecorded_processes(directory, listing, isolated_rank(cut)));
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
                           [&](uint64_t handle) { return entry.string(handle); }))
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
    Process& entry = *processes[event.process];
    event.schema = &type.view;
    if (!format::unpack(type.layout, stored, event, values.data(), lists.data(),
                        [&](uint64_t handle) { return entry.string(handle); })) {
        entry.has_malformed_events = true;
        return false;
    }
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
    if (decoder.overflowed())
        damage.insert(fmt::format("{} has too many spans open at once, so some never seem to end",
                                  entry.key));
    if (files.damaged_meta_bytes != 0)
        damage.insert(fmt::format("{}{} is cut short or damaged: {} bytes are unreadable",
                                  entry.key, format::meta_suffix, files.damaged_meta_bytes));
    if (read.record_bytes != 0 && !decoder.calibrated())
        damage.insert(fmt::format("the clock of {} is missing, so its times are wrong", entry.key));
    damage.insert(read.damage.begin(), read.damage.end());
    return summary;
}

void Reader::State::visit_all(keel_order order, const Visitor& visit, const Types& types) {
    bool going = true;
    const auto wanted = [&](keel_event& event) {
        return (types.empty() || types[event.type]) && passes_cut(event);
    };
    const auto deliver = [&](StoredEvent& stored) {
        return going = !unpack(stored) || visit(stored.event);
    };
    const auto read_all = [&](double share, const StoredVisitor& take) {
        for (uint32_t i = 0; i < process_count && going; ++i)
            decode(i, take, progress_of(i, share));
    };
    if (order != KEEL_ORDER_TIME && order != KEEL_ORDER_ANY_BEFORE_TIME)
        return read_all(
            1, [&](StoredEvent& stored) { return !wanted(stored.event) || deliver(stored); });

    const double reading_share = order == KEEL_ORDER_TIME ? 0.3 : 1;
    std::unique_ptr<Sorter> sorter = std::move(filled);
    const bool is_filled = sorter && order == KEEL_ORDER_TIME && types.empty();
    if (!is_filled) {
        sorter = std::make_unique<Sorter>(directory);
        read_all(reading_share, [&](StoredEvent& stored) {
            if (!wanted(stored.event)) return true;
            sorter->add(stored);
            return order == KEEL_ORDER_TIME || deliver(stored);
        });
    }
    if (order == KEEL_ORDER_TIME)
        sorter->drain(deliver, [&, from = is_filled ? 0 : reading_share](double fraction) {
            progress(from + fraction * (1 - from));
        });
    else if (going && types.empty())
        filled = std::move(sorter);
}

Reader::Reader(const fs::path& directory, const Cut& cut) : state_(new State(directory, cut)) {}
Reader::~Reader() = default;

const keel_trace& Reader::view() const { return *state_; }
const std::string& Reader::run() const { return state_->run; }
uint64_t Reader::begin_ns() const { return std::max(state_->begin_ns, state_->cut.from_ns); }
const Cut& Reader::cut() const { return state_->cut; }
std::vector<std::string> Reader::damage() const {
    std::vector<std::string> lines(state_->damage.begin(), state_->damage.end());
    for (const auto& entry : state_->processes) {
        if (entry->has_malformed_events)
            lines.push_back("some events of " + entry->key + " are malformed, and left out");
        if (entry->lacks_strings) lines.push_back("some names in " + entry->key + " are missing");
    }
    return lines;
}
std::vector<std::string> Reader::symbol_problems() const { return state_->locations.problems(); }
void Reader::on_progress(Progress progress) { state_->progress = std::move(progress); }
void Reader::for_each(keel_order order, const Visitor& visit, const Types& types) {
    state_->visit_all(order, visit, types);
}

ProcessSummary Reader::read_process(uint32_t index, const Visitor& visit) {
    State& state = *state_;
    const Process& entry = *state.processes[index];
    uint64_t events = 0;
    uint64_t end_ns =
        entry.files.exit_ns != 0 ? entry.files.exit_ns + entry.shift_ns : entry.view.alive_ns;
    ProcessSummary summary = state.decode(
        index,
        [&](StoredEvent& stored) {
            end_ns = std::max(end_ns, stored.event.end_ns);
            if (!state.passes_cut(stored.event) || !state.unpack(stored)) return true;
            ++events;
            return visit(stored.event);
        },
        state.progress_of(index, 1));
    summary.events = events;
    summary.end_ns = std::min(end_ns, state.cut.to_ns);
    return summary;
}

size_t count_processes(const fs::path& directory) { return Listing(directory).stems.size(); }

std::vector<std::string> Reader::lasting_memory(uint32_t index, std::string_view name) const {
    return state_->processes[index]->files.lasting_memory(name);
}

void Reader::resolve_every_location() { state_->resolves_everything = true; }
void Reader::store_locations() { state_->locations.store(); }

}  // namespace keel::trace
