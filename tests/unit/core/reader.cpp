// The reader on damaged and unfinished traces, its sorter, and the report's arithmetic.
#include <algorithm>
#include <analysis/durations.hpp>
#include <analysis/report.hpp>
#include <csignal>
#include <format/checksum.hpp>
#include <random>
#include <testing/testing.hpp>

#include "frames.hpp"
#include "sorter.hpp"

using namespace testing;
using namespace keel;

namespace {

/// A small, closed or open trace, and the means to spoil one of its files.
struct Sample {
    explicit Sample(bool closed, const Arguments& scenario = {"steps", "2", "900"}) {
        write_file(scratch / "keel.toml",
                   "enable = []\nbuffer.size = \"64KiB\"\noutput.directory = \"t\"");
        Arguments command{built("recorder")};
        command.insert(command.end(), scenario.begin(), scenario.end());
        run(command, {{"LD_PRELOAD", build_dir() / "lib/libkeel.so"}, {"KEEL_CONFIG", "keel.toml"}},
            scratch.path());
        if (closed) REQUIRE(trace::close_trace(directory()).empty());
    }
    [[nodiscard]] fs::path directory() const { return scratch / "t"; }
    [[nodiscard]] fs::path file(const char* suffix) const {
        return trace::process_stems(directory()).at(0).string() + suffix;
    }
    [[nodiscard]] analysis::Report report() const {
        trace::Reader reader(directory());
        return analysis::make_report(reader);
    }

    Scratch scratch;
};

}  // namespace

TEST_CASE("a log cut at any byte gives its intact part and says that the rest is missing") {
    const Sample sample(true);
    const std::string whole = read_file(sample.file(".log"));
    uint64_t previous = sample.report().events;
    REQUIRE(previous == 1800);
    std::set<uint64_t> counts;
    for (size_t size = whole.size(); size > 0;) {
        fs::resize_file(sample.file(".log"), size -= std::min<size_t>(size, size % 16 + 1));
        const analysis::Report report = sample.report();
        REQUIRE(report.events <= previous);
        REQUIRE(report.gaps.size() == 1);
        counts.insert(previous = report.events);
    }
    CHECK(counts.size() >= 4);
}

TEST_CASE("a flipped bit costs one frame and is reported") {
    for (const char* suffix : {".log", ".meta"}) {
        const Sample sample(suffix == std::string(".meta"));
        const std::string whole = read_file(sample.file(suffix));
        std::mt19937 random(7);
        for (int round = 0; round < 200; ++round) {
            std::string spoiled = whole;
            spoiled[random() % whole.size()] ^= static_cast<char>(1 << random() % 8);
            write_file(sample.file(suffix), spoiled);
            const analysis::Report report = sample.report();
            REQUIRE_FALSE(report.gaps.empty());
            if (suffix == std::string(".log")) REQUIRE(report.events > 1800 - 700);
        }
    }
}

TEST_CASE("frames with sound checksums and nonsense inside never upset the reader") {
    const Sample sample(false, {"random", "3", "2", "300"});
    std::mt19937 random(11);
    uint64_t events = 0;
    for (const char* suffix : {".log", ".meta"}) {
        std::vector<std::pair<format::Frame, std::string>> frames;
        trace::FrameScanner scanner(sample.file(suffix));
        while (const auto found = scanner.next()) frames.emplace_back(found->frame, found->payload);
        for (int round = 300; round >= 0; --round) {
            std::string spoiled;
            for (auto [frame, payload] : frames) {
                for (size_t edits = round == 0 ? 0 : random() % (2 + payload.size() / 300);
                     edits > 0; --edits)
                    payload[random() % payload.size()] =
                        static_cast<char>(random() >> random() % 32);
                spoiled += format::framed(frame, payload);
            }
            write_file(sample.file(suffix), spoiled);
            trace::Reader reader(sample.directory());
            analysis::to_text(analysis::make_report(reader), 80, 20);
            reader.for_each(KEEL_ORDER_TIME, [&](const keel_event&) { return ++events > 0; });
        }
    }
    CHECK(events > 0);
    CHECK(sample.report().events == 600);
}

TEST_CASE("a trace of a newer format is refused by name") {
    const Sample sample(true);
    write_file(sample.file(".meta"),
               format::framed({.format_version = 9, .type = format::FrameType::note}, ""));
    CHECK_THROWS_WITH(sample.report(), doctest::Contains("use a newer Keel"));
}

