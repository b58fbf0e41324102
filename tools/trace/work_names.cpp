#include "work_names.hpp"

#include <fnmatch.h>

#include <keel/cpp/values.hpp>
#include <utility>

#include "decoder.hpp"

namespace keel::trace {
namespace {

/// Names that carry a step number would take memory without end.
constexpr size_t most_names = 100'000;

uint32_t place_in_block(keel_id id) { return (id - 1) % format::id_block; }

}  // namespace

class WorkNames::NamingPass {
public:
    explicit NamingPass(WorkNames& names) : names_(names) {}

    void run() {
        const std::vector<Announcements::Detail> all(names_.schemas_.size(), Announcements::bare);
        const StoredVisitor visit = [this](StoredEvent& stored) { return take(stored), true; };
        Decoder decoder(names_.files_, 0, 0, visit, {}, {all});
        read_pieces(names_.files_, [&](const Piece& piece) { return decoder.add(piece); });
        decoder.finish();
        std::ranges::sort(names_.launches_, {}, &Launch::kernel);
    }

private:
    struct Thread {
        std::vector<std::pair<keel_id, uint32_t>> naming;  ///< the open spans, with their names
        uint64_t block = 0;                                ///< of its latest span
        bool is_in_run = false;                            ///< the last of that block may grow
    };

    void take(const StoredEvent& stored) {
        const keel_event& event = stored.event;
        const Schema& type = Schema::of(*event.schema);
        if (names_.has_counters_ && type.work == Schema::Work::kernel)
            names_.launches_.push_back({event.id, event.parent, &type});
        Thread& thread = threads_[event.tid];
        if (event.phase == KEEL_PHASE_BEGIN) {
            if (const uint32_t name = type.names_work ? name_of(type, stored) : 0)
                thread.naming.emplace_back(event.id, name);
            thread.is_in_run &= thread.block == id_block_of(event.id);
            thread.block = id_block_of(event.id);
            add(thread, event.id, type.work == Schema::Work::region);
        } else if (type.view.shape != KEEL_SHAPE_SPAN) {
            if (thread.block == id_block_of(event.id)) add(thread, event.id, false);
        } else if (!thread.naming.empty() && thread.naming.back().first == event.id) {
            thread.naming.pop_back();
            thread.is_in_run = false;
        }
    }

    void add(Thread& thread, keel_id id, bool is_region) {
        if (thread.naming.empty()) return;
        const uint32_t name = thread.naming.back().second;
        const uint32_t place = place_in_block(id);
        std::vector<Run>& runs = names_.runs_[thread.block];
        if (!runs.empty() && place <= runs.back().last) return;
        if (thread.is_in_run && !is_region && runs.back().name == name)
            runs.back().last = place;
        else
            runs.push_back({place, place, name, is_region});
        thread.is_in_run = true;
    }

    /// 0 if the span has none to give.
    uint32_t name_of(const Schema& type, const StoredEvent& stored) {
        keel_event event = stored.event;
        const auto string = [this](uint64_t handle) {
            const char* text = names_.files_.string(handle);
            return text != nullptr ? text : "";
        };
        if (!format::unpack(type.layout, stored, event, values_.data(), lists_.data(), string) ||
            event.name == type.view.name)
            return 0;
        auto& numbers = names_.numbers_;
        if (const auto known = numbers.find(std::string_view(event.name)); known != numbers.end())
            return known->second;
        if (numbers.size() == most_names) return 0;
        const auto added = numbers.emplace(event.name, names_.names_.size()).first;
        names_.names_.push_back(added->first.c_str());
        return added->second;
    }

    WorkNames& names_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::array<keel_value, KEEL_MAX_FIELDS> values_{};
    std::array<keel_list, KEEL_MAX_FIELDS> lists_{};
};

WorkNames::WorkNames(const ProcessFiles& files, const Schemas& schemas)
    : files_(files), schemas_(schemas) {
    for (const Schema* schema : files.schemas) {
        exist_ |= schema != nullptr && schema->names_work;
        has_counters_ |= schema != nullptr && schema->work == Schema::Work::counter;
    }
}

const WorkNames::Run* WorkNames::run_with(keel_id id) const {
    const auto block = runs_.find(id_block_of(id));
    if (block == runs_.end()) return nullptr;
    const uint32_t place = place_in_block(id);
    const auto run = std::ranges::partition_point(
        block->second, [place](const Run& each) { return each.last < place; });
    return run != block->second.end() && run->first <= place ? &*run : nullptr;
}

const WorkNames::Run* WorkNames::run_of(const Schema& type, const keel_event& event) const {
    switch (type.work) {
        case Schema::Work::kernel:
            return run_with(event.parent);
        case Schema::Work::region:
            return run_with(event.id);
        case Schema::Work::share: {
            const Run* run = run_with(event.parent);
            const bool is_of_region = run != nullptr && run->starts_with_region != 0 &&
                                      run->first == place_in_block(event.parent);
            return is_of_region ? run : nullptr;
        }
        default:
            return nullptr;
    }
}

/// `stays` says that the text is always at this address.
bool WorkNames::is_a_case(const Schema& type, const char* text, bool stays) {
    const auto matches = [&] {
        return std::ranges::any_of(type.cases, [&](const keel_enumerator& each) {
            return each.name != nullptr && fnmatch(each.name, text, 0) == 0;
        });
    };
    if (!stays) return matches();
    const auto [known, is_new] = cases_.try_emplace({type.index, text});
    if (is_new) known->second = matches();
    return known->second;
}

/// A name can decide a meaning, as that of NCCL's kernels does. Such events keep theirs.
bool WorkNames::keeps_meaning(const Schema& type, const keel_event& event, const char* name) {
    if (type.cases.empty()) return true;
    if (type.view.case_field == nullptr)
        return !is_a_case(type, event.name, type.names_stay) && !is_a_case(type, name, true);
    const int field = number_field(type.view, type.view.case_field);
    if (type.fields[field].type != KEEL_BOOL) return !is_a_case(type, enum_at(event, field), true);
    return !is_a_case(type, number_at(event, field) != 0 ? "true" : "false", true);
}

void WorkNames::rename_kernel_of(const keel_event& counter, keel_value& kernel) {
    const auto launch = std::ranges::lower_bound(launches_, counter.parent, {}, &Launch::kernel);
    if (launch == launches_.end() || launch->kernel != counter.parent) return;
    const Run* run = run_with(launch->parent);
    if (run != nullptr && !is_a_case(*launch->type, kernel.text, false) &&
        !is_a_case(*launch->type, names_[run->name], true))
        kernel.text = names_[run->name];
}

void WorkNames::apply(const Schema& type, keel_event& event, keel_value* values) {
    if (!std::exchange(is_surveyed_, true)) NamingPass(*this).run();
    if (type.work == Schema::Work::counter) {
        const int kernel = text_field(type.view, "kernel");
        if (event.values == values && keel_event_has(&event, kernel) != 0)
            rename_kernel_of(event, values[kernel]);
    } else if (const Run* run = run_of(type, event);
               run != nullptr && keeps_meaning(type, event, names_[run->name])) {
        event.name = names_[run->name];
        event.flags |= KEEL_EVENT_RENAMED;
    }
}

void WorkNames::shrink() {
    constexpr size_t worth_keeping = 32 << 10;
    size_t entries = launches_.size();
    for (const auto& [block, runs] : runs_) entries += runs.size();
    if (entries <= worth_keeping) return;
    runs_.clear();
    launches_ = decltype(launches_)();
    is_surveyed_ = false;
}

}  // namespace keel::trace
