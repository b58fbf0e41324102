// The critical path within one process, on scripted times.
#include "script.hpp"

using namespace script;

namespace {

constexpr uint64_t event_handle = 0xe0;

/// A call that takes no time, and the kernel that it puts on a stream.
void enqueue(Process& process, uint64_t call_ns, uint64_t begin_ns, uint64_t end_ns,
             const std::string& name, uint64_t stream) {
    const keel_id id = process.thread().span(call_ns, call_ns, call, {process.name("launch")});
    process.thread().emit(begin_ns, end_ns, queued, {process.name(name), 1, stream}, id);
}

void call_with(Process& process, uint64_t begin_ns, uint64_t end_ns, const std::string& name,
               uint64_t stream, uint64_t named_event = KEEL_NONE) {
    process.thread().span(begin_ns, end_ns, order, {process.name(name), stream, named_event});
}

uint64_t uncertain_ns(const Report& report) { return sum_of(report, "breakdown", "uncertain_ns"); }

}  // namespace

TEST_CASE("the path follows a stream's order, and leaves out the host's work beside it") {
    Run run;
    Process& process = run.process(100 * ms);
    enqueue(process, 10 * ms, 10 * ms + 5 * us, 40 * ms, "first", 1);
    enqueue(process, 11 * ms, 40 * ms, 90 * ms, "second", 1);
    process.thread().span(12 * ms, 30 * ms, range, {process.name("beside")});
    process.thread().span(30 * ms, 90 * ms, call, {process.name("wait")});
    const Report report = run.report();
    CHECK(path_in(report, "computing") == 20 * ms);
    CHECK(path_in(report, "launching") == 5 * us);
    CHECK(path_in(report, "on the GPU") == 80 * ms - 5 * us);
    CHECK(path_named(report, "beside") == 0);
    CHECK(uncertain_ns(report) == 0);
    CHECK(path_in(run.report(30 * ms, 95 * ms), "on the GPU") == 60 * ms);
}

TEST_CASE("a GPU that waits for its host is off the path") {
    Run run;
    Process& process = run.process(100 * ms);
    enqueue(process, 0, 0, 30 * ms, "first", 1);
    process.thread().span(0, 80 * ms, range, {process.name("read the batch")});
    enqueue(process, 80 * ms, 80 * ms, 100 * ms, "second", 1);
    process.thread().span(80 * ms, 100 * ms, call, {process.name("wait")});
    const Report report = run.report();
    CHECK(path_named(report, "read the batch") == 80 * ms);
    CHECK(path_named(report, "second") == 20 * ms);
}

TEST_CASE("the path crosses streams at the event that one waits for") {
    Run run;
    Process& process = run.process(70 * ms);
    enqueue(process, 10 * ms, 10 * ms, 50 * ms, "produce", 1);
    call_with(process, 11 * ms, 11 * ms, "EventRecord", 1, event_handle);
    enqueue(process, 12 * ms, 50 * ms, 69 * ms, "later", 1);
    enqueue(process, 12 * ms, 12 * ms, 50 * ms, "aside", 3);
    call_with(process, 13 * ms, 13 * ms, "StreamWaitEvent", 2, event_handle);
    enqueue(process, 14 * ms, 50 * ms, 65 * ms, "consume", 2);
    call_with(process, 15 * ms, 70 * ms, "StreamSynchronize", 2);
    const Report report = run.report();
    CHECK(path_named(report, "produce") == 40 * ms);
    CHECK(path_named(report, "consume") == 15 * ms);
    CHECK(path_in(report, "on the GPU") == 55 * ms);
    // The call lasted for 5 ms after its stream was done.
    CHECK(path_named(report, "StreamSynchronize") == 5 * ms);
}

TEST_CASE("a wait for an event is charged to the work before its record") {
    Run run;
    Process& process = run.process(100 * ms);
    enqueue(process, 0, 0, 40 * ms, "awaited", 1);
    call_with(process, 1 * ms, 1 * ms, "EventRecord", 1, event_handle);
    enqueue(process, 2 * ms, 40 * ms, 90 * ms, "later", 1);
    enqueue(process, 2 * ms, 2 * ms, 40 * ms + 5 * us, "aside", 2);
    call_with(process, 3 * ms, 40 * ms + 10 * us, "EventSynchronize", KEEL_NONE, event_handle);
    const Report report = run.report();
    CHECK(path_named(report, "awaited") == 40 * ms);
    CHECK(path_in(report, "on the GPU") == 40 * ms);
    CHECK(uncertain_ns(report) == 0);
}

