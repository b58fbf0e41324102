// Stacks at calls, against glibc's backtrace and Python's traceback, and where they cannot be
// whole.
#include <keel/cpp/trace.hpp>
#include <trace/reader.hpp>

#include "planted.hpp"

using namespace testing;

namespace {

/// Calls `visit(name, const keel_stack*)` for each event of the probe, in the order of time.
template <class Visit>
size_t for_each_probe(const Trace& trace, Visit visit) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    const keel::trace::Reader reader(trace.directory());
    const keel_trace& view = reader.view();
    size_t count = 0;
    keel::for_each_event(view, KEEL_ORDER_TIME, [&](const keel_event& event) {
        if (event.schema->kind != std::string("probe.mark")) return;
        visit(std::string(event.name), view.stack(&view, &event));
        ++count;
    });
    return count;
}

std::span<const keel_location* const> frames_of(const keel_stack* stack) {
    REQUIRE(stack != nullptr);
    return {stack->frames, stack->count};
}

std::string functions_of(const keel_stack* stack) {
    std::string text;
    for (const keel_location* frame : frames_of(stack)) text += frame->function + std::string(" ");
    return text;
}

}  // namespace

TEST_CASE("a native stack is the one that glibc's backtrace gives") {
    const Via via = either_way();
    for (const char* program : {"stack-shapes-O0", "stack-shapes-O2"}) {
        const Trace trace({.program = {built(program)}, .via = via});
        std::string found;
        const size_t count =
            for_each_probe(trace, [&](const std::string& name, const keel_stack* stack) {
                found += name;
                // The first two are the probe's own.
                for (const keel_location* frame : frames_of(stack).subspan(2))
                    if (frame->is_inlined == 0) found += " " + std::to_string(frame->offset);
                found += "\n";
                CHECK(stack->is_whole == 1);
            });
        CHECK(count == 14);
        CHECK(found == trace.result().out);
    }
}

TEST_CASE("a Python stack is the one that traceback gives, from 3.9 to 3.14") {
    for (const std::string version : {"", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14"}) {
        CAPTURE(version);
        const fs::path interpreter =
            version.empty() ? fs::path(python) : conda_prefix("python" + version) / "bin/python";
        if (!present(interpreter)) return;
        const Trace trace(
            {.program = {interpreter, planted_source("shapes.py"), built("libstack-probe.so")}});
        std::vector<Json> found;
        for_each_probe(trace, [&](const std::string& name, const keel_stack* stack) {
            Json frames = Json::array();
            for (const keel_location* frame : frames_of(stack))
                if (const std::string function = frame->function; *frame->module == '\0')
                    frames.insert(frames.begin(),
                                  Json::array({function.substr(function.rfind('.') + 1),
                                               frame->file, frame->line}));
            found.push_back(Json::array({name, frames}));
            CHECK(stack->is_whole == 1);
            CHECK(functions_of(stack).starts_with("probe "));  // the native frames are there too
        });
        const std::vector<Json> expected = parse_lines(trace.result().out);
        REQUIRE(found.size() == 18);
        REQUIRE(expected.size() == found.size());
        for (size_t i = 0; i < found.size(); ++i) CHECK(found[i] == expected[i]);
    }
}

TEST_CASE("generated code and fibers give a shorter stack, and an unloaded library its own name") {
    const Trace trace =
        sampled({built("stack-hostile"), built("libguest-a.so"), built("libguest-b.so")});
    const size_t count =
        for_each_probe(trace, [&](const std::string& name, const keel_stack* stack) {
            CAPTURE(name);
            const std::string functions = functions_of(stack);
            CHECK(functions.starts_with("probe visit "));
            CHECK(contains(functions, " main ") == name.starts_with("guest"));
            if (name == "generated") CHECK(stack->is_whole == 0);
            if (name.starts_with("guest"))
                CHECK_CONTAINS(functions, " visit " + name + " from_guest ");
        });
    CHECK(count == 8);
    CHECK(total_of(trace.report()["functions"], "function", "visit", "total_ns") > 0.1e9);
}

TEST_CASE("damaged unwind tables never crash the program or its sampler") {
    const Trace trace =
        sampled({"sh", "-c", R"(for seed in $(seq 150); do "$@" $seed || exit; done)", "sh",
                 built("stack-hostile"), built("libguest-a.so"), built("libguest-b.so")});
    size_t cut_short = 0;
    const size_t count =
        for_each_probe(trace, [&](const std::string& /*name*/, const keel_stack* stack) {
            CHECK(functions_of(stack).starts_with("probe visit guest_a "));
            cut_short += stack->is_whole == 0;
        });
    CHECK(count == 150);
    CHECK(cut_short > 10);
    CHECK(!contains(trace.result().err, "stopped"));
}

TEST_CASE("stacks.at_calls turns the stacks off, and leaves the events") {
    const Trace trace(
        {.program = {built("stack-shapes-O2")}, .config = "[stacks]\nat_calls = false"});
    CHECK(for_each_probe(trace, [](const std::string& /*name*/, const keel_stack* stack) {
              CHECK(stack == nullptr);
          }) == 14);
}
