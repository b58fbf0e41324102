// Lays events out on the rows of a timeline viewer.
//
// Viewers take the slices of one row to be nested, and silently misread any that only overlap. A
// thread's own spans nest; all others go to async rows. A track gets as many of those as it needs
// for no two spans in a row to overlap.
#pragma once

#include <deque>
#include <exporting/tracks.hpp>
#include <queue>
#include <unordered_set>

namespace keel::exporting {

/// Hands out pids and tids that are unique in a trace, as viewers require. A number that another
/// host or an exec repeats keeps its last seven digits, which hold any real one.
class UniqueIds {
public:
    uint32_t claim(uint32_t wanted) {
        for (uint32_t id = wanted; id < first_spare; id += step)
            if (id != 0 && taken_.insert(id).second) return id;
        return spare();
    }
    uint32_t spare() { return next_spare_++; }

private:
    static constexpr uint32_t step = 10'000'000;
    static constexpr uint32_t first_spare = 2'000'000'000;  // viewers hold IDs in an int32_t
    std::unordered_set<uint32_t> taken_;
    uint32_t next_spare_ = first_spare;
};

struct Row {
    enum class Kind { process, thread, async, counter };
    Kind kind;
    uint32_t index;    ///< rows are numbered from 0 as they appear
    uint32_t process;  ///< an index for Timeline::process
    uint32_t parent;   ///< the index of its process's row
    uint32_t pid;
    uint32_t tid;       ///< for an async row, a number that no thread has
    std::string title;  ///< valid UTF-8
    const char* unit;   ///< of a counter, or null
};

/// A span that was not timed is drawn as the moment at which it was asked for.
inline bool has_length(const keel_event& event) {
    return is_span(*event.schema) && (event.flags & KEEL_EVENT_UNTIMED) == 0;
}

class Timeline {
public:
    explicit Timeline(const keel_trace& trace)
        : trace_(trace), places_(trace), processes_(trace.process_count) {
        for (uint32_t i = 0; i < trace.process_count; ++i) {
            indices_[processes_[i].info = trace.process(&trace, i)] = i;
            processes_[i].pid = ids_.claim(process(i).pid);
            several_hosts_ |= std::strcmp(process(i).host, process(0).host) != 0;
        }
    }

    /// The row of a span or an instant. Events must come in KEEL_ORDER_TIME.
    [[gnu::always_inline]] const Row& place(const keel_event& event) {
        const uint64_t end_ns = is_open(event) && has_length(event) ? UINT64_MAX : event.end_ns;
        if (event.schema->shape != KEEL_SHAPE_ASYNC &&
            (places_.fields(event.type).on_thread || is_on_thread(event))) {
            Thread& thread = thread_of(event);
            std::vector<uint64_t>& ends = thread.open_ends_ns;
            while (!ends.empty() && ends.back() <= event.begin_ns) ends.pop_back();
            // A span whose end was lost can outlast the one around it.
            if (ends.empty() || (end_ns <= ends.back() && ends.size() < max_depth)) {
                ends.push_back(end_ns);
                return *thread.row;
            }
        }
        return place_in_async_row(event, end_ns);
    }

    /// The row of a sample's thread.
    const Row& place(const keel_sample& sample) {
        const auto [entry, is_new] = indices_.try_emplace(sample.process, processes_.size());
        if (is_new)
            processes_.push_back({.info = sample.process, .pid = ids_.claim(sample.process->pid)});
        const keel_event on_thread{.tid = sample.tid, .process = entry->second};
        Process& owner = processes_[entry->second];
        if (!owner.threads.contains(sample.tid))
            owner.thread_names[sample.tid] = sample.thread_name;
        return *find_thread(owner, on_thread).row;
    }

    /// The trace's processes come first, and then those that only have samples.
    [[nodiscard]] const keel_process& process(uint32_t index) const {
        return *processes_[index].info;
    }

