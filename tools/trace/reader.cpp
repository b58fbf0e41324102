// The reader's passes over a trace. reader_open.cpp opens it.
#include <fmt/format.h>

#include <keel/cpp/plugin.hpp>
#include <trace/reader.hpp>
#include <utility>

#include "read_ahead.hpp"
#include "reader_state.hpp"
#include "sample_pass.hpp"
#include "unpacker.hpp"
namespace keel::trace {
namespace {

namespace fs = std::filesystem;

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

template <class Source, class Item>
const char* pass_on(const Source& source, int (*visit)(void*, const Item*), void* user) {
    return failure_of([&] {
        if (source) source([&](const Item& item) { return visit(user, &item) == 0; });
    });
}

/// How many bytes of records a process has, as near as can be told without reading them.
double record_bytes_of(const ProcessFiles& files) {
    return std::max(1.0, static_cast<double>(files.record_bytes.value_or(files.log_bytes)));
}

}  // namespace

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
        Process& entry = *of(trace).processes[event->process];
        return of(trace)
            .locations
            .locate(entry.files, entry.recent_locations, address, event->begin_ns - entry.shift_ns)
            .location;
    };
    stack = [](const keel_trace* trace, const keel_event* event) {
        const keel_stack* found = nullptr;
        if (event->stack != 0)
            failure_of([&] { found = &of(trace).owner.stack(event->process, event->stack); });
        return found != nullptr && found->count != 0 ? found : nullptr;
    };
    for_each_sample = [](const keel_trace* trace, int (*visit)(void*, const keel_sample*),
                         void* user) {
        of(trace).gave_samples = true;
        return failure_of([&] {
            trace::for_each_sample(of(trace).owner, [&](const keel_sample& sample) {
                return visit(user, &sample) == 0;
            });
        });
    };
    for_each_message = [](const keel_trace* trace, int (*visit)(void*, const keel_message*),
                          void* user) { return pass_on(of(trace).links.messages, visit, user); };
    for_each_path_step = [](const keel_trace* trace, int (*visit)(void*, const keel_path_step*),
                            void* user) { return pass_on(of(trace).links.path, visit, user); };
    agent_name = [](const keel_trace* trace, uint32_t index, uint64_t agent) {
        auto& names = of(trace).processes[index]->agent_names;
        const auto known = names.find(agent);
        return (known != names.end() ? known
                                     : names.emplace(agent, fmt::format("agent {}", agent)).first)
            ->second.c_str();
    };
}

inline bool Reader::State::passes_cut(keel_event& event) const {
    return kind_passes[event.type] != 0 && cut.admit(event);
}

