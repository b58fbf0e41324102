// Getting about in the page with the mouse and the keyboard, in a browser.
#include "page.hpp"

using namespace testing;
using script::ms;
using script::us;

namespace {

constexpr const char* markup = "</script><img src=x onerror=alert(1)><!--";

/// A Python program, under `keel run`. Its line 4 computes, and its line 8 sleeps.
struct Program {
    Program(const char* computing_s, const char* sleeping_s) {
        write_file(source, std::string("\xef\xbb\xbfimport copy, sys, time\r\n"
                                       "def crunch(seconds):  # ") +
                               markup +
                               "\r\n"
                               "\tend = time.process_time() + seconds\r\n"
                               "\twhile time.process_time() < end: copy.deepcopy([[1] * 999])\r\n"
                               "\r\n"
                               "def main():\r\n"
                               "\tcrunch(float(sys.argv[1]))\r\n"
                               "\ttime.sleep(float(sys.argv[2]))\r\n"
                               "main()\r\n");
        REQUIRE(testing::keel({"run", "-q", "-f", "none", "-o", trace, "--", "/usr/bin/python3",
                               source, computing_s, sleeping_s})
                    .status == 0);
    }

    Scratch scratch;
    fs::path source = scratch / "my job.py";
    fs::path trace = scratch / "trace";
};

}  // namespace

TEST_CASE("the timeline zooms and pans down to one kernel, and its address holds the view") {
    if (!Page::can_open()) return;
    script::Run run;
    script::Process& process = run.process(1000 * ms);
    for (uint64_t i = 0; i < 1000; ++i)
        process.launch(i * ms, i * ms + 100 * us, i * ms + 900 * us, "kernel " + std::to_string(i));
    const Page page({"report", run.directory()});
    const Json seen = page.use(R"(
        const views = [];
        const note = async () => views.push(["from", "to"].map((key) => Math.round(new URLSearchParams(location.hash).get(key) / 1e6)));
        const after = (action) => action.then(address).then(note);
        const gpu = plot("NPU 1: operations");
        await after(wheel(gpu, 0.5, -200));
        await after(drag(gpu, 0.6, 0.4));
        await after(key("a"));
        await after(key("ArrowRight"));
        await after(key("s"));
        await after(key("0"));
        await after(key("w"));
        await after(drag(one(".overview"), 0.2, 0.3));
        await go("view=timeline&from=500000000&to=510000000");
        await click(gpu, 0.35);
        const selected = texts(".selection code");
        await key(".");
        selected.push(...texts(".selection code"));
        await key("f");
        return {views, selected, address: await address()};)",
                               "#view=timeline");
    const std::vector<std::array<int, 2>> expected{{250, 750}, {350, 850}, {275, 775}, {350, 850},
                                                   {225, 975}, {0, 1000},  {167, 833}, {200, 300}};
    REQUIRE(seen["views"].size() == expected.size());
    for (size_t i = 0; i < 2 * expected.size(); ++i) {
        CAPTURE(i);  // The mouse is at a whole pixel, which is about a millisecond.
        CHECK(std::abs(seen["views"][i / 2][i % 2].get<int>() - expected[i / 2][i % 2]) <= 2);
    }
    CHECK(seen["selected"] == Json::array({"kernel 503", "kernel 504"}));
    const Json shared = page.use(R"(
        const seen = [await tooltipAt(plot("NPU 1: operations"), 0.5), one(".selection code").textContent];
        for (const view of ["from=0.25s&to=300ms", "from=5&to=2&item=9.9.9&finding=99"]) {
            await go(`view=timeline&${view}`);
            seen.push(one(".extent").textContent.split(" of ")[0]);
        }
        return seen;)",
                                 seen["address"]);
    CHECK(shared == Json::array({"kernel 504\nkernel, 800 us from 504.10 ms", "kernel 504",
                                 "50.0 ms", "1.00 s"}));
}

