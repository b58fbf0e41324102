#include "code/general_claims.hpp"

#include <array>

namespace keel::analysis {
namespace {

/// To follow "it" in a sentence, by keel_activity.
constexpr std::array<const char*, KEEL_ACTIVITY_COUNT> doings{
    "computes",
    "waits for a core",
    "sleeps",
    "waits for a lock or for another thread",
    "waits for a child process",
    "waits at a pipe, a socket or a terminal",
    "waits for a file",
    "is blocked in the operating system"};

struct General {
    const char* kind;
    std::string place;  ///< tells the cause from others of its kind
    std::string name = {};
    std::string detail = {};

    [[nodiscard]] std::string cause() const { return kind + ("\n" + place); }
    [[nodiscard]] std::string full_cause() const { return code::analyser_name + ("/" + cause()); }
};

/// Nothing where a wait has findings of its own, or where the code is not known.
std::optional<General> general_cause_of(const BlamedSample& blamed) {
    const Culprit& culprit = blamed.culprit;
    if (blamed.activity == KEEL_WAITING_FOR_CORE) return General{code::waiting_for_core};
    const keel_location* subject = subject_of(*culprit.stack);
    if (subject == nullptr && (culprit.waiter == nullptr || culprit.waiter->own < 0)) return {};
    if (blamed.state == KEEL_STATE_WAITING_FOR_RANK)
        return General{code::blocking_line, subject->text, "", "waits for other ranks"};
    if (is_waiting(blamed.state)) return {};
    if (culprit.waiter != nullptr && culprit.waiter->own >= 0)
        return General{code::waiting_for_workers, subject_of(*culprit.waiter)->text,
                       culprit.is_other_process ? "process" : "thread", doings[blamed.activity]};
    if (is_importing(*culprit.stack)) return General{code::hot_function, "", code::imports};
    if (is_start_up(*culprit.stack))
        return General{code::hot_function, code::start_up, code::start_up};
    if (blamed.activity != KEEL_RUNNING)
        return General{code::blocking_line, subject->text, "", doings[blamed.activity]};
    if (is_inside_libgomp(*culprit.stack))
        return General{code::hot_function, code::libgomp, code::libgomp};
    const std::string name = *subject->function != '\0' ? subject->function : subject->text;
    const std::string place = name + "\n" + subject->file + subject->module;
    if (culprit.stack->own < 0) return General{code::hot_function, place, name, "library"};
    if (blamed.state == KEEL_STATE_OVERHEAD)
        return General{code::hot_function, place + "\n" + code::in_runtime, name, code::in_runtime};
    return General{code::hot_function, place, name};
}

void add_rank_lines(const std::vector<BlamedSample>& blamed_samples, int64_t rank,
                    const PartTables& rows) {
    constexpr size_t most_lines = 100;
    std::map<std::string_view, uint64_t> totals;
    std::map<std::string_view, uint64_t> blocked;
    for (const BlamedSample& blamed : blamed_samples) {
        const keel_location* subject = subject_of(*blamed.culprit.stack);
        if (subject == nullptr || blamed.state == KEEL_STATE_WAITING_FOR_RANK) continue;
        totals[subject->text] += blamed.weight_ns;
        if (blamed.activity > KEEL_WAITING_FOR_CORE) blocked[subject->text] += blamed.weight_ns;
    }
    std::vector<std::pair<std::string_view, uint64_t>> sorted_lines(totals.begin(), totals.end());
    std::ranges::stable_sort(sorted_lines, std::greater(),
                             &std::pair<std::string_view, uint64_t>::second);
    for (const auto& [line, ns] :
         std::span(sorted_lines).first(std::min(sorted_lines.size(), most_lines)))
        rows.add("rank_lines", {rank, line.data(), ns, blocked[line]});
}

}  // namespace

std::vector<BlamedSample> blamed_samples_of(trace::Reader& reader,
                                            const trace::SampledProcess& process,
                                            const trace::Samples& samples) {
    if (!process.is_main_process) return {};
    BlameShifter blamed_samples(process, samples);
    if (!blamed_samples.has_waits()) return blamed_samples.take();
    for (std::vector<uint32_t> below = process.children; !below.empty();) {
        const uint32_t index = below.back();
        below.pop_back();
        const trace::SampledProcess& worker = reader.sampled_processes()[index];
        blamed_samples.add_worker(worker, reader.samples_of(index));
        below.insert(below.end(), worker.children.begin(), worker.children.end());
    }
    return blamed_samples.take();
}

std::string general_cause_name(const BlamedSample& blamed) {
    const std::optional<General> general = general_cause_of(blamed);
    return general ? general->full_cause() : "";
}

void claim_for_samples(const std::vector<BlamedSample>& blamed_samples,
                       const std::vector<std::string>& cause_names, int64_t rank,
                       const PartTables& rows) {
    std::map<std::tuple<Culprit, uint8_t, uint8_t, std::vector<uint32_t>>, BlamedSample> alike;
    for (const BlamedSample& blamed : blamed_samples)
        if (const auto [entry, is_new] = alike.try_emplace(
                {blamed.culprit, blamed.activity, blamed.state, blamed.causes}, blamed);
            !is_new)
            entry->second.weight_ns += blamed.weight_ns;

    PartialReport& partial = rows.partial;
    std::map<std::set<std::string>, std::map<std::string, uint64_t>> wanted;  // by the other causes
    for (const auto& [key, blamed] : alike) {
        std::set<std::string> causes;
        for (const uint32_t cause : blamed.causes) causes.insert(cause_names[cause]);
        for (const std::string& cause : causes)
            if (!is_general(cause))
                add_line(partial.lines, cause, Evidence::samples, blamed.culprit, blamed.weight_ns);
        const std::optional<General> general = general_cause_of(blamed);
        if (!general) continue;
        const std::string cause = general->full_cause();
        rows.add("code_causes", {general->kind, general->cause(), general->name, general->detail,
                                 blamed.weight_ns});
        // The finding may be left with only the time that nothing else claims, so that goes first.
        add_line(partial.lines, cause, causes.empty() ? Evidence::exact : Evidence::samples,
                 blamed.culprit, blamed.weight_ns);
        wanted[causes][cause] += blamed.weight_ns;
    }
    for (const auto& [others, generals] : wanted) {
        long double wanted_ns = 0;
        for (const auto& [cause, ns] : generals) wanted_ns += ns;
        // The other causes' time is exact, and the samples in it may add up to more.
        const long double scale =
            others.empty() ? 1
                           : std::min(1.0L, partial.claimed[others] / std::max(wanted_ns, 1.0L));
        for (const auto& [cause, ns] : generals) {
            std::set<std::string> all = others;
            all.insert(cause);
            const uint64_t moved_ns = saturated(ns * scale);
            partial.claimed[all] += moved_ns;
            if (!others.empty())
                partial.claimed[others] -= std::min(moved_ns, partial.claimed[others]);
        }
    }
    if (rank >= 0) add_rank_lines(blamed_samples, rank, rows);
}

}  // namespace keel::analysis
