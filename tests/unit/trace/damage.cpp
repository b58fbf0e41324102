// Each file of a trace, cut at every byte and with a bit flipped in every byte; and the limits.
#include <sys/stat.h>

#include <analysis/html.hpp>
#include <saved_file.hpp>

#include "frames.hpp"
#include "made_trace.hpp"

using namespace testing;
using analysis::Report;

namespace {

constexpr uint64_t pieces = 4;
constexpr uint64_t piece_events = 3;

Records steps(uint64_t piece) {
    Records records(1 + piece * piece_events);
    for (uint64_t i = 0; i < piece_events; ++i) records.add(Op::begin, 0, {1}).add(Op::end, 0);
    return records;
}

enum class State { open, closed, killed, collected };
constexpr State states[] = {State::open, State::closed, State::killed, State::collected};

/// Spans named "solve". Of one that was killed, the last piece is in the pool.
struct Sample : MadeTrace {
    explicit Sample(State state) {
        add(format::SchemaMeta{.kind = "t.step",
                               .fields = {{"name", KEEL_STRING, 0, KEEL_FIELD_LABEL}}});
        schema_end = meta.size();
        add(format::StringMeta{1, "solve"});
        for (uint64_t piece = 0; piece + 1 < pieces; ++piece) add_piece(steps(piece));
        if (state == State::killed || state == State::collected) {
            kill(steps(pieces - 1));
        } else {
            add_piece(steps(pieces - 1));
            exit();
        }
        if (state == State::closed || state == State::collected)
            REQUIRE(trace::close_trace(scratch.path()).empty());
        REQUIRE(report().events == pieces * piece_events);
        REQUIRE(report().gaps.empty());
    }

    size_t schema_end;
};

/// Calls `check(size)` with the file cut to each size below its own.
template <class Check>
void at_every_cut(const fs::path& path, Check check) {
    const std::string whole = read_file(path);
    for (size_t size = whole.size(); size-- > 0;) {
        CAPTURE(size);
        fs::resize_file(path, size);
        check(size);
    }
    write_file(path, whole);
}

/// Calls `check()` with one bit flipped in each byte from `from` to `to`.
template <class Check>
void at_every_flip(const fs::path& path, Check check, size_t from = 0, size_t to = SIZE_MAX) {
    const std::string whole = read_file(path);
    const std::unique_ptr<FILE, int (*)(FILE*)> file(fopen(path.c_str(), "r+"), fclose);
    const auto put = [&](size_t at, int byte) {
        fseek(file.get(), static_cast<long>(at), SEEK_SET);
        fputc(byte, file.get());
        fflush(file.get());
    };
    for (size_t at = from; at < std::min(to, whole.size()); ++at) {
        CAPTURE(at);
        put(at, whole[at] ^ 1 << (at + at / 8) % 8);
        check();
        put(at, whole[at]);
    }
}

bool mentions(const std::vector<std::string>& lines, const std::string& text) {
    return std::ranges::any_of(lines, [&](const auto& line) { return contains(line, text); });
}

/// Where each frame ends.
std::vector<size_t> frame_ends(const fs::path& path) {
    std::vector<size_t> ends;
    for (trace::FrameScanner scanner(path); scanner.next();) ends.push_back(scanner.position());
    return ends;
}

size_t count_within(const std::vector<size_t>& ends, size_t size) {
    return static_cast<size_t>(std::ranges::upper_bound(ends, size) - ends.begin());
}

}  // namespace

TEST_CASE("a cut or a flipped bit costs a log only the frames that it hits, and is reported") {
    for (const State state : states) {
        CAPTURE(static_cast<int>(state));
        const Sample sample(state);
        const std::vector<size_t> ends = frame_ends(sample.file(".log"));
        const uint64_t in_pool = state == State::killed ? 1 : 0;
        REQUIRE(ends.size() + in_pool == pieces);
        const auto check = [&](uint64_t intact_pieces) {
            const Report report = sample.report();
            REQUIRE(report.events == intact_pieces * piece_events);
            REQUIRE(mentions(report.gaps, "abcd.log is cut short or damaged"));
        };
        at_every_cut(sample.file(".log"),
                     [&](size_t size) { check(count_within(ends, size) + in_pool); });
        at_every_flip(sample.file(".log"), [&] { check(pieces - 1); });
    }
}