TEST_CASE("a finding leads to its stretch, its stack and its source, which stays text") {
    if (!Page::can_open()) return;
    const Program program("0.3", "0.5");
    const Page page({"report", program.trace});
    const Json seen = page.use(R"(
        const link = (text) => [...one(".finding", "sleeps").querySelectorAll(".links a")].find((each) => each.text === text);
        const seen = {};
        await follow(link("Timeline"));
        seen.selected = one(".selection code").textContent;
        const outline = one(".outline");
        const middle = (outline.offsetLeft + outline.offsetWidth / 2) / outline.parentElement.offsetWidth;
        seen.sampled = await tooltipAt(plot("main thread: samples"), middle);
        seen.path = await tooltipAt(plot("critical path"), middle);
        await key("0");
        seen.path_at_first = await tooltipAt(plot("critical path"), 0.02);
        await go("view=summary");
        seen.command = one(".command dd").textContent;
        await follow(link("Stack"));
        seen.stack = texts(".flame button");
        seen.measure = texts("[aria-pressed=true]")[0];
        await go("view=summary");
        await follow(link("Source"));
        seen.line = texts(".chosen td");
        seen.lines = texts(".source .code");
        seen.hot = texts("[data-line='4'] td")[0];
        seen.images = document.images.length;

        await go("view=flame&measure=cpu&from=bottom");
        seen.cpu = one(".details").textContent.match(/In all: (.*) \(/)[1];
        seen.folded = all(".flame button").length;
        await click(one("button", "Fold libraries"));
        seen.unfolded = all(".flame button").length;
        await search("no such function");
        seen.no_match = one("[role=status]").textContent;
        seen.contrasts = [];
        for (const scheme of ["light", "dark"])
            for (const view of ["summary", "timeline&finding=1", "flame&q=crunch", "source", "tables"]) {
                await theme(scheme);
                await go(`view=${view}`);
                seen.contrasts.push(lowestContrast());
            }
        return seen;)");
    const Json json = page.json();
    const auto line = [&](int number) {
        return *std::find_if(json["lines"].begin(), json["lines"].end(),
                             [&](const Json& row) { return row["line"] == number; });
    };
    CHECK(seen["selected"] == "the program sleeps");
    CHECK_CONTAINS(seen["sampled"].get<std::string>(), "main (my job.py:8)\nblocked");
    CHECK(std::ranges::any_of(json["breakdown"], [](const Json& row) {
        return row["state"] == "blocked" && row["location"] == "main (my job.py:8)";
    }));
    CHECK_CONTAINS(seen["path"].get<std::string>(), "my job.py:8");
    CHECK(!contains(seen["path_at_first"], "my job.py:8"));
    CHECK(seen["command"] == "/usr/bin/python3 '" + program.source.string() + "' 0.3 0.5");
    CHECK(seen["measure"] == "Waiting time");
    CHECK(seen["stack"][1] == "<module> (my job.py:9)");
    CHECK(seen["stack"][2] == "main (my job.py:8)");
    CHECK(seen["stack"].back() == "(sleeping)");
    CHECK(seen["line"].back() == "    time.sleep(float(sys.argv[2]))");
    CHECK(value_of(seen["line"][2]) == shown_as(line(8)["blocked_ns"]));
    CHECK(value_of(seen["hot"]) == shown_as(line(4)["self_ns"]));
    CHECK(seen["lines"][0] == "import copy, sys, time");
    CHECK(seen["lines"][1] == std::string("def crunch(seconds):  # ") + markup);
    CHECK(seen["images"] == 0);
    CHECK(value_of(seen["cpu"]) == shown_as(json["sampled_programs"][0]["running_ns"]));
    CHECK(seen["folded"] < seen["unfolded"]);
    CHECK(seen["no_match"] == "No frame matches \"no such function\".");
    for (const Json& contrast : seen["contrasts"])
        CHECK_MESSAGE(contrast[0] >= 4.5, contrast.dump());
}

TEST_CASE("the page's export command keeps the report's config, ranks and kinds") {
    const Scratch scratch;
    write_file(scratch / "my.toml", "");
    const std::string page =
        read_file(Page({"report", stored_trace("h100-train"), "-c", scratch / "my.toml", "--rank",
                        "3,1,2", "--kind", "cuda.*"})
                      .file());
    CHECK_CONTAINS(page, " -f perfetto -c ");
    CHECK_CONTAINS(page, "my.toml --rank 1-3 --kind 'cuda.*'");
}

TEST_CASE("source text is left out on request, and flagged or refused where it may be wrong") {
    const Program program("0.2", "0");
    const auto page_with = [&](Arguments more) {
        more.insert(more.begin(), {"report", program.trace});
        return read_file(Page(more).file());
    };
    const std::string usual = page_with({});
    CHECK_CONTAINS(usual, "copy.deepcopy([[1] * 999])");
    CHECK(!contains(usual, "changed after the run"));
    const std::string without = page_with({"--no-source"});
    CHECK(!contains(without, "copy.deepcopy([[1] * 999])"));
    CHECK_CONTAINS(without, "my job.py:4");
    CHECK(testing::keel({"report", program.trace, "--no-source"}).status == 2);

    CHECK_CONTAINS(page_with({"--rank", "9"}), "No events were recorded");
    fs::last_write_time(program.source,
                        fs::last_write_time(program.source) + std::chrono::hours(1));
    CHECK_CONTAINS(page_with({}), "changed after the run began");
    fs::rename(program.source, program.scratch / "secret");
    CHECK_CONTAINS(page_with({}), "could not be read for this page: No such file");
    fs::create_symlink("secret", program.source);
    CHECK(!contains(page_with({}), "copy.deepcopy([[1] * 999])"));
}

TEST_CASE("a line that two files of one name have leads to both") {
    if (!Page::can_open()) return;
    const Scratch folder;
    for (const char* package : {"first", "second"}) {
        fs::create_directory(folder / package);
        write_file(folder / package / "util.py", "import time\ntime.sleep(0.2)\n");
    }
    write_file(folder / "main.py", "import first.util, second.util\n");
    REQUIRE(testing::keel(
                {"run", "-q", "-o", folder / "trace", "--", "/usr/bin/python3", folder / "main.py"})
                .status == 0);
    const Json seen = Page({"report", folder / "trace"})
                          .use(R"(
        const seen = [all(".chosen").length];
        await follow(one("header .warning a", "second/util.py"));
        return [...seen, ...all(".chosen").map((row) => row.closest("section").firstChild.textContent)];)",
                               "#view=source&at=util.py:2");
    CHECK(seen == Json::array({2, (folder / "second/util.py").string()}));
}

