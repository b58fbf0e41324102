#include "script.hpp"

#include <fmt/format.h>

#include <format/checksum.hpp>
#include <format/meta.hpp>
#include <random>
#include <utility>

namespace script {
namespace {

using format::FieldMeta;
using format::Op;

template <class Meta>
std::string frame_of(const Meta& item) {
    return format::framed({.type = Meta::type}, format::payload_of(item));
}

std::string schema_frames() {
    const FieldMeta name{"name", KEEL_STRING, 0, KEEL_FIELD_LABEL};
    const FieldMeta gpu{"agent", KEEL_U64, KEEL_ROLE_AGENT, KEEL_FIELD_TRACK};
    const FieldMeta code{"codeptr_ra", KEEL_U64, KEEL_ROLE_CODE};
    const FieldMeta code_label{"codeptr_ra", KEEL_U64, KEEL_ROLE_CODE, KEEL_FIELD_LABEL};
    const auto with_role = [](const char* field, uint64_t role) {
        return FieldMeta{field, KEEL_U64, role};
    };
    const auto one_of = [](const char* field, std::vector<format::EnumeratorMeta> names) {
        return FieldMeta{field, KEEL_U64, KEEL_ROLE_ENUM, 0, "", std::move(names)};
    };
    std::string frames;
    const auto add = [&](Type type, uint64_t shape, const std::string& kind,
                         std::vector<FieldMeta> fields, uint64_t meaning = 0,
                         std::vector<format::EnumeratorMeta> cases = {}) {
        if (meaning != 0)
            frames += frame_of(format::MeaningMeta{type, meaning, "", std::move(cases)});
        frames += frame_of(format::SchemaMeta{type, shape, kind, kind.substr(kind.find('.') + 1),
                                              "", std::move(fields)});
    };
    add(range, KEEL_SHAPE_SPAN, "marker.range", {name});
    add(plain, KEEL_SHAPE_SPAN, "io.write", {name});
    add(call, KEEL_SHAPE_SPAN, "npu.entry", {name}, KEEL_MEANING_CALL,
        {{KEEL_MEANING_GPU_WAIT, "wait*"}, {KEEL_MEANING_CODE_LOAD, "load"}});
    add(kernel, KEEL_SHAPE_ASYNC, "npu.job", {name, gpu}, KEEL_MEANING_KERNEL);
    add(copy, KEEL_SHAPE_ASYNC, "npu.dma",
        {name, gpu, with_role("from", KEEL_ROLE_AGENT), with_role("to", KEEL_ROLE_AGENT),
         with_role("in", KEEL_ROLE_ADDRESS), with_role("out", KEEL_ROLE_ADDRESS),
         with_role("length", KEEL_ROLE_BYTES)},
        KEEL_MEANING_COPY);
    add(fill, KEEL_SHAPE_ASYNC, "npu.clear", {gpu}, KEEL_MEANING_FILL);
    add(device, KEEL_SHAPE_DESCRIPTION, "npu.card",
        {with_role("agent", KEEL_ROLE_AGENT),
         {"label", KEEL_STRING, 0, KEEL_FIELD_LABEL},
         {"name", KEEL_STRING}},
        KEEL_MEANING_GPU);
    add(mpi, KEEL_SHAPE_SPAN, "mpi.api", {name});
    add(paused, KEEL_SHAPE_ASYNC, "recording.paused",
        {{"reasons"}, one_of("ended_by", {{by_window, "window"}, {by_program, "program"}})});
    add(omp_thread, KEEL_SHAPE_SPAN, "ompt.thread",
        {one_of("thread_type", {{1, "initial"}, {2, "worker"}})});
    add(region, KEEL_SHAPE_SPAN, "ompt.parallel", {code_label});
    add(share, KEEL_SHAPE_SPAN, "ompt.implicit_task",
        {{"actual_parallelism"}, {"index"}, code_label});
    frames +=
        frame_of(format::SchemaMeta{loop, KEEL_SHAPE_SPAN, "ompt.work", "loop_static", "", {code}});
    add(omp_wait, KEEL_SHAPE_SPAN, "ompt.sync_region_wait",
        {one_of("kind", {{barrier, "barrier_implicit_workshare"},
                         {last_barrier, "barrier_implicit_parallel"},
                         {taskwait, "taskwait"}}),
         code});
    add(task, KEEL_SHAPE_SPAN, "ompt.task", {{"task"}, code_label});
    add(acquire, KEEL_SHAPE_SPAN, "ompt.mutex_acquire", {code});
    add(acquired, KEEL_SHAPE_INSTANT, "ompt.mutex_acquired", {code});
    add(migration, KEEL_SHAPE_ASYNC, "kfd.migrate",
        {gpu, {"address"}, {"bytes"}, with_role("src_agent", KEEL_ROLE_AGENT)});
    add(released, KEEL_SHAPE_INSTANT, "ompt.mutex_released", {code});
    const FieldMeta stream = with_role("stream", KEEL_ROLE_STREAM);
    add(order, KEEL_SHAPE_SPAN, "npu.order", {name, stream, {"event"}}, KEEL_MEANING_CALL,
        {{KEEL_MEANING_GPU_WAIT, "*Synchronize"}});
    add(queued, KEEL_SHAPE_ASYNC, "npu.queued", {name, gpu, stream}, KEEL_MEANING_KERNEL);
    add(staged, KEEL_SHAPE_ASYNC, "npu.upload",
        {gpu, with_role("length", KEEL_ROLE_BYTES), one_of("src_memory", {{1, "pageable"}})},
        KEEL_MEANING_COPY);
    add(exchange, KEEL_SHAPE_SPAN, "mpi.api",
        {name, {"comm_size"}, {"peer"}, {"tag"}, {"bytes"}, {"comm"}, {"sequence"}});
    return frames;
}

/// The threads' chunks, each thread's in order, and otherwise mixed as the drain thread mixes them.
std::string log_of(const Process& process, std::mt19937& random, uint64_t& record_bytes) {
    std::vector<size_t> turns;
    for (size_t i = 0; i < process.threads.size(); ++i)
        turns.insert(turns.end(), process.threads[i].chunks.size(), i);
    std::ranges::shuffle(turns, random);
    std::vector<size_t> written(process.threads.size());
    std::string log;
    for (const size_t i : turns) {
        const std::string& chunk = process.threads[i].chunks[written[i]++];
        log += format::framed(
            {.type = format::FrameType::piece, .serial = written[i], .tid = process.threads[i].tid},
            chunk);
        record_bytes += chunk.size();
    }
    return log;
}

std::string meta_of(Process& process, uint64_t record_bytes) {
    const uint64_t begin_ns = origin_ns + process.begin_ns;
    static const std::string schemas = schema_frames();
    std::string meta =
        frame_of(format::ProcessMeta{process.pid, process.rank, 0, begin_ns,
                                     begin_ns + 1 + process.wall_clock_ahead_ns, process.host,
                                     "boot of " + process.host, "/bin/scripted"}) +
        frame_of(format::ClockMeta{1, 1}) + frame_of(format::ClockMeta{2, 2}) + schemas;
    for (const uint64_t gpu : {1, 2})
        meta += frame_of(format::DescriptionMeta{
            device,
            gpu,
            process.pid,
            begin_ns,
            {gpu, process.name(fmt::format("NPU {}", gpu)), process.name("Model 9")}});
    for (size_t i = 0; i < process.names.size(); ++i)
        meta += frame_of(format::StringMeta{i + 1, process.names[i]});
    for (const Thread& thread : process.threads)
        meta +=
            frame_of(format::ThreadMeta{thread.tid, thread.tid == process.pid ? "main" : "other"});
    if (process.lost != 0)
        meta += frame_of(format::LossMeta{format::loss_causes[format::dropped], process.lost});
    return meta + (process.is_killed
                       ? frame_of(format::CollectedMeta{record_bytes, origin_ns + process.end_ns})
                       : frame_of(format::ExitMeta{origin_ns + process.end_ns, record_bytes}));
}

}  // namespace

void Thread::add(Op op, uint64_t ns, Type type, const Values& values) {
    REQUIRE(ns >= now_ns_);
    const auto put = [this](uint64_t header, const Values& words) {
        chunks.back().append(reinterpret_cast<const char*>(&header), sizeof header);
        for (const uint64_t word : words)
            chunks.back().append(reinterpret_cast<const char*>(&word), sizeof word);
    };
    if (records_ >= records_per_chunk || !format::fits_delta(ns - now_ns_)) {
        chunks.emplace_back();
        put(format::header(Op::state, 4, 0, 0),
            {origin_ns + ns, next_id_, open_.empty() ? 0 : open_.back().first, 0});
        records_ = 0;
        now_ns_ = ns;
    }
    put(format::header(op, values.size(), type, ns - now_ns_), values);
    ++records_;
    now_ns_ = ns;
}

keel_id Thread::begin(uint64_t ns, Type type, const Values& values, keel_id cause) {
    Values words = values;
    if (cause != 0) words.insert(words.begin(), cause);
    add(cause != 0 ? Op::begin_from : Op::begin, ns, type, words);
    open_.emplace_back(next_id_, type);
    return next_id_++;
}

void Thread::end(uint64_t ns) {
    add(Op::end_named, ns, open_.back().second,
        {open_.back().first, open_.size() > 1 ? open_[open_.size() - 2].first : 0});
    open_.pop_back();
}

keel_id Thread::span(uint64_t begin_ns, uint64_t end_ns, Type type, const Values& values) {
    const keel_id id = begin(begin_ns, type, values);
    end(end_ns);
    return id;
}

void Thread::instant(uint64_t ns, Type type, const Values& values) {
    add(Op::instant, ns, type, values);
    ++next_id_;
}

keel_id Thread::emit(uint64_t begin_ns, uint64_t end_ns, Type type, const Values& values,
                     keel_id parent) {
    const keel_id id = (uint64_t{1} << 40) + tid * format::id_block + ++emitted_;
    const uint64_t phase = end_ns != 0 ? KEEL_PHASE_WHOLE : KEEL_PHASE_BEGIN;
    const auto part = static_cast<uint64_t>(end_ns != 0 ? format::Part::all : format::Part::begin);
    Values words{id, parent != 0 ? parent : KEEL_PARENT_NONE, origin_ns + begin_ns,
                 origin_ns + end_ns, phase << 32 | part << 40};
    words.insert(words.end(), values.begin(), values.end());
    add(Op::emit, now_ns_, type, words);
    return id;
}

void Thread::lose_events() {
    ++next_id_;
    records_ = SIZE_MAX;
}

Thread& Process::thread(uint32_t number) {
    while (threads.size() <= number)
        threads.emplace_back(pid + threads.size(), 1 + (threads.size() + 1) * format::id_block);
    return threads[number];
}

uint64_t Process::name(const std::string& text) {
    const auto index = static_cast<size_t>(std::ranges::find(names, text) - names.begin());
    if (index == names.size()) names.push_back(text);
    return index + 1;
}

void Process::launch(uint64_t call_ns, uint64_t kernel_begin_ns, uint64_t kernel_end_ns,
                     const std::string& kernel_name, uint64_t gpu, uint32_t thread_number) {
    Thread& launcher = thread(thread_number);
    const keel_id id = launcher.span(call_ns, call_ns + us, call, {name("launch")});
    launcher.emit(kernel_begin_ns, kernel_end_ns, kernel, {name(kernel_name), gpu}, id);
}

Process& Run::process(uint64_t end_ns, int64_t rank, uint64_t begin_ns) {
    return processes.emplace_back(
        Process{static_cast<uint32_t>(100 * (processes.size() + 1)), rank, begin_ns, end_ns});
}

const std::filesystem::path& Run::directory() {
    if (std::exchange(is_written_, true)) return scratch_.path();
    std::mt19937 random(seed);
    testing::write_file(scratch_ / "keel-run", "0123abcd\n");
    for (Process& process : processes) {
        const std::string stem =
            fmt::format("{}host-{}-0123abcd", format::key_prefix(process.rank), process.pid);
        uint64_t record_bytes = 0;
        testing::write_file(scratch_ / (stem + ".log"), log_of(process, random, record_bytes));
        testing::write_file(scratch_ / (stem + ".meta"), meta_of(process, record_bytes));
    }
    return scratch_.path();
}

void parallel(Process& process, uint64_t begin_ns, uint64_t end_ns,
              const std::function<void(Thread&, uint64_t index)>& body, uint64_t code) {
    const keel_id id = process.thread().begin(begin_ns, region, {code});
    for (const uint32_t index : {0, 1}) {
        Thread& thread = process.thread(index);
        thread.begin(begin_ns, share, {2, index, code}, index != 0 ? id : 0);
        body(thread, index);
        if (!process.is_killed) thread.end(end_ns);
    }
    if (!process.is_killed) process.thread().end(end_ns);
}

std::string found(const std::string& kind, uint64_t ns, const std::string& where) {
    return fmt::format("{} {} at {}; ", kind, ns, where);
}

std::string findings_of(const Report& report) {
    std::string text;
    for (const analysis::Finding& finding : report.findings)
        text += found(finding.kind, finding.time_ns, finding.where);
    return text;
}

uint64_t sum_of(const Report& report, const char* table, const char* column, const char* where,
                const std::string& text) {
    uint64_t sum = 0;
    for (const Row& row : rows_of(report.tables, table))
        if (where == nullptr || row.text(where) == text) sum += row.integer(column);
    return sum;
}

Row row_with(const Report& report, const char* table, const char* column, const std::string& text) {
    const std::vector<Row> rows = rows_of(report.tables, table);
    const auto row = std::ranges::find(rows, text, [&](const Row& each) {
        return format_cell(*each.cell(column), analysis::Unit::text);
    });
    REQUIRE_MESSAGE(row != rows.end(), std::string(table), " has no row with ", text);
    return *row;
}

}  // namespace script
