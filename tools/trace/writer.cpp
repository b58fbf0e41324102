#include <fmt/format.h>
#include <keel/event.h>

#include <base/replace_file.hpp>
#include <cstring>
#include <format/records.hpp>
#include <format/stack_table.hpp>
#include <trace/writer.hpp>

#include "compressed_log.hpp"
#include "libraries.hpp"

namespace keel::trace {
namespace {

namespace fs = std::filesystem;
using format::Op;

void require(bool holds, const char* otherwise) {
    if (!holds) throw std::invalid_argument(otherwise);
}

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

std::vector<format::EnumeratorMeta> names_in(const keel_enumerator* first) {
    std::vector<format::EnumeratorMeta> names;
    for (; first != nullptr && first->name != nullptr; ++first)
        names.push_back({first->value, first->name});
    return names;
}

/// A trace's times count from its host's boot, and many readers of exports hold them in a double.
/// So on the wall clock, the host seems to have booted one or two days before the process began.
/// Times that already count from a boot stay as they are.
uint64_t boot_time_for(uint64_t begin_ns) {
    constexpr uint64_t day_ns = 86'400'000'000'000;
    constexpr uint64_t longest_uptime_ns = 3650 * day_ns;
    return begin_ns < longest_uptime_ns ? 0 : (begin_ns / day_ns - 1) * day_ns;
}

/// For the name of a file.
std::string plain(std::string text) {
    std::ranges::replace_if(
        text, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    return text.substr(0, 64);
}

struct Thread {
    std::vector<uint64_t> chunk;
    uint64_t ns = 0;
    keel_id next_id = 1;                             ///< at the start of a block, it has none yet
    std::vector<std::pair<keel_id, uint32_t>> open;  ///< IDs and schemas
};

}  // namespace

struct ProcessWriter::State {
    State(const fs::path& directory, const keel_imported_process& process, uint32_t number)
        : stem(directory / fmt::format("{}{}-{}-{:08x}", format::key_prefix(process.rank),
                                       plain(or_empty(process.host)), process.pid, number)),
          pid(process.pid),
          boot_ns(boot_time_for(process.begin_ns)),
          end_ns(on_clock(process.end_ns)),
          log(directory) {
        const uint64_t begin_ns = on_clock(process.begin_ns);
        add(format::ProcessMeta{pid, process.rank, process.rank_count, begin_ns, boot_ns + begin_ns,
                                or_empty(process.host), std::to_string(boot_ns),
                                or_empty(process.program)});
        // A tick is a nanosecond.
        add(format::ClockMeta{1, 1});
        add(format::ClockMeta{2, 2});
    }

    /// In a record, 0 is no time.
    [[nodiscard]] uint64_t on_clock(uint64_t ns) const {
        return std::max(ns, boot_ns + 1) - boot_ns;
    }

    template <class Meta>
    void add(const Meta& item) {
        meta += frame_of(item);
    }

    keel_id new_block() { return 1 + blocks++ * format::id_block; }

    void flush(uint32_t tid, Thread& thread) {
        if (thread.chunk.empty()) return;
        log.add({.serial = ++serial, .tid = tid, .records = thread.chunk});
        record_bytes += thread.chunk.size() * sizeof(uint64_t);
        thread.chunk.clear();
    }

    /// Adds a record's header and `words`. `more` words must follow.
    void start(uint32_t tid, Thread& thread, Op op, uint32_t schema, uint64_t ns,
               std::initializer_list<uint64_t> words, size_t more) {
        constexpr size_t full_words =
            format::max_chunk_bytes / sizeof(uint64_t) - size_t{2} * KEEL_MAX_FIELDS;
        ns = std::max(ns, thread.ns);
        const bool needs_block =
            (op == Op::begin || thread.next_id == 1) && thread.next_id % format::id_block == 1;
        if (thread.chunk.size() > full_words) flush(tid, thread);
        if (thread.chunk.empty() || needs_block || !format::fits_delta(ns - thread.ns)) {
            if (needs_block) thread.next_id = new_block();
            thread.ns = ns;
            thread.chunk.insert(
                thread.chunk.end(),
                {format::header(Op::state, format::words_in<format::State>, 0, 0), ns,
                 thread.next_id, thread.open.empty() ? 0 : thread.open.back().first, 0});
        }
        thread.chunk.push_back(
            format::header(op, words.size() + more, schema, ns - std::exchange(thread.ns, ns)));
        thread.chunk.insert(thread.chunk.end(), words);
    }