TEST_CASE("tables keep whole names, and search, sort and fit a narrow window") {
    if (!Page::can_open()) return;
    const Page page({"report", stored_trace("h100-train")});
    const Json seen = page.use(R"(
        const seen = {found: {}};
        await click(one(".finding .reveal"));
        seen.in_finding = one(".finding code").textContent;
        const copied = one(".finding .reveal").previousSibling.textContent;
        await go("view=tables");
        await click(one("#kernels > p > button"));
        seen.short_forms = texts("#kernels tbody .name");
        for (const query of ["sum_functor", " SUM_functor ", copied, "no such name"]) {
            await search(query);
            seen.found[query === copied ? "copied" : query] = all("#kernels tbody tr").length;
        }
        seen.message = one(".empty").textContent;

        await search("sum_functor");
        one("#kernels .reveal").focus();
        await key("Enter");
        seen.whole = one("#kernels code").textContent;
        await key("Tab");
        await key("Enter");
        seen.copied = getSelection().toString();

        await search(" ");
        const header = one("#kernels th", "count");
        const counts = () => all("#kernels tbody tr").map((row) => +row.cells[header.cellIndex].textContent.replace(/,/g, ""));
        const mark = () => getComputedStyle(header.firstChild, "::after").content;
        seen.sorts = [[header.ariaSort, mark(), counts()]];
        header.firstChild.focus();
        for (const name of [" ", "Enter"]) {
            await key(name);
            seen.sorts.push([header.ariaSort, mark(), counts()]);
        }
        seen.address = await address();

        scrollBy(0, header.getBoundingClientRect().top - one("header").offsetHeight + 30);
        await key("Tab", 8);
        seen.below_header = document.activeElement.getBoundingClientRect().top - one("header").getBoundingClientRect().bottom;
        await resize(683, 768);
        seen.outside = all("td, th").filter((cell) => cell.getBoundingClientRect().right > 683).length;
        return seen;)");
    std::set<std::string> kernels;
    const Json json = page.json();
    for (const Json& row : json["kernels"]) kernels.insert(row["name"].get<std::string>());
    CHECK(kernels.contains(seen["in_finding"]));
    CHECK(seen["short_forms"].get<std::set<std::string>>().size() == kernels.size());
    CHECK(seen["found"]["sum_functor"] == 2);
    CHECK(seen["found"][" SUM_functor "] == 2);
    CHECK(seen["found"]["copied"] >= 1);
    CHECK(seen["found"]["no such name"] == 0);
    CHECK(seen["message"] == "No row matches \"no such name\".");
    CHECK(kernels.contains(seen["whole"]));
    CHECK(seen["copied"] == seen["whole"]);

    const Json& sorts = seen["sorts"];
    CHECK(Json::array({sorts[0][0], sorts[1][0], sorts[2][0]}) ==
          Json::array({"none", "descending", "ascending"}));
    CHECK(std::set<std::string>{sorts[0][1], sorts[1][1], sorts[2][1], "none"}.size() == 4);
    CHECK(std::is_sorted(sorts[1][2].rbegin(), sorts[1][2].rend()));
    CHECK(std::is_sorted(sorts[2][2].begin(), sorts[2][2].end()));
    CHECK(sorts[2][2][0] < sorts[1][2][0]);
    CHECK_CONTAINS(seen["address"].get<std::string>(), "sort.kernels=count");
    CHECK(seen["below_header"] >= 0);
    CHECK(seen["outside"] == 0);
}