TEST_CASE("a kill at any moment leaves every committed event") {
    std::mt19937 random(3);
    const int rounds = getenv("KEEL_TEST_KILLS") != nullptr ? atoi(getenv("KEEL_TEST_KILLS")) : 100;
    for (int round = 0; round < rounds; ++round) {
        const Scratch scratch;
        write_file(scratch / "count", std::string(8, '\0'));
        write_file(scratch / "keel.toml",
                   "enable = []\nbuffer.size = \"128KiB\"\noutput.directory = \"t\"");
        Process program(
            {built("recorder"), "tally", "count"},
            {{"LD_PRELOAD", build_dir() / "lib/libkeel.so"}, {"KEEL_CONFIG", "keel.toml"}},
            scratch.path());
        while (!fs::exists(scratch / "t/keel-run") || fs::is_empty(scratch / "t/keel-run"))
            usleep(100);
        usleep(random() % 6000);
        kill(program.pid(), SIGKILL);
        program.wait();
        uint64_t committed = 0;
        read_file(scratch / "count").copy(reinterpret_cast<char*>(&committed), 8);

        if (round % 2 == 0) trace::close_trace(scratch / "t");
        uint64_t next = 0;
        trace::Reader(scratch / "t").for_each(KEEL_ORDER_ANY, [&](const keel_event& event) {
            return event.values[0].u64 == next && ++next > 0;
        });
        REQUIRE(next >= committed);
        REQUIRE(next <= committed + 1);
    }
}

TEST_CASE("the sorter orders by time, outer spans first, with or without a file") {
    for (const size_t memory_bytes : {size_t{4096}, size_t{1} << 24}) {
        const Scratch scratch;
        trace::Sorter sorter(scratch.path(), memory_bytes);
        std::mt19937 random(5);
        std::vector<std::tuple<uint64_t, int64_t, keel_id>> expected;
        for (keel_id id = 1; id <= 5000; ++id) {
            const uint64_t begin_ns = random() % 700;
            const std::vector<uint64_t> words(id % 7, id);
            sorter.add({{.id = id, .begin_ns = begin_ns, .end_ns = begin_ns + id % 3},
                        format::Part::all,
                        words,
                        {}});
            expected.emplace_back(begin_ns, -static_cast<int64_t>(id % 3), id);
        }
        std::sort(expected.begin(), expected.end());
        size_t next = 0;
        sorter.drain(
            [&](trace::StoredEvent& stored) {
                const keel_id id = std::get<2>(expected.at(next));
                return stored.event.id == id &&
                       std::ranges::equal(stored.words, std::vector<uint64_t>(id % 7, id)) &&
                       ++next > 0;
            },
            [](double) {});
        CHECK(next == 5000);
    }
}

TEST_CASE("percentiles are within two percent of the exact ones") {
    std::mt19937_64 random(9);
    analysis::Durations durations;
    std::vector<uint64_t> all(10000);
    for (uint64_t& ns : all) durations.add(ns = random() >> (20 + random() % 44));
    std::sort(all.begin(), all.end());
    for (const size_t rank : {100, 5000, 9000, 9900, 10000}) {
        const auto exact = static_cast<double>(all[rank - 1]);
        CHECK(
            std::abs(static_cast<double>(durations.percentile(static_cast<double>(rank) / 10000)) -
                     exact) <= 0.02 * exact);
    }
}

TEST_CASE("a table fits its width, and names stay text") {
    using analysis::Unit;
    const analysis::Table table{
        .columns = {{"n", "name", Unit::name}, {"t", "time", Unit::ns}, {"b", "size", Unit::bytes}},
        .rows = {{"void run<Block<float, Shape<128, 128>>, Policy<true>>(int)", uint64_t{1250000},
                  uint64_t{4194304}},
                 {"\x1b[2J\n\xff", {}, uint64_t{7}}}};
    CHECK(analysis::format_table(table, 60) ==
          "  name                                        time      size\n"
          "  void run<Block<...>, Policy<...>>(int)   1.25 ms  4.00 MiB\n"
          "  \\x1b[2J\\n\xef\xbf\xbd                                     -       7 B\n");
}

TEST_CASE("a long pause does not hide a finding") {
    analysis::Report report;
    report.processes = 1;
    report.duration_ns = 100'000'000'000;
    report.tables = {
        {.key = "kernels", .columns = {{"name"}}, .rows = {{"solve"}}},
        {.key = "exposed_copies", .columns = {{"total_ns"}}, .rows = {{uint64_t{500'000'000}}}}};
    conclude(report);
    CHECK(report.findings.empty());
    report.tables.push_back(
        {.key = "pauses", .columns = {{"total_ns"}}, .rows = {{uint64_t{99'000'000'000}}}});
    conclude(report);
    CHECK(report.findings.size() == 1);
}
