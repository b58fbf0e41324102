#include <line.hpp>
#include <testing/testing.hpp>

using namespace keel::kfd;
using namespace std::string_literals;

namespace {

std::vector<std::string> split(const std::string& bytes, size_t read_bytes = SIZE_MAX) {
    LineSplitter splitter;
    std::vector<std::string> lines;
    for (size_t at = 0; at < bytes.size(); at += std::min(read_bytes, bytes.size()))
        splitter.feed(bytes.substr(at, read_bytes),
                      [&](std::string_view line) { lines.emplace_back(line); });
    return lines;
}

}  // namespace

TEST_CASE("lines captured on real machines give their published values") {
    const auto folder = testing::shared_dir() / "data/smi";
    if (!testing::present(folder)) return;
    const std::vector<std::string> texts =
        split(testing::read_file(folder / "rocprofiler-sdk-parser-lines.txt") +
              testing::read_file(folder / "navi31-process-lines.txt"));
    std::vector<Line> line(1);  // numbered from 1
    for (const std::string& text : texts) line.push_back(parse_line(text));
    REQUIRE(texts.size() == 13);

    CHECK(line[1].kind == LineKind::migrate_start);
    CHECK(line[1].pid == 152990);
    CHECK(line[1].page * 4096 == 0x7f0f15200000);
    CHECK(line[1].pages == 11266);
    CHECK((line[1].from == 0 && line[1].to == 7840));
    CHECK((line[1].prefetch == 7840 && line[1].preferred == 0 && line[1].trigger == 1));
    CHECK((line[2].kind == LineKind::migrate_end && line[2].error == 75));
    CHECK((line[3].kind == LineKind::fault_start && line[3].gpu == 44380 && !line[3].write));
    CHECK((line[4].kind == LineKind::fault_end && !line[4].migrated));
    CHECK(line[4].ns - line[3].ns == 99592);
    CHECK((line[5].page * 4096 == 0x7fa698127000 && line[5].migrated));
    CHECK((line[6].kind == LineKind::queue_eviction && line[6].trigger == 1));
    CHECK((line[7].gpu == 7840 && line[7].trigger == 3));
    CHECK((line[8].kind == LineKind::queue_restore && line[8].gpu == 64637));
    CHECK((!line[8].rescheduled && line[9].rescheduled));
    CHECK((line[10].kind == LineKind::unmap && line[10].pages == 512 && line[10].trigger == 2));
    CHECK((line[11].kind == LineKind::dropped && line[11].count == 5));
    CHECK((line[12].kind == LineKind::process_start && line[12].pid == 140201));
    CHECK((line[13].kind == LineKind::process_end && line[13].text == "rocminfo"));
}

TEST_CASE("a queue restore parses with the tail of every kernel") {
    for (const std::string& tail : {""s, " \0"s, " 0"s, " "s, " X"s, "\r"s}) {
        const Line line = parse_line("a 1000 -7 b2c" + tail);
        CHECK(line.kind == LineKind::queue_restore);
        CHECK(line.gpu == 0xb2c);
        CHECK_FALSE(line.rescheduled);
    }
    CHECK(parse_line("a 1000 -7 b2c R").rescheduled);
}

TEST_CASE("a migration's end has an error only if the kernel prints one") {
    CHECK_FALSE(parse_line("6 10 -7 @a(2) b2c->0 2").error.has_value());
    CHECK(parse_line("6 10 -7 @a(2) b2c->0 2 0").error == 0);
    CHECK(parse_line("6 10 -7 @a(2) b2c->0 2 -12").error == ENOMEM);
}

TEST_CASE("faults, throttling and resets keep their text and numbers") {
    const Line fault = parse_line("1 4d2:my solver:3");
    CHECK((fault.kind == LineKind::vm_fault && fault.pid == 1234 && fault.text == "my solver:3"));
    const Line hot = parse_line("2 100000000:1f");
    CHECK((hot.kind == LineKind::throttle && hot.causes == uint64_t{1} << 32 && hot.count == 31));
    CHECK(parse_line("3 a").count == 10);
    CHECK(parse_line("3 a ").kind == LineKind::before_reset);
    CHECK(parse_line("4 a HWS hang").text == "HWS hang");
}

TEST_CASE("fields that a later kernel appends are ignored") {
    CHECK(parse_line("5 10 -7 @a(2) 0->b2c ffffffff:ffffffff 1 new 4").preferred == 0xffffffff);
    CHECK(parse_line("7 10 -7 @a(b2c) W 9").write);
    CHECK(parse_line("6 10 -7 @a(2) b2c->0 2 new").kind == LineKind::migrate_end);
}

TEST_CASE("a damaged line is unknown") {
    for (const char* text :
         {"", "5", "5 ", "0 1", "f 10 -7 1", "x 10", "7 10 -7 @a(b2c) Q", "7 10 -7 @a(b2c) Write",
          "9 10 7 b2c 1", "9 10 -7 b2c", "9 10 -7 b2c 1x", "9 10 -7 1ffffffff 1",
          "9 99999999999999999999 -7 b2c 1", "5 10 -7 @a(2) 0->b2c 1", "b 10 -7 @a(2 b2c 1"})
        CHECK_MESSAGE(parse_line(text).kind == LineKind::unknown, std::string(text));
}

TEST_CASE("reads of any size give the same lines, and an endless line costs only itself") {
    const std::string bytes = "a 1 -7 b2c \0\n"s + std::string(5000, 'x') + "\n9 2 -7 b2c 1\n3 1";
    const std::vector<std::string> expected{"a 1 -7 b2c \0"s, "", "9 2 -7 b2c 1"};
    for (const size_t read_bytes : {1, 2, 7, 8, 13, 1024, 8192})
        CHECK(split(bytes, read_bytes) == expected);
}
