#include "sample_files.hpp"

#include <fmt/format.h>

#include "frames.hpp"

namespace keel::trace {
namespace {

using format::StoredSample;

constexpr uint64_t ns_per_us = 1000;

/// False if the frame is malformed.
template <class Visit>
bool for_each_stored(std::string_view payload, Visit visit) {
    constexpr uint64_t longest_weight_us = 3'600'000'000;
    try {
        for (StoredSample sample; !payload.empty(); visit(sample)) {
            sample = StoredSample::take(payload, sample.time_us);
            if (sample.weight_us > longest_weight_us || sample.time_us > INT64_MAX / ns_per_us)
                return false;
        }
        return true;
    } catch (const protozero::exception&) {
        return false;
    }
}

/// One that a later version has added is some kind of wait.
uint8_t activity_of(const StoredSample& sample) {
    return static_cast<uint8_t>(
        std::min<uint64_t>(sample.activity & StoredSample::activity_mask, KEEL_WAITING_FOR_OTHER));
}

}  // namespace

SampleFiles::SampleFiles(const std::vector<std::filesystem::path>& paths, StackStore& store,
                         const std::function<uint64_t(const format::WatchMeta&)>& shift_of)
    : store_(store) {
    // A flight recorder has two files, whose keys differ only in their last part.
    std::map<std::string, SamplingTotals> launchers;
    for (const std::filesystem::path& path : paths) {
        const std::string key = path.stem();
        index(files_.emplace_back(File{path}), shift_of, launchers[key.substr(0, key.rfind('-'))]);
    }
    for (const auto& [key, launcher] : launchers) totals.add(launcher);
}

void SampleFiles::index(File& file,
                        const std::function<uint64_t(const format::WatchMeta&)>& shift_of,
                        SamplingTotals& launcher) {
    FrameScanner scanner(file.path);
    std::optional<format::WatchMeta> watch;
    bool is_sound = true;
    while (const auto found = scanner.next()) {
        if (!watch && (watch = found->as<format::WatchMeta>())) file.shift_ns = shift_of(*watch);
        if (!watch) continue;
        if (const auto meta = found->as<format::SampledProcessMeta>())
            add_process(file, *watch, *meta);
        if (const auto meta = found->as<format::SampledThreadMeta>();
            meta && file.processes.contains(meta->process))
            processes[file.processes[meta->process]].threads[static_cast<uint32_t>(meta->tid)] = {
                meta->name, meta->cores};
        if (const auto meta = found->as<format::LossMeta>())
            launcher.lost[meta->cause] = std::max(launcher.lost[meta->cause], meta->events);
        if (const auto meta = found->as<format::NoteMeta>()) launcher.add({.notes = {meta->text}});
        if (const auto meta = found->as<format::UsageMeta>())
            launcher.add({{}, {}, meta->user_ns, meta->system_ns, meta->peak_memory_bytes});
        if (found->frame.type == format::FrameType::samples)
            is_sound &= tally(file, found->payload);
    }
    if (!is_sound || scanner.damaged_bytes() + scanner.trailing_bytes() != 0 ||
        (!watch && scanner.position() != 0))
        launcher.notes.push_back(
            file.path.filename().string() +
            " is cut short or damaged, so some samples or their stacks are missing");
}

void SampleFiles::add_process(File& file, const format::WatchMeta& watch,
                              const format::SampledProcessMeta& meta) {
    const auto [entry, is_new] =
        known_.try_emplace({watch.host + watch.boot_id, meta.pid, meta.begin_ns}, processes.size());
    const uint32_t index = entry->second;
    if (is_new) {
        const auto earlier = file.processes.find(meta.parent);
        origins_.push_back(
            {{}, earlier != file.processes.end() ? std::optional(earlier->second) : std::nullopt});
        const uint64_t begin_ns = meta.begin_ns + file.shift_ns;
        SampledProcess& process = processes.emplace_back(
            SampledProcess{.key = fmt::format("{}-{}", file.path.stem().string(), meta.number),
                           .program = meta.program,
                           .host = watch.host,
                           .life = {begin_ns, begin_ns}});
        process.view = {.size = sizeof(keel_process),
                        .pid = static_cast<uint32_t>(meta.pid),
                        .key = process.key.c_str(),
                        .host = process.host.c_str(),
                        .program = process.program.c_str(),
                        .rank = static_cast<int32_t>(watch.rank),
                        .begin_ns = begin_ns,
                        .ending = KEEL_ENDING_UNKNOWN};
    }
    file.processes[meta.number] = index;
    if (std::ranges::count(origins_[index].files, files_.size() - 1) == 0)
        origins_[index].files.push_back(files_.size() - 1);
}

bool SampleFiles::tally(const File& file, std::string_view payload) {
    return for_each_stored(payload, [&](const StoredSample& sample) {
        const auto known = file.processes.find(sample.process);
        if (known == file.processes.end()) return;
        SampledProcess& process = processes[known->second];
        process.view.alive_ns = process.life.end_ns =
            std::max(process.life.end_ns, sample.time_us * ns_per_us + file.shift_ns);
        if (activity_of(sample) <= KEEL_WAITING_FOR_CORE)
            process.running_ns += sample.weight_us * ns_per_us;
    });
}

/// Process IDs repeat, and an exec keeps its own, so each takes the image that it overlaps most.
void SampleFiles::match(const std::vector<const keel_process*>& traced) {
    std::multimap<std::pair<std::string_view, uint32_t>, uint32_t> by_pid;
    for (uint32_t index = 0; index < processes.size(); ++index)
        by_pid.emplace(
            std::pair<std::string_view, uint32_t>(processes[index].host, processes[index].view.pid),
            index);
    for (uint32_t index = 0; index < traced.size(); ++index) {
        const keel_process& process = *traced[index];
        SampledProcess* best = nullptr;
        uint64_t best_ns = 0;
        for (auto [at, last] = by_pid.equal_range({process.host, process.pid}); at != last; ++at) {
            SampledProcess& image = processes[at->second];
            const uint64_t from_ns = std::max(image.life.begin_ns, process.begin_ns);
            // One that was killed may have lived on for a while after it was last known to.
            const uint64_t to_ns =
                image.program == process.program && process.alive_ns >= image.life.begin_ns
                    ? image.life.end_ns
                    : 0;
            if (image.traced || to_ns <= from_ns + best_ns) continue;
            best = &image;
            best_ns = to_ns - from_ns;
        }
        if (best == nullptr) continue;
        best->traced = index;
        best->view = process;
    }
}

void SampleFiles::choose_leads(const std::vector<const keel_process*>& traced) {
    std::vector<Stretch> traced_lives;
    traced_lives.reserve(traced.size());
    for (const keel_process* process : traced)
        traced_lives.push_back({process->begin_ns, process->alive_ns});
    traced_lives = union_of(std::move(traced_lives));

    // A parent comes before its children, so this goes from the leaves up.
    std::vector<bool> has_traced_below(processes.size());
    std::vector<uint64_t> running_ns(processes.size());
    for (size_t index = processes.size(); index-- > 0;) {
        const SampledProcess& process = processes[index];
        running_ns[index] += process.running_ns;
        for (const std::optional<uint32_t> above : {process.parent, origins_[index].earlier})
            if (above && (process.traced || has_traced_below[index]))
                has_traced_below[*above] = true;
        if (process.parent) running_ns[*process.parent] += running_ns[index];
    }
    constexpr uint64_t shortest_step_ns = 100'000'000;
    std::vector<bool> has_lead_above(processes.size());
    for (size_t index = 0; index < processes.size(); ++index) {
        SampledProcess& process = processes[index];
        const uint64_t life_ns = process.life.end_ns - process.life.begin_ns;
        has_lead_above[index] = process.parent && (processes[*process.parent].is_main_process ||
                                                   has_lead_above[*process.parent]);
        // A script's other steps count if they run alone, or work for most of their life. The
        // waits of a filter such as `tee` or `gzip` hold nothing back.
        const bool is_alone = 2 * length_of(without({process.life}, traced_lives)) > life_ns;
        const bool works = has_traced_below[index]
                               ? life_ns >= shortest_step_ns && 2 * process.running_ns > life_ns
                               : !process.parent || (life_ns >= shortest_step_ns &&
                                                     (is_alone || 2 * running_ns[index] > life_ns));
        process.is_main_process = !has_lead_above[index] && (process.traced || works);
    }
}

void SampleFiles::relate(const std::vector<const keel_process*>& traced) {
    for (uint32_t index = 0; index < processes.size(); ++index) {
        SampledProcess& process = processes[index];
        process.parent = origins_[index].earlier;
        if (process.parent && processes[*process.parent].view.pid == process.view.pid) {
            // The time between the last sample before an exec and the look that noticed it is no
            // pause.
            constexpr uint64_t longest_unnoticed_ns = 50'000'000;
            const SampledProcess& replaced = processes[*process.parent];
            if (process.life.begin_ns - replaced.life.end_ns <= longest_unnoticed_ns)
                process.life.begin_ns =
                    replaced.running_ns != 0 ? replaced.life.end_ns : replaced.life.begin_ns;
            process.parent = replaced.parent;
        }
        if (process.parent) processes[*process.parent].children.push_back(index);
    }
    match(traced);
    choose_leads(traced);
}

SampleFiles::Loaded SampleFiles::read(const File& file) {
    Loaded loaded;
    format::StackTable table;
    StackStore::Resolver stacks(store_, table);
    FrameScanner scanner(file.path);
    while (const auto found = scanner.next()) {
        if (found->frame.type == format::FrameType::stacks) table.add_part(found->payload);
        if (found->frame.type != format::FrameType::samples) continue;
        for_each_stored(found->payload, [&](const StoredSample& sample) {
            const uint64_t time_ns = sample.time_us * ns_per_us + file.shift_ns;
            // A file that is still being written has grown since it was opened.
            if (const auto known = file.processes.find(sample.process);
                known != file.processes.end() && time_ns <= processes[known->second].life.end_ns)
                loaded[known->second].push_back(
                    {time_ns, sample.weight_us * ns_per_us, &stacks[sample.stack],
                     static_cast<uint32_t>(sample.tid), activity_of(sample),
                     (sample.activity & StoredSample::if_program_records) != 0, Sample::no_state,
                     (sample.activity & StoredSample::woke) != 0,
                     static_cast<uint32_t>(sample.activity >> StoredSample::awaited_shift)});
        });
    }
    return loaded;
}

Samples SampleFiles::load(uint32_t process) {
    constexpr size_t most_held_files = 8;
    Samples samples;
    const std::lock_guard lock(mutex_);
    for (const size_t file : origins_[process].files) {
        auto held = std::ranges::find(recent_, file, &std::pair<size_t, Loaded>::first);
        if (held == recent_.end()) {
            if (recent_.size() == most_held_files) recent_.pop_front();
            held = recent_.emplace(recent_.end(), file, read(files_[file]));
        }
        const Samples& more = held->second[process];
        samples.insert(samples.end(), more.begin(), more.end());
    }
    std::ranges::stable_sort(samples, {}, &Sample::time_ns);
    return samples;
}

}  // namespace keel::trace