TEST_CASE("a damaged meta file gives the events whose schemas it still has, and is reported") {
    for (const State state : states) {
        CAPTURE(static_cast<int>(state));
        const Sample sample(state);
        at_every_cut(sample.file(".meta"), [&](size_t size) {
            const Report report = sample.report();
            REQUIRE(report.events == (size >= sample.schema_end ? pieces * piece_events : 0));
            REQUIRE_FALSE(report.gaps.empty());
        });
        size_t without_events = 0;
        at_every_flip(sample.file(".meta"), [&] {
            const Report report = sample.report();
            without_events += report.events != pieces * piece_events;
            REQUIRE(mentions(report.gaps, "abcd.meta is cut short or damaged"));
        });
        CHECK(without_events == sample.schema_end - frame_ends(sample.file(".meta"))[2]);
    }
}

TEST_CASE("a pool that is cut gives its whole records, and damage to it never harms the log's") {
    const Sample sample(State::killed);
    constexpr uint64_t logged = (pieces - 1) * piece_events;
    constexpr size_t records_at = format::pool_header_bytes + sizeof(format::ChunkHeader);
    constexpr size_t first_span_at = records_at + 5 * sizeof(uint64_t);
    constexpr size_t span_bytes = 3 * sizeof(uint64_t);
    constexpr size_t records_end = first_span_at + piece_events * span_bytes;
    const auto keeps_the_log = [&] { REQUIRE(sample.report().events >= logged); };
    at_every_flip(sample.file(".pool"), keeps_the_log, 0, sizeof(format::PoolHeader));
    at_every_flip(sample.file(".pool"), keeps_the_log, format::pool_header_bytes, records_end);

    // Every byte that holds something, and steps through the zeros between them.
    for (size_t size = format::pool_header_bytes + format::min_chunk_bytes + 64; size-- > 0;) {
        if (size > sizeof(format::PoolHeader) && size % 512 != 0 &&
            (size < format::pool_header_bytes || size > records_end))
            continue;
        CAPTURE(size);
        fs::resize_file(sample.file(".pool"), size);
        const size_t span_part = std::clamp(size, first_span_at, records_end) - first_span_at;
        const Report report = sample.report();
        REQUIRE(report.events == logged + (span_part + sizeof(uint64_t)) / span_bytes);
        REQUIRE(mentions(report.gaps, "abcd.pool is cut short or damaged"));
    }
}

TEST_CASE("a damaged symbols file gives the lines that it still has, and is reported") {
    MadeTrace made;
    made.add(format::SchemaMeta{.shape = KEEL_SHAPE_INSTANT,
                                .kind = "t.mark",
                                .fields = {{"code", KEEL_U64, KEEL_ROLE_CODE, KEEL_FIELD_LABEL}}});
    made.add(format::ModuleMeta{.end_address = 100, .path = made.scratch / "gone.so"});
    made.add_piece(Records().add(Op::instant, 0, {1}).add(Op::instant, 0, {2}));
    made.exit();
    std::string frames;
    for (const uint64_t line : {1, 2})
        frames +=
            made.frame_of(format::SymbolMeta{made.scratch / "gone.so", "", line, "f", "f.c", line});
    char name[32];
    snprintf(
        name, sizeof name, "%08x.symbols",
        format::checksum({.payload_bytes = static_cast<uint32_t>(frames.size())}, frames.data()));
    write_file(made.scratch / name, frames);
    REQUIRE(made.report().notices.empty());

    const auto check = [&](ptrdiff_t lines) {
        const Report report = made.report();
        REQUIRE(std::ranges::count_if(rows_of(report.tables, "names"), [](const auto& row) {
                    return contains(row.text("name"), "f.c:");
                }) == lines);
        REQUIRE(mentions(report.notices, ".symbols is cut short or damaged"));
    };
    at_every_cut(made.scratch / name, [&](size_t size) { check(size >= frames.size() / 2); });
    at_every_flip(made.scratch / name, [&] { check(1); });
}

