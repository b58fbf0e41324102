// The reader's sorter, and the report's arithmetic.
#include <algorithm>
#include <analysis/durations.hpp>
#include <random>

#include "made_trace.hpp"
#include "sorter.hpp"

using namespace testing;

TEST_CASE("the sorter orders by time, outer spans first, with or without a file") {
    for (const size_t memory_bytes : {size_t{16384}, size_t{1} << 24}) {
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

TEST_CASE("a range gets its kernels whether it comes early or after a long wait") {
    for (const int chunks_before : {0, 14}) {
        MadeTrace made;
        made.add(format::SchemaMeta{0, KEEL_SHAPE_SPAN, "marker.range", "step"});
        made.add(format::SchemaMeta{1, KEEL_SHAPE_ASYNC, "t.kernel"});
        made.add(format::SchemaMeta{2, KEEL_SHAPE_INSTANT, "t.tick"});
        const auto add_kernel = [](Records& records, keel_id id) -> Records& {
            constexpr uint64_t all_values = static_cast<uint64_t>(format::Part::all) << 40;
            return records.add(Op::emit, 1, {id, 0, 100, 150, all_values});
        };
        Records stray(1);
        made.add_piece(add_kernel(stray, 900'001));
        for (int chunk = 0; chunk < chunks_before; ++chunk) {
            Records ticks(10 + 8000 * chunk);
            for (int i = 0; i < 8000; ++i) ticks.add(Op::instant, 2);
            made.add_piece(ticks);
        }
        Records ranges(500'000);  // one that never ends, around one that lasts 11 ns
        ranges.add(Op::begin, 0).add(Op::begin, 0);
        made.add_piece(add_kernel(ranges, 900'002).add(Op::end, 0, {}, 10));
        made.exit();

        const analysis::Report report = made.report();
        const analysis::Row row = rows_of(report.tables, "ranges").at(0);
        CHECK(row.integer("count") == 2);
        CHECK(row.integer("kernel_ns") == 2 * 50);
        CHECK(row.integer("total_ns") == 12 + 11);
        CHECK(row.integer("self_ns") == 1 + 11);
        CHECK_CONTAINS(to_text(report, 200, 20), "outside any range of their thread: 1.");
    }
}

TEST_CASE("a HIP call that loads code is found, up to the end of the load") {
    MadeTrace made;
    made.add(format::SchemaMeta{0, KEEL_SHAPE_SPAN, "hip.api", "hipMemcpy"});
    made.add(format::SchemaMeta{1, KEEL_SHAPE_SPAN, "hsa.api", "hsa_executable_freeze"});
    Records records;
    records.add(Op::begin, 0).add(Op::begin, 1, {}, 9'000'000).add(Op::end, 1, {}, 1'000'000);
    records.add(Op::end, 0, {}, 5'000'000).add(Op::begin, 0).add(Op::end, 0, {}, 5'000'000);
    made.add_piece(records);
    made.exit();
    const analysis::Finding finding = made.report().findings.at(0);
    CHECK(finding.kind == "gpu_set_up");
    CHECK(finding.time_ns == 10'000'000);
    CHECK(finding.where == "hipMemcpy");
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

TEST_CASE("an end whose begin was overwritten is neither shown, nor damage, nor counted again") {
    MadeTrace made;
    made.add(format::SchemaMeta{0, KEEL_SHAPE_SPAN, "t.span"});
    made.add(format::SchemaMeta{1, KEEL_SHAPE_ASYNC, "t.async"});
    // The chunk that began spans 1 and 2, one inside the other, and the async span 3, is gone.
    made.add(format::LossMeta{format::loss_causes[format::overwritten], 3});
    constexpr uint64_t async_end =
        uint64_t{KEEL_PHASE_END} << 32 | static_cast<uint64_t>(format::Part::none) << 40;
    Records records(4);
    records.add(Op::state, 0, {4000, 4, 2, 0}).add(Op::begin, 0).add(Op::end, 0);
    records.add(Op::end_named, 0, {2, 1}).add(Op::emit, 1, {3, 0, 0, 0, async_end});
    records.add(Op::begin, 0).add(Op::end, 0).add(Op::end_named, 0, {1, 0});
    made.add_piece(records.add(Op::begin, 0).add(Op::end, 0));
    made.exit();

    trace::Reader reader(made.scratch.path());
    std::map<keel_id, keel_id> parents;
    const trace::ProcessSummary summary = reader.read_process(
        0, [&](const keel_event& event) { return parents.emplace(event.id, event.parent).second; });
    CHECK(parents == std::map<keel_id, keel_id>{{4, 2}, {5, 1}, {6, 0}});
    CHECK(summary.open_spans == 0);
    CHECK(reader.damage().empty());
    CHECK(made.report().events + made.report().lost == 6);
}
