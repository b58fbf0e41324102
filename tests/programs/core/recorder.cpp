// A program that records through the SDK, in the way that its first argument names.
#include <dlfcn.h>
#include <keel/ext/contexts.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <keel/keel.hpp>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "../signals.h"

namespace {

constexpr keel_field step_fields[] = {keel::u64("number"), keel::u64("twice").at_end()};
constexpr keel_field mark_fields[] = {keel::u64("number")};
constexpr auto step = keel::span("step", step_fields);
constexpr auto outer = keel::span("outer");
constexpr auto mark = keel::instant("mark", mark_fields);
using Step = keel::Event<step>;
using Outer = keel::Event<outer>;
using Mark = keel::Event<mark>;

keel::Host host;  ///< null without Keel
std::vector<std::string> arguments;
uint64_t number_at(size_t index) { return std::stoull(arguments.at(index)); }

void steps(uint64_t count) {
    for (uint64_t i = 0; i < count; ++i) Step::end(Step::begin(i), 2 * i);
}

void on_threads(uint64_t count, const std::function<void(uint64_t)>& body) {
    std::vector<std::jthread> threads;
    for (uint64_t i = 0; i < count; ++i) threads.emplace_back(body, i);
}

constexpr keel_enumerator colours[] = {{1, "red"}, {2, "green"}, {4, "blue"}, {0, nullptr}};
constexpr keel_field sample_fields[] = {
    keel::text("title").label(),   keel::i64("signed"),       keel::f64("real"),
    keel::boolean("truth"),        keel::string("interned"),  keel::enumeration("colour", colours),
    keel::flags("mix", colours),   keel::u64("sizes").list(), keel::u64("absent").optional(),
    keel::text("verdict").at_end()};
constexpr keel_field job_fields[] = {keel::u64("queue").as(KEEL_ROLE_QUEUE).track(),
                                     keel::u64("result").at_end()};
constexpr keel_field word_fields[] = {keel::u64("number"), keel::text("text")};
constexpr auto sample = keel::span("sample", sample_fields);
constexpr auto job = keel::async_span("job", job_fields);
constexpr auto word = keel::span("word", word_fields);
using Job = keel::Event<job>;

const keel_contexts& contexts() { return *host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE); }

void values() {
    const keel_value items[] = {{.u64 = 3}, {.u64 = 5}};
    const keel_list sizes{2, items};
    for (const std::string& title : {std::string("a \"title\",\n"), std::string(70000, 'x')}) {
        const keel_id id = keel::Event<sample>::begin(
            title.c_str(), -7, 2.5, true, host.intern("again"), 2, 5, &sizes, keel::none);
        keel::Event<sample>::end(id, "fine");
    }
}

/// Prints the clock around each of a few spans that are far apart.
void read_clock() {
    for (uint64_t i = 0; i < 5; ++i, usleep(60000)) {
        const uint64_t before = host->now_ns();
        Mark::instant(i);
        printf("[%lu,%lu]\n", before, host->now_ns());
    }
}

void elsewhere() {
    const keel::Scope<outer> scope;
    const keel_id finished = Job::emit({.phase = KEEL_PHASE_BEGIN}, 1, 0);
    Job::emit({.phase = KEEL_PHASE_BEGIN}, 2, 0);
    on_threads(1, [&](uint64_t) {
        Job::emit({.phase = KEEL_PHASE_END, .id = finished, .begin_ns = 1000, .end_ns = 3000}, 1,
                  42);
        Step::end(Step::begin(keel::At{.parent = scope.id()}, 0), 0);
    });
    Mark::instant(keel::At{.parent = KEEL_PARENT_NONE}, 0);
}