TEST_CASE("a damaged statistics file gives its whole rows, and is reported") {
    MadeTrace made;
    made.add(format::SchemaMeta{
        .shape = KEEL_SHAPE_INSTANT, .kind = "statistics.file", .fields = {{"file", KEEL_STRING}}});
    made.add(format::StringMeta{1, made.file(".statistics").filename()});
    made.add_piece(Records().add(Op::instant, 0, {1}));
    made.exit();
    std::string text = std::string(statistics::saved::signature) + " 0\n";
    std::vector<size_t> row_ends;
    for (const char* name : {"one", "two"})
        row_ends.push_back(
            (text += "\"t.step\" \"" + std::string(name) + "\" 0 5 12 120 10 10 10 12\n").size());
    write_file(made.file(".statistics"), text + statistics::saved::last_line(text));
    REQUIRE(made.report().gaps.empty());

    at_every_cut(made.file(".statistics"), [&](size_t size) {
        const Report report = made.report();
        const auto rows = rows_of(report.tables, "statistics");
        REQUIRE(rows.size() == count_within(row_ends, size));
        for (const analysis::Row& row : rows) REQUIRE(row.integer("timed") == 12);
        REQUIRE(mentions(report.gaps, ".statistics is missing, cut short or damaged"));
    });
    at_every_flip(made.file(".statistics"), [&] { REQUIRE(made.report().gaps.size() == 1); });
}

TEST_CASE("a cut run file or launcher's summary is reported") {
    const Sample sample(State::closed);
    const std::string partial = [&] {
        trace::Reader reader(sample.scratch.path());
        std::ostringstream file;
        save_partial_report(analysis::read_partial_report(reader, installed_analysers()), file);
        return file.str();
    }();
    const auto store = analysis::make_trail_store(sample.scratch.path());
    const auto load = [&](const std::string& bytes) {
        std::istringstream file(bytes);
        return load_partial_report(file, installed_analysers(), store);
    };
    REQUIRE(load(partial).processes.at(0).events == pieces * piece_events);
    for (size_t size = 0; size < partial.size(); ++size)
        REQUIRE_THROWS(load(partial.substr(0, size)));
    for (size_t at = partial.find('\n') + 1; at < partial.size(); ++at) {
        std::string flipped = partial;
        flipped[at] ^= 4;
        REQUIRE_THROWS(load(flipped));
    }

    at_every_cut(sample.scratch / "keel-run", [&](size_t size) {
        const Report report = sample.report();
        REQUIRE(report.events == pieces * piece_events);
        REQUIRE(report.run == std::string("0123abcd", size));
        REQUIRE(mentions(report.gaps, "keel-run is cut short"));
    });
}

TEST_CASE("a trace of a newer format is refused by name") {
    const Sample sample(State::closed);
    write_file(sample.file(".meta"),
               format::framed({.format_version = 9, .type = format::FrameType::note}, ""));
    CHECK_THROWS_WITH(sample.report(), doctest::Contains("use a newer Keel"));
}

TEST_CASE("a pipe or a folder under the name of a trace's file is passed over") {
    const Sample sample(State::killed);
    fs::remove(sample.scratch / "keel-run");
    fs::remove(sample.file(".pool"));
    for (const char* name : {"keel-run", "host-7-0123abcd.pool", "pipe-1-00000000.meta",
                             "pipe-1-00000000.log", "00000000.symbols"})
        REQUIRE(mkfifo((sample.scratch / name).c_str(), 0600) == 0);
    for (const char* name : {"folder-1-00000000.meta", "folder-1-00000000.log"})
        fs::create_directory(sample.scratch / name);
    trace::close_trace(sample.scratch.path());
    CHECK(sample.report().processes == 1);
    CHECK(sample.report().events == (pieces - 1) * piece_events);
}