TEST_CASE(
    "a GPU with many streams keeps all its kernels, and a zoom cannot undo a change of view") {
    if (!Page::can_open()) return;
    script::Run run;
    script::Process& process = run.process(100 * ms);
    for (uint64_t stream = 0; stream < 20; ++stream)
        process.thread().emit(5 * stream * ms + us, 5 * (stream + 1) * ms, script::queued,
                              {process.name("on " + std::to_string(stream)), 1, stream});
    // The zoom's change of the address falls due between the change of view and its event.
    const Json seen = Page({"report", run.directory()})
                          .use(R"(
        const last = await tooltipAt(plot("NPU 1: other streams"), 0.98);
        document.dispatchEvent(new KeyboardEvent("keydown", {key: "w"}));
        await new Promise((done) => setTimeout(done, 0));
        for (const start = performance.now(); performance.now() < start + 120; );
        await go("view=tables");
        return [last.split("\n")[0], one("[aria-current=page]").textContent, await address()];)",
                               "#view=timeline");
    CHECK(seen == Json::array({"on 19", "Tables", "#view=tables"}));
}

TEST_CASE("names stay text in every view") {
    if (!Page::can_open()) return;
    script::Run run;
    script::Process& process = run.process(100 * ms);
    process.host = markup;
    process.thread().begin(0, script::range, {process.name(markup)});
    process.launch(1 * ms, 2 * ms, 90 * ms, markup);
    process.thread().end(95 * ms);
    const Json seen = Page({"report", run.directory()}).use(R"(
        const seen = [];
        for (const view of ["summary", "timeline", "flame", "tables"]) {
            await go(`view=${view}&q=<img`);
            if (view === "timeline") await click(plot("NPU 1: operations"));
            seen.push([one("main").innerText, document.images.length]);
        }
        return seen;)");
    REQUIRE(seen.size() == 4);
    for (const Json& view : seen) {
        CHECK_CONTAINS(view[0].get<std::string>(), markup);
        CHECK(view[1] == 0);
    }
}

TEST_CASE("a comparison shows what changed, and colours the flame graph by it") {
    if (!Page::can_open()) return;
    std::array<script::Run, 2> runs;
    for (uint64_t is_new = 0; is_new < 2; ++is_new) {
        script::Process& process = runs[is_new].process((1000 + 500 * is_new) * ms);
        uint64_t ns = 0;
        const auto launch = [&](const char* name, uint64_t length_ns) {
            process.launch(ns, ns + 10 * us, ns + 10 * us + length_ns, name);
            ns += length_ns + 10 * us;
        };
        for (int i = 0; i < 100; ++i) {
            launch("grows", is_new != 0 ? 9 * ms : 3 * ms);
            launch("shrinks", is_new != 0 ? 1 * ms : 2 * ms);
            launch("stays", 2 * ms);
            if (is_new == 0) launch("goes", 1 * ms);
        }
    }
    const Page page({"diff", runs[0].directory(), runs[1].directory()});
    const Json seen = page.use(R"(
        const seen = {verdict: one(".verdict").textContent, changed: texts("#changed td.names")};
        await follow(one("a", "flame graph"));
        const redness = (name) => {
            const [red, , blue] = rgbaOf(getComputedStyle(one(".flame button", name)).backgroundColor);
            return red - blue;
        };
        seen.redness = ["grows", "stays", "shrinks"].map(redness);
        seen.grows = one(".flame button", "grows").title;
        seen.contrast = lowestContrast()[0];
        seen.boxes = [texts(".flame button")];
        await click(one("button", "Old run"));
        seen.boxes.push(texts(".flame button"));
        return seen;)");
    CHECK(seen["verdict"] == "The run took 1.00 s, and now 1.50 s: 1.5 times as slow");
    CHECK_CONTAINS(seen["changed"].dump(), "grows");
    CHECK(!contains(seen["changed"].dump(), "stays"));
    CHECK(seen["redness"][0] > seen["redness"][1]);
    CHECK(seen["redness"][1] > seen["redness"][2]);
    CHECK(seen["grows"] == "grows\n300 ms, and now 900 ms (+600 ms)");
    CHECK(seen["contrast"] >= 4.5);
    CHECK(!contains(seen["boxes"][0].dump(), "goes"));
    CHECK_CONTAINS(seen["boxes"][1].dump(), "goes");

    // The page is written, and the gate still fails.
    const Result gate = testing::keel(
        {"diff", runs[0].directory(), runs[1].directory(), "--fail-above", "10", "--html", "-"});
    CHECK(gate.status == 1);
    CHECK(gate.out.starts_with("<!doctype html>"));
}