TEST_CASE("a wait whose cause was not recorded stays on its thread, and is uncertain") {
    Run run;
    Process& process = run.process(100 * ms);
    enqueue(process, 0, 0, 5 * ms, "done before", 1);
    process.thread().span(10 * ms, 70 * ms, call, {process.name("wait")});
    const Report report = run.report();
    CHECK(path_in(report, "waiting") == 60 * ms);
    CHECK(uncertain_ns(report) == 60 * ms);
    CHECK_CONTAINS(to_text(report, 100, 10), "(60%) of this is uncertain");
}

TEST_CASE("rows that the text leaves out are summed by their state") {
    Run run;
    Process& process = run.process(100 * ms);
    for (uint64_t part = 0; part < 10; ++part)
        process.thread().span(10 * part * ms, 10 * (part + 1) * ms, range,
                              {process.name("part " + std::to_string(part))});
    CHECK_CONTAINS(to_text(run.report(), 100, 3),
                   "70%  ########      computing       7 more places");
}

TEST_CASE("loading code is start-up") {
    Run run;
    Process& process = run.process(100 * ms);
    process.thread().span(10 * ms, 40 * ms, call, {process.name("load")});
    CHECK(path_in(run.report(), "start-up") == 30 * ms);
}

TEST_CASE("between barriers the path is on the thread that comes last") {
    Run run;
    Process& process = run.process(100 * ms);
    parallel(process, 0, 100 * ms, [&](Thread& thread, uint64_t index) {
        const std::string who = index == 0 ? "main " : "worker ";
        const uint64_t first_ns = index == 0 ? 10 * ms : 60 * ms;
        const uint64_t second_ns = index == 0 ? 100 * ms : 70 * ms;
        thread.span(0, first_ns, range, {process.name(who + "1")});
        thread.span(first_ns, 60 * ms, omp_wait, {barrier, 0x20});
        thread.span(60 * ms, second_ns, range, {process.name(who + "2")});
        thread.span(second_ns, 100 * ms, omp_wait, {last_barrier, region_code});
    });
    const Report report = run.report();
    CHECK(path_named(report, "worker 1") == 60 * ms);
    CHECK(path_named(report, "main 2") == 40 * ms);
}

TEST_CASE("a wait for a lock is charged to its holder") {
    Run run;
    Process& process = run.process(100 * ms);
    parallel(process, 0, 100 * ms, [&](Thread& thread, uint64_t index) {
        const uint64_t held_ns = index == 0 ? 70 * ms : 0;
        const uint64_t free_ns = index == 0 ? 100 * ms : 70 * ms;
        thread.span(index == 0 ? 5 * ms : 0, held_ns, acquire, {0x200});
        thread.instant(held_ns, acquired, {0x200});
        thread.span(held_ns, free_ns, range, {process.name(index == 0 ? "second" : "first")});
        thread.instant(free_ns, released, {0x200});
        thread.span(free_ns, 100 * ms, omp_wait, {last_barrier, region_code});
    });
    const Report report = run.report();
    CHECK(path_named(report, "first") == 70 * ms);
    CHECK(path_named(report, "second") == 30 * ms);
}

TEST_CASE("a wait for a task is charged to the task") {
    Run run;
    Process& process = run.process(100 * ms);
    parallel(process, 0, 100 * ms, [&](Thread& thread, uint64_t index) {
        if (index == 0) {
            thread.span(10 * ms, 80 * ms, omp_wait, {taskwait, 0x300});
            thread.span(80 * ms, 100 * ms, range, {process.name("afterwards")});
        }
        thread.begin(index == 0 ? 100 * ms : 0, omp_wait, {last_barrier, region_code});
        if (index == 1) {
            thread.begin(0, task, {1, 0x300});
            thread.span(0, 80 * ms, range, {process.name("in the task")});
            thread.end(80 * ms);
        }
        thread.end(100 * ms);
    });
    const Report report = run.report();
    CHECK(path_named(report, "in the task") == 80 * ms);
    CHECK(path_named(report, "afterwards") == 20 * ms);
}