TEST_CASE("false frame headers, far indices and endless nesting take bounded time and memory") {
    Sample sample(State::open);
    SUBCASE("headers") {  // to check each would hash a terabyte
        const format::Frame frame{.payload_bytes = 4 << 20};
        std::string junk;
        while (junk.size() < 12 << 20)
            junk.append(reinterpret_cast<const char*>(&frame), sizeof frame);
        write_file(sample.file(".log"), junk + sample.log);
        CHECK(sample.report().events == pieces * piece_events);
    }
    SUBCASE("indices") {  // to make room for each would take 13 GB
        for (uint64_t i = 1; i < 100'000; ++i) sample.add(format::StringMeta{16'000 * i, ""});
        sample.write();
        CHECK(sample.report().events == pieces * piece_events);
    }
    SUBCASE("nesting") {
        Records records(1);
        for (int i = 0; i < 8000; ++i) records.add(Op::begin, 0);
        records.bytes.replace(24, 8, 8, '\xff');  // its state closes no span
        for (int i = 0; i < 140; ++i) sample.add_piece(records);
        sample.write();
        CHECK(mentions(sample.report().gaps, "too many spans open at once"));
    }
}

TEST_CASE("a known field of another type is no value") {
    MadeTrace made;
    Records records;
    std::vector<format::FieldMeta> numbers;
    for (const char* name :
         {"hsa_device", "agent", "pass", "name", "uuid", "chip", "unit", "kernel", "value", "file",
          "task_name", "link_type", "link_node_to", "link_max_bandwidth"})
        numbers.push_back({name, KEEL_U64});
    const std::vector<uint64_t> values(numbers.size(), 1);
    uint64_t index = 0;
    for (const char* kind :
         {"pal.plan", "pal.counter", "recording.filter", "statistics.file", "kfd.vm_fault"}) {
        made.add(format::SchemaMeta{index, KEEL_SHAPE_INSTANT, kind, "", "", numbers});
        records.add(Op::instant, index++, values);
    }
    numbers[0].role = KEEL_ROLE_AGENT;
    made.add(format::SchemaMeta{index, KEEL_SHAPE_DESCRIPTION, "agent.device", "", "", numbers});
    made.add(format::DescriptionMeta{.schema = index, .values = values});
    made.add_piece(records);
    made.exit();
    CHECK(made.report().events == index + 1);
    trace::Reader reader(made.scratch.path());
    CHECK_CONTAINS(to_html(analysis::AnalysedTrace(reader, installed_analysers())), "The machine");
}

TEST_CASE("closing writes through no link, and leaves another host's pool") {
    Sample sample(State::killed);
    fs::rename(sample.file(".log"), sample.scratch / "other");
    fs::create_symlink("other", sample.file(".log"));
    bool closes = false;
    SUBCASE("own") { closes = true; }
    SUBCASE("linked meta file") {
        fs::rename(sample.file(".meta"), sample.scratch / "elsewhere");
        fs::create_symlink("elsewhere", sample.file(".meta"));
    }
    SUBCASE("another host") {
        sample.add(format::ProcessMeta{.pid = 7, .boot_id = "another"});
        sample.write();
    }
    trace::collect_pools(sample.scratch.path());
    CHECK(fs::exists(sample.file(".pool")) == !closes);
    trace::close_trace(sample.scratch.path());
    CHECK(fs::exists(sample.file(".pool")) == !closes);
    CHECK((read_file(sample.file(".meta")) == sample.meta) == !closes);
    CHECK(read_file(sample.scratch / "other") == sample.log);
    CHECK(sample.report().events == pieces * piece_events);
}
