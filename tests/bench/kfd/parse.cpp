// Parses a storm's lines with the plugin's parser, with its pairing as well, and with sscanf.
#include <chrono>
#include <cstdio>
#include <recorder.hpp>

using namespace keel::kfd;

namespace {

constexpr int rounds = 200;
constexpr int faults = 500;
constexpr int lines_per_fault = 5;

std::string storm() {
    std::string text;
    for (uint64_t i = 0; i < faults; ++i) {
        const uint64_t ns = 40507688414784 + i * 99592;
        const uint64_t page = 0x7fa608000 + i * 512;
        char lines[lines_per_fault * max_line_bytes];
        snprintf(lines, sizeof lines,
                 "7 %1$lu -156893 @%2$lx(ad5c) R\n"
                 "5 %1$lu -156893 @%2$lx(200) 0->ad5c ad5c:ffffffff 1\n"
                 "b %1$lu -156893 @%2$lx(200) ad5c 1\n"
                 "6 %1$lu -156893 @%2$lx(200) 0->ad5c 1 0\n"
                 "8 %1$lu -156893 @%2$lx(ad5c) M\n",
                 ns, page);
        text += lines;
    }
    return text;
}

/// The page of a line, read with the formats that the kernel's header offers for sscanf.
uint64_t scan(std::string_view view) {
    char text[max_line_bytes] = {};
    view.copy(text, sizeof text - 1);
    long long ns = 0;
    unsigned long page = 0, pages = 0;
    unsigned from = 0, to = 0, prefetch = 0, preferred = 0;
    int pid = 0, trigger = 0, error = 0;
    char mark = 0;
    if (text[0] == '5')
        sscanf(text + 2, "%lld -%d @%lx(%lx) %x->%x %x:%x %d", &ns, &pid, &page, &pages, &from, &to,
               &prefetch, &preferred, &trigger);
    else if (text[0] == '6')
        sscanf(text + 2, "%lld -%d @%lx(%lx) %x->%x %d %d", &ns, &pid, &page, &pages, &from, &to,
               &trigger, &error);
    else if (text[0] == 'b')
        sscanf(text + 2, "%lld -%d @%lx(%lx) %x %d", &ns, &pid, &page, &pages, &to, &trigger);
    else
        sscanf(text + 2, "%lld -%d @%lx(%x) %c", &ns, &pid, &page, &to, &mark);
    return page;
}

template <class Read>
void measure(const char* name, const std::string& text, Read&& read) {
    constexpr size_t read_bytes = 900;
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < rounds; ++round)
        for (size_t at = 0; at < text.size(); at += read_bytes)
            read(std::string_view(text).substr(at, read_bytes));
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    printf("result %s=%f\n", name, rounds * faults * lines_per_fault / elapsed.count() / 1e6);
}

}  // namespace

int main() {
    const std::string text = storm();
    LineSplitter splitter;
    uint64_t ours = 0;
    uint64_t theirs = 0;
    measure("parser", text, [&](std::string_view bytes) {
        splitter.feed(bytes, [&](std::string_view line) { ours += parse_line(line).page; });
    });
    measure("sscanf", text, [&](std::string_view bytes) {
        splitter.feed(bytes, [&](std::string_view line) { theirs += scan(line); });
    });

    // Every event is built, and handed to a sink that does nothing.
    static const keel_type sink{.enabled = 1,
                                .emit = [](auto, auto, auto) -> keel_id { return 1; }};
    for (const keel_schema& schema : all_events) *schema.handle = &sink;
    Recorder recorder(nullptr, {.gpus = {{0xad5c, 1}}});
    measure("pairing", text, [&](std::string_view bytes) { recorder.add(0, bytes, 1); });
    return ours == theirs ? 0 : 1;
}