ProcessSummary Reader::State::decode(uint32_t index, const StoredVisitor& visit,
                                     const ProcessPass& how, TimeCheck* times) {
    const Process& entry = *processes[index];
    const ProcessFiles& files = entry.files;
    const double record_bytes = record_bytes_of(files);
    double done_bytes = 0;

    const StoredVisitor renumbering = entry.agent_numbers.before(visit);
    Decoder decoder(files, index, entry.shift_ns,
                    entry.agent_numbers.any_changed() ? renumbering : visit, cut, how.announce);
    decoder.check_times_with(times);
    PiecesRead read;
    if (decoder.add_descriptions()) {
        read = (how.reads_ahead ? read_pieces_ahead : read_pieces)(files, [&](const Piece& piece) {
            how.progress(std::min(done_bytes / record_bytes, 1.0));
            done_bytes += static_cast<double>(piece.records.size_bytes());
            return decoder.add(piece);
        });
        decoder.finish();
    }

    ProcessSummary summary{.ending = files.ending,
                           .open_spans = decoder.open_spans(),
                           .rank_count = files.process.rank_count,
                           .notes = files.notes};
    add_losses(summary, files, read);
    const auto has_lost = [&](format::Loss cause) {
        return summary.lost.contains(format::loss_causes[cause]);
    };
    summary.is_damaged = !read.damage.empty() || decoder.unreadable() != 0;
    summary.may_lack_its_end =
        has_lost(format::dropped) || has_lost(format::unwritable) || summary.is_damaged;
    if (summary.may_lack_its_end || has_lost(format::overwritten)) summary.holes = decoder.skips();

    const std::lock_guard lock(damage_mutex);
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

void Reader::State::read_all(double share_of_progress, const StoredVisitor& visit,
                             const bool& going) {
    double all_bytes = 0;
    for (const auto& entry : processes) all_bytes += record_bytes_of(entry->files);
    for (uint32_t i = 0; i < process_count && going; ++i) {
        const double before = pass.opened_share;
        const double share = record_bytes_of(processes[i]->files) / all_bytes;
        pass.opened_share += share;
        const auto tell = [&](double fraction) {
            pass.read_share = std::min(before + share * fraction, 1.0);
            progress(share_of_progress * pass.read_share);
        };
        decode(i, visit, {.progress = tell});
        processes[i]->recent_locations = Locations::Recents();
    }
    pass.read_share = pass.opened_share = 1;
    progress(share_of_progress);
}

inline void Reader::State::count(const keel_event& event) {
    ++pass.events[event.type];
    if (--until_sample == 0) [[unlikely]]
        sample(event);
}

[[gnu::noinline]] void Reader::State::sample(const keel_event& event) {
    constexpr size_t most_samples = 8192;
    std::vector<uint64_t>& times = pass.sampled_ns;
    if (times.size() == most_samples) {
        for (size_t i = 0; i < most_samples / 2; ++i) times[i] = times[2 * i];
        times.resize(most_samples / 2);
        pass.sample_step *= 2;
    }
    times.push_back(std::max({event.begin_ns, begin_ns, cut.from_ns}) - begin_ns);
    until_sample = pass.sample_step;
}

template <class Visit>
void Reader::State::visit_all(keel_order order, const Visit& visit, const Types& types) {
    bool going = true;
    Unpacker unpacker(schemas, locations, resolves_everything);
    const auto deliver = [&](StoredEvent& stored) __attribute__((flatten)) {
        return going = !unpacker.unpack(stored, *processes[stored.event.process]) ||
                       visit(stored.event);
    };
    const double reading_share = order == KEEL_ORDER_TIME ? 0.3 : 1;
    const bool sorts = order == KEEL_ORDER_TIME || order == KEEL_ORDER_ANY_BEFORE_TIME;
    std::unique_ptr<Sorter> sorter = sorts ? std::move(filled) : nullptr;
    const bool is_filled = sorter && order == KEEL_ORDER_TIME && types.empty();
    if (!is_filled) {
        if (sorts) sorter = std::make_unique<Sorter>(directory);
        pass = {.sorts = sorts, .events = std::vector<uint64_t>(schema_count)};
        until_sample = pass.sample_step;
        const auto take = [&](StoredEvent& stored) __attribute__((flatten)) {
            ++pass.read_events;
            if ((!types.empty() && !types[stored.event.type]) || !passes_cut(stored.event))
                return true;
            count(stored.event);
            if (sorts) sorter->add(stored);
            return order == KEEL_ORDER_TIME || deliver(stored);
        };
        read_all(reading_share, take, going);
    }
    if (order == KEEL_ORDER_TIME)
        sorter->drain(deliver, [&, from = is_filled ? 0 : reading_share](double fraction) {
            pass.delivered_share = fraction;
            progress(from + fraction * (1 - from));
        });
    else if (sorts && going && types.empty())
        filled = std::move(sorter);
}

Reader::Reader(const fs::path& directory, const Cut& cut)
    : state_(new State(*this, directory, cut)) {}
Reader::~Reader() = default;

const keel_trace& Reader::view() const { return *state_; }
const std::string& Reader::run() const { return state_->run; }
uint64_t Reader::begin_ns() const { return std::max(state_->begin_ns, state_->cut.from_ns); }
uint64_t Reader::start_ns() const { return state_->begin_ns; }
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
bool Reader::gave_samples() const { return state_->gave_samples; }
std::vector<std::string> Reader::symbol_problems() const {
    std::vector<std::string> lines = state_->libraries.problems();
    std::ranges::sort(lines);  // threads find them in any order
    return lines;
}
void Reader::set_links(Links links) { state_->links = std::move(links); }
void Reader::on_progress(Progress progress) { state_->progress = std::move(progress); }
const PassSoFar& Reader::pass_so_far() const { return state_->pass; }
void Reader::for_each(keel_order order, const Visitor& visit, const Types& types) {
    state_->visit_all(order, visit, types);
}

bool Reader::is_chosen(uint32_t type) const { return state_->kind_passes[type] != 0; }
const HostClock& Reader::clock() const { return state_->clock; }
void Reader::tell_progress(double fraction) const { state_->progress(fraction); }

uint64_t Reader::end_ns(uint32_t index) const {
    const Process& entry = *state_->processes[index];
    return entry.files.exit_ns != 0 ? entry.files.exit_ns + entry.shift_ns : entry.view.alive_ns;
}

ProcessSummary Reader::read_process(uint32_t index, const Visitor& visit, const ProcessPass& how) {
    Process& entry = *state_->processes[index];
    // It holds copies, since a load through a reference shows in the time for each event.
    const auto take =
        [unpacker = Unpacker(state_->schemas, state_->locations, state_->resolves_everything),
         announced = how.announce.types, visit, &entry](StoredEvent& stored) mutable {
            const keel_event& event = stored.event;
            const bool is_bare = event.phase == KEEL_PHASE_BEGIN &&
                                 announced[event.type] != Announcements::with_values;
            return (!is_bare && !unpacker.unpack_decoded(stored, entry)) || visit(event);
        };
    TimeCheck times(entry.files, entry.shift_ns);
    ProcessSummary summary = state_->decode(index, take, how, &times);
    std::ranges::move(times.notices(), std::back_inserter(summary.notes));
    entry.recent_locations = Locations::Recents();
    entry.work_names.shrink();
    return summary;
}

void Reader::for_each_in(uint32_t index, keel_order order, const Visitor& visit,
                         const Types& types) {
    State& state = *state_;
    Unpacker unpacker(state.schemas, state.locations, false);
    const auto deliver = [&](StoredEvent& stored) {
        return !unpacker.unpack(stored, *state.processes[index]) || visit(stored.event);
    };
    constexpr size_t sorting_bytes = 16 << 20;  // several of these passes may run at once
    std::optional<Sorter> sorter;
    if (order == KEEL_ORDER_TIME) sorter.emplace(state.directory, sorting_bytes);
    const auto take = [&](StoredEvent& stored) {
        if (!types[stored.event.type] || !state.passes_cut(stored.event)) return true;
        if (sorter) sorter->add(stored);
        return sorter || deliver(stored);
    };
    state.decode(index, take, {});
    if (sorter) sorter->drain(deliver, [](double) {});
}

size_t count_processes(const fs::path& directory) { return Listing(directory).stems.size(); }

std::vector<std::string> Reader::lasting_memory(uint32_t index, std::string_view name) const {
    return state_->processes[index]->files.lasting_memory(name);
}

void Reader::resolve_every_location() {
    state_->resolves_everything = true;
    for (const auto& entry : state_->processes) entry->stacks.resolve_every_place();
}
void Reader::store_locations() { state_->libraries.store(); }

void Reader::set_own_code(const OwnCode& border) { state_->libraries.set_own_code(border); }
const keel_stack& Reader::stack(uint32_t index, uint32_t number) {
    return state_->processes[index]->stacks[number];
}
const keel_stack& Reader::continued(const keel_stack& worker, const keel_stack& starter) {
    return state_->stack_store.continued(worker, starter);
}

const std::deque<SampledProcess>& Reader::sampled_processes() const {
    return state_->samples->processes;
}
const SamplingTotals& Reader::sampling_totals() const { return state_->samples->totals; }
std::optional<uint32_t> Reader::sampled_index(uint32_t index) const {
    return state_->processes[index]->sampled;
}
bool Reader::expects_samples(uint32_t index) const {
    return state_->processes[index]->files.expects_samples;
}

Samples Reader::samples_of(uint32_t sampled) {
    const Cut& cut = state_->cut;
    if (!cut.kinds.empty() ||
        (!cut.ranks.empty() && !cut.ranks.contains(sampled_processes()[sampled].view.rank)))
        return {};
    Samples samples = state_->samples->load(sampled);
    std::erase_if(samples, [&](const Sample& sample) {
        return sample.time_ns <= cut.from_ns || sample.time_ns > cut.to_ns;
    });
    return samples;
}

}  // namespace keel::trace