    /// Calls `visit(const Row&, const keel_field&, keel_value)` for each reading of a counter.
    template <class Visit>
    void for_each_reading(const keel_event& event, Visit visit) {
        for (uint32_t i = 0; i < event.schema->field_count; ++i) {
            const keel_field& field = *keel_schema_field(event.schema, i);
            if (field.role != KEEL_ROLE_VALUE) continue;
            uint64_t item = 0;
            for_each_item(event, i, [&](keel_value value) {
                const Place where = places_.of(event);
                CachedRow& recent =
                    cached_row(event, where, item * KEEL_MAX_FIELDS + i, event.name);
                if (recent.graph == nullptr) recent.graph = &graph(event, where, field, item);
                visit(*recent.graph, field, value);
                ++item;
            });
        }
    }

    /// Calls `describe(const Row&)` for the rows that appeared since the last call.
    template <class Describe>
    void for_each_new_row(Describe describe) {
        while (described_ < row_count_) describe(rows_[described_++]);
    }

private:
    static constexpr size_t max_depth = 250;  // Perfetto v47 counts depth in one byte
    static constexpr int recent_bits = 10;
    static constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    static bool named_for_unit(const keel_field& field) {
        return field.unit != nullptr && std::strcmp(field.name, field.unit) == 0;
    }

    template <class T>
    using LeastFirst = std::priority_queue<T, std::vector<T>, std::greater<>>;

    struct Thread {
        const Row* row = nullptr;
        std::vector<uint64_t> open_ends_ns;
    };
    struct AsyncRows {
        LeastFirst<uint32_t> idle;                       // row indices
        LeastFirst<std::pair<uint64_t, uint32_t>> busy;  // until when, and the row's index
    };
    struct Process {
        const keel_process* info = nullptr;
        uint32_t pid = 0;
        const Row* row = nullptr;
        std::unordered_map<uint32_t, const char*> thread_names;
        std::unordered_map<uint32_t, Thread> threads;
        Thread* latest = nullptr;  // a cache of the last lookup
        uint32_t latest_tid = 0;
        base::TextMap<AsyncRows> async_rows;
        base::TextMap<const Row*> counters;
    };

    struct CachedRow {
        struct Numbers {
            uint64_t process, type, tid, agent, queue, stream, part;
            bool operator==(const Numbers&) const = default;
        } numbers{};
        std::string track;
        std::string name;
        base::TextMap<AsyncRows>::value_type* async_rows = nullptr;
        const Row* graph = nullptr;
    };

    const Row& add(Row::Kind kind, uint32_t index, uint32_t tid, std::string_view title,
                   const char* unit = nullptr) {
        Process& owner = processes_[index];
        if (kind != Row::Kind::process && owner.row == nullptr)
            owner.row = &add(Row::Kind::process, index, 0, process_title(index));
        return rows_.emplace_back(Row{kind, row_count_++, index, owner.row ? owner.row->index : 0,
                                      owner.pid, tid, base::valid_utf8(title), unit});
    }

    std::string process_title(uint32_t index) {
        const keel_process& info = process(index);
        base::Text title;
        if (info.rank >= 0) title << "rank " << info.rank << ": ";
        title << base::base_name(info.program);
        if (several_hosts_) title << " on " << info.host;
        if (processes_[index].pid != info.pid) title << " (pid " << info.pid << ')';
        return title.str();
    }

    const char* thread_name(const keel_event& event) {
        auto& names = processes_[event.process].thread_names;
        if (names.empty()) {
            const keel_process& info = process(event.process);
            for (uint32_t i = 0; i < info.thread_count; ++i)
                names[info.threads[i]->tid] = info.threads[i]->name;
        }
        const char* name = names[event.tid];
        return name != nullptr && *name != '\0' ? name : "thread";
    }

    [[gnu::noinline]] bool is_on_thread(const keel_event& event) {
        return places_.of(event).on_thread();
    }

    [[gnu::noinline]] const Row& place_in_async_row(const keel_event& event, uint64_t end_ns) {
        const Place where = places_.of(event);
        CachedRow& recent = cached_row(event, where, 0, "");
        if (recent.async_rows == nullptr) {
            write_title(event, where);
            if (where.name.empty() && (where.queue & where.stream) == KEEL_NONE)
                title_ << ": " << event.schema->kind;
            recent.async_rows =
                &*processes_[event.process].async_rows.try_emplace(title_.str()).first;
        }
        return free_row(recent.async_rows->first, recent.async_rows->second, event, end_ns);
    }