void switching() {
    const char* const marks[] = {"test.mark", nullptr};
    const keel_context_config config{
        .size = sizeof config, .sink = KEEL_SINK_TRACE, .include = marks};
    keel_context* second = contexts().create(host.get(), &config);
    keel_context* first = contexts().main();
    const auto both = [](uint64_t number) {
        Mark::instant(number), Step::end(Step::begin(number), 0);
    };
    const keel_id across = Outer::begin();
    contexts().stop(first);
    both(1);
    contexts().start(second);
    both(2);
    Outer::end(across);
    on_threads(1, [&](uint64_t) { contexts().start(first); });
    contexts().push_external_id(first, 77);
    both(3);
    contexts().pop_external_id(first);
    both(4);
}

/// Random nesting on several threads. Prints what each event must be: [id, parent, number].
void random_walk() {
    on_threads(number_at(1), [](uint64_t thread) {
        std::mt19937_64 random(number_at(0) + thread);
        std::vector<std::pair<keel_id, bool>> open;
        std::string expected;
        const auto close_from = [&](size_t depth) {
            const auto [id, is_step] = open[depth];
            is_step ? Step::end(id, 0) : keel::Event<word>::end(id);
            open.resize(depth);
        };
        for (uint64_t number = 0; number < number_at(2); ++number) {
            while (!open.empty() && random() % 100 < 44)
                close_from(random() % 50 == 0 ? random() % open.size() : open.size() - 1);
            const keel_id parent = open.empty() ? 0 : open.back().first;
            const uint64_t choice = random() % 10;
            const keel_id id = choice < 5   ? Step::begin(number)
                               : choice < 8 ? keel::Event<word>::begin(
                                                  number, std::string(random() % 300, 'w').c_str())
                                            : Mark::instant(number);
            if (choice < 8) open.emplace_back(id, choice < 5);
            expected += "[" + std::to_string(id) + "," + std::to_string(parent) + "," +
                        std::to_string(number) + "]\n";
        }
        if (!open.empty()) close_from(0);
        fputs(expected.c_str(), stdout);
    });
}

void say_waiting() {
    puts("waiting");
    fflush(stdout);
}

/// Ends, as argument 1 says, inside a span and after argument 0 steps.
void ending() {
    Outer::begin();
    steps(number_at(0));
    const std::string& how = arguments.at(1);
    if (how == "kill") raise(SIGKILL);
    if (how == "segv") raise(SIGSEGV);
    if (how == "exit") exit(4);
    say_waiting();
    for (;;) pause();
}

/// Most of the time goes to fork, which holds the C library's locks once there is a second thread.
void exit_during_fork() {
    steps(1);
    std::signal(SIGCHLD, SIG_IGN);
    handle_signal(SIGALRM, [](int) { exit(4); });
    ualarm(number_at(0), 0);
    while (fork() != 0) continue;
    _exit(0);
}

void count_signals() {
    static std::atomic<int> received = 0;
    handle_signal(SIGUSR1, [](int) { ++received; });
    steps(1);
    say_waiting();
    while (received == 0) usleep(1000);
    for (int i = 0; i < 300; ++i) usleep(1000);
    printf("received %d\n", received.load());
}

}  // namespace

int main(int argc, char** argv) {
    static constexpr keel_plugin plugin =
        keel::describe({.name = "test",
                        .version = "1",
                        .events = keel::events<step, outer, mark, sample, job, word>});
    if (auto* attach = reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach")))
        host = attach(&plugin);

    const std::map<std::string, void (*)()> scenarios{
        {"steps", [] { on_threads(number_at(0), [](uint64_t) { steps(number_at(1)); }); }},
        {"nested",
         [] {
             const keel::Scope<outer> scope;
             steps(1000);
             usleep(60000);
         }},
        {"values", values},
        {"clock", read_clock},
        {"elsewhere", elsewhere},
        {"switching", switching},
        {"random", random_walk},
        {"ending", ending},
        {"exit-during-fork", exit_during_fork},
        {"signals", count_signals}};
    arguments.assign(argv + 2, argv + argc);
    scenarios.at(argv[1])();
}