    void put(std::vector<uint64_t>& out, uint32_t schema, const keel_value* values) const {
        for (size_t i = 0; i < schemas[schema].field_count; ++i) out.push_back(values[i].u64);
    }

    [[nodiscard]] uint64_t shape_of(uint32_t schema) const {
        require(schema < schemas.size(), "it used a schema that it had not declared");
        return schemas[schema].shape;
    }

    struct Schema {
        uint64_t shape;
        size_t field_count;
    };

    const fs::path stem;
    const uint32_t pid;
    const uint64_t boot_ns;
    const uint64_t end_ns;
    CompressedLog log;
    std::string meta;
    std::vector<Schema> schemas;
    base::TextMap<keel_string> strings{{"", 0}};
    format::StackTableWriter stacks;
    std::map<uint32_t, Thread> threads;
    uint64_t blocks = 1;
    keel_id next_emitted_id = 1;
    uint64_t serial = 0;
    uint64_t record_bytes = 0;
};

ProcessWriter::ProcessWriter(const fs::path& directory, const keel_imported_process& process,
                             uint32_t number)
    : state_(std::make_unique<State>(directory, process, number)) {}
ProcessWriter::~ProcessWriter() = default;

uint32_t ProcessWriter::declare(const std::string& prefix, const keel_schema& schema) {
    require(schema.size >= sizeof schema && schema.kind != nullptr &&
                schema.shape <= KEEL_SHAPE_DESCRIPTION && schema.field_count <= KEEL_MAX_FIELDS &&
                state_->schemas.size() < format::max_schemas,
            "a schema needs its size, a kind and a shape");
    const auto index = static_cast<uint32_t>(state_->schemas.size());
    const bool has_prefix = std::strchr(schema.kind, '.') != nullptr;
    format::SchemaMeta meta{
        index, schema.shape, has_prefix ? schema.kind : prefix + "." + schema.kind,
        schema.name != nullptr ? schema.name : schema.kind, or_empty(schema.track)};
    for (uint32_t i = 0; i < schema.field_count; ++i) {
        const keel_field& field = *keel_schema_field(&schema, i);
        require(
            field.type < KEEL_TEXT && (field.flags & (KEEL_FIELD_AT_END | KEEL_FIELD_LIST)) == 0,
            "an imported field is a number or a KEEL_STRING, and is known from the begin");
        meta.fields.push_back({or_empty(field.name), field.type, field.role, field.flags,
                               or_empty(field.unit), names_in(field.enumerators)});
    }
    if (schema.meaning != KEEL_MEANING_UNDECLARED)
        state_->add(format::MeaningMeta{index, schema.meaning, or_empty(schema.case_field),
                                        names_in(schema.cases)});
    state_->add(meta);
    state_->schemas.push_back({schema.shape, schema.field_count});
    return index;
}

keel_string ProcessWriter::intern(std::string_view text) {
    text = text.substr(0, format::max_frame_bytes / 16);
    if (const auto known = state_->strings.find(text); known != state_->strings.end())
        return known->second;
    const keel_string handle = state_->strings.size();
    state_->add(format::StringMeta{handle, std::string(text)});
    return state_->strings[std::string(text)] = handle;
}

uint32_t ProcessWriter::stack(std::span<const keel_frame> frames) {
    const uint32_t number = state_->stacks.add(frames);
    if (state_->stacks.part_bytes() > format::max_chunk_bytes)
        state_->meta +=
            format::framed({.type = format::FrameType::stacks}, state_->stacks.take_part());
    return number;
}

void ProcessWriter::name_thread(uint32_t tid, const std::string& name) {
    state_->add(format::ThreadMeta{tid, name});
}

keel_id ProcessWriter::begin(uint32_t schema, uint32_t tid, uint64_t ns, const keel_value* values,
                             uint32_t stack) {
    State& state = *state_;
    require(state.shape_of(schema) == KEEL_SHAPE_SPAN,
            "only a KEEL_SHAPE_SPAN has a begin and an end");
    Thread& thread = state.threads[tid];
    state.start(tid, thread, Op::begin, schema, state.on_clock(ns), {},
                state.schemas[schema].field_count + (stack != 0));
    state.put(thread.chunk, schema, values);
    if (stack != 0) thread.chunk.push_back(stack);
    return thread.open.emplace_back(thread.next_id++, schema).first;
}

void ProcessWriter::end(uint32_t tid, uint64_t ns) {
    Thread& thread = state_->threads[tid];
    const auto& open = thread.open;
    require(!open.empty(), "it ended a span that it had not begun");
    state_->start(tid, thread, Op::end_named, open.back().second, state_->on_clock(ns),
                  {open.back().first, open.size() > 1 ? open[open.size() - 2].first : 0}, 0);
    thread.open.pop_back();
}

keel_id ProcessWriter::emit(uint32_t schema, const keel_occurrence& occurrence,
                            const keel_value* values) {
    State& state = *state_;
    require(state.shape_of(schema) != KEEL_SHAPE_SPAN,
            "a KEEL_SHAPE_SPAN needs a begin and an end");
    if (state.next_emitted_id % format::id_block == 1) state.next_emitted_id = state.new_block();
    const keel_id id = state.next_emitted_id++;
    const uint64_t tid = occurrence.tid != 0 ? occurrence.tid : state.pid;
    const uint64_t begin_ns = state.on_clock(occurrence.begin_ns);
    if (state.shape_of(schema) == KEEL_SHAPE_DESCRIPTION) {
        format::DescriptionMeta meta{schema, id, tid, begin_ns};
        state.put(meta.values, schema, values);
        state.add(meta);
        return id;
    }
    const auto words = std::bit_cast<std::array<uint64_t, format::words_in<format::Emit>>>(
        format::Emit{id, occurrence.parent != 0 ? occurrence.parent : KEEL_PARENT_NONE, begin_ns,
                     state.on_clock(occurrence.end_ns), static_cast<uint32_t>(tid),
                     KEEL_PHASE_WHOLE, format::Part::all, 0});
    Thread& thread = state.threads[state.pid];
    state.start(state.pid, thread, Op::emit, schema, thread.ns, {},
                words.size() + state.schemas[schema].field_count);
    thread.chunk.insert(thread.chunk.end(), words.begin(), words.end());
    state.put(thread.chunk, schema, values);
    return id;
}

void ProcessWriter::note(const std::string& message) { state_->add(format::NoteMeta{message}); }
void ProcessWriter::lost(const std::string& cause) { state_->add(format::LossMeta{cause, 0, 1}); }

void ProcessWriter::finish() {
    State& state = *state_;
    for (auto& [tid, thread] : state.threads) state.flush(tid, thread);
    state.log.move_to(state.stem.string() + format::log_suffix);
    if (state.stacks.part_bytes() != 0)
        state.meta += format::framed({.type = format::FrameType::stacks}, state.stacks.take_part());
    state.add(format::ExitMeta{state.end_ns, state.record_bytes});
    base::replace_file(state.stem.string() + format::meta_suffix, state.meta);
}

void store_own_code(const fs::path& directory, const OwnCode& border) {
    const std::string frame = frame_of(format::OwnCodeMeta{border.own, border.library});
    base::replace_file(directory / symbols_file_name(frame), frame);
}

}  // namespace keel::trace