    [[gnu::always_inline]] Thread& thread_of(const keel_event& event) {
        Process& owner = processes_[event.process];
        if (owner.latest != nullptr && owner.latest_tid == event.tid) return *owner.latest;
        return find_thread(owner, event);
    }

    [[gnu::noinline]] Thread& find_thread(Process& owner, const keel_event& event) {
        Thread& thread = owner.threads[event.tid];
        owner.latest = &thread;
        owner.latest_tid = event.tid;
        if (thread.row == nullptr) {
            const bool main = event.tid == process(event.process).pid;
            thread.row = &add(Row::Kind::thread, event.process,
                              main ? owner.pid : ids_.claim(event.tid), thread_name(event));
        }
        return thread;
    }

    void write_title(const keel_event& event, const Place& where) {
        title_.clear();
        const auto word = [this]() -> base::Text& {
            return title_.size() != 0 ? title_ << ' ' : title_;
        };
        if (where.on_thread()) title_ << thread_name(event) << ' ' << event.tid;
        if (where.agent != KEEL_NONE)
            title_ << trace_.agent_name(&trace_, event.process, where.agent);
        if (where.queue != KEEL_NONE) word() << "queue " << where.queue;
        if (where.stream != KEEL_NONE) word() << "stream " << where.stream;
        if (!where.name.empty()) word() << where.name;
    }

    /// The cache's entry for everything that a row's title depends on. It is empty after a miss.
    CachedRow& cached_row(const keel_event& event, const Place& where, uint64_t part,
                          const char* name) {
        const CachedRow::Numbers numbers{
            event.process, event.type, where.on_thread() ? event.tid : 0, where.agent, where.queue,
            where.stream,  part};
        // Any hash will do, since a collision only costs a rebuilt title.
        const uint64_t mix = (uint64_t{event.process} << 20 ^ event.type ^ numbers.tid << 8) +
                             31 * where.agent + 509 * where.queue + 8191 * where.stream +
                             131071 * part + reinterpret_cast<uintptr_t>(name);
        CachedRow& recent = recent_[mix * golden_ratio >> (64 - recent_bits)];
        if (recent.numbers != numbers || recent.track != where.name ||
            std::strcmp(recent.name.c_str(), name) != 0)
            recent = {numbers, std::string(where.name), name};
        return recent;
    }

    const Row& graph(const keel_event& event, const Place& where, const keel_field& field,
                     uint64_t item) {
        write_title(event, where);
        title_ << ": " << event.name;
        if (field.name != std::string_view("value") && !named_for_unit(field))
            title_ << ' ' << field.name;
        if ((field.flags & KEEL_FIELD_LIST) != 0) title_ << '[' << item << ']';
        if (field.unit != nullptr && *field.unit != '\0') title_ << " (" << field.unit << ')';
        const Row*& row = processes_[event.process].counters[title_.str()];
        if (row == nullptr)
            row = &add(Row::Kind::counter, event.process, 0, title_.view(), field.unit);
        return *row;
    }

    /// The first of these rows that is free when the event begins.
    const Row& free_row(std::string_view title, AsyncRows& async_rows, const keel_event& event,
                        uint64_t end_ns) {
        for (; !async_rows.busy.empty() && async_rows.busy.top().first <= event.begin_ns;
             async_rows.busy.pop())
            async_rows.idle.push(async_rows.busy.top().second);
        if (async_rows.idle.empty())
            async_rows.idle.push(add(Row::Kind::async, event.process, ids_.spare(), title).index);
        const uint32_t index = async_rows.idle.top();
        async_rows.idle.pop();
        async_rows.busy.emplace(end_ns, index);
        return rows_[index];
    }

    const keel_trace& trace_;
    Places places_;
    UniqueIds ids_;
    std::vector<Process> processes_;
    std::unordered_map<const keel_process*, uint32_t> indices_;
    /// A cache, so that most events need no title built.
    std::vector<CachedRow> recent_ = std::vector<CachedRow>(size_t{1} << recent_bits);
    std::deque<Row> rows_;
    uint32_t row_count_ = 0;
    uint32_t described_ = 0;
    bool several_hosts_ = false;
    base::Text title_;
};

}  // namespace keel::exporting
