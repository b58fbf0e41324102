// The figures and pictures that the page shows in a browser, against the report's JSON.
#include "page.hpp"

using namespace testing;
using script::ms;
using script::us;

namespace {

void check_figures(const Page& page) {
    const Json shown = page.use(R"(
        const summary = {findings: all(".finding").map((finding) => texts(".cost b, .cost p, h3", finding)),
                         breakdown: all(".breakdown tr").map((row) => texts("td", row))};
        await go("view=tables");
        for (const more of all("section > p > button")) more.click();
        const tables = all("section").map((section) => [section.id, {
            keys: all("th", section).map((header) => header.dataset.key),
            rows: [...section.querySelectorAll("tbody tr")].map((row) => [...row.cells].map((cell) =>
                cell.querySelector(".reveal") ? (cell.querySelector(".reveal").click(), cell.querySelector("code").textContent)
                                              : cell.textContent))}]);
        return {...summary, tables: Object.fromEntries(tables)};)");
    const Json json = page.json();
    const double recorded_ns = json["recorded_ns"];

    REQUIRE(shown["findings"].size() == json["findings"].size());
    REQUIRE(!json["findings"].empty());
    for (size_t i = 0; i < json["findings"].size(); ++i) {
        const Json& finding = json["findings"][i];
        const std::vector<std::string> words = shown["findings"][i];
        CHECK(value_of(words.at(0)) == shown_as(finding["time_ns"]));
        CHECK(std::abs(std::stod(words.at(1)) -
                       100 * finding["time_ns"].get<double>() / recorded_ns) <= 0.5);
        CHECK(words.at(2).ends_with(finding["what"].get<std::string>().substr(1)));
    }
    double breakdown_ns = 0;
    for (const Json& row : shown["breakdown"]) breakdown_ns += value_of(row[0]);
    CHECK(breakdown_ns == shown_as(recorded_ns));
    CHECK(value_of(shown["breakdown"][0][0]) == shown_as(json["breakdown"][0]["time_ns"]));
    CHECK(shown["breakdown"][0][2] == json["breakdown"][0]["state"]);

    for (const auto& item : json.items()) {
        const Json& rows = item.value();
        if (!rows.is_array() || rows.empty() || !rows[0].is_object() || item.key() == "findings")
            continue;
        CAPTURE(item.key());
        const Json& table = shown["tables"].at(item.key());
        REQUIRE(table["rows"].size() == std::min<size_t>(rows.size(), 512));
        for (size_t r = 0; r < table["rows"].size(); ++r)
            for (size_t c = 0; c < table["keys"].size(); ++c) {
                const Json& value = rows[r].at(table["keys"][c].get<std::string>());
                const std::string text = table["rows"][r][c];
                if (value.is_number())
                    REQUIRE(value_of(text) == shown_as(value));
                else
                    REQUIRE(text == (value.is_null() ? "-" : value.get<std::string>()));
            }
    }
}

/// In each step of 3 ms all ranks pass a message round a ring, work, and join a reduction.
/// In step 6, one of them works for 7 ms longer.
void add_job(script::Run& run, uint64_t ranks, uint64_t late_rank) {
    constexpr uint64_t steps = 10;
    for (uint64_t rank = 0; rank < ranks; ++rank) {
        script::Process& process = run.process(steps * 3 * ms + 7 * ms, static_cast<int64_t>(rank));
        script::Thread& thread = process.thread();
        thread.span(0, 0, script::mpi, {process.name("MPI_Init")});
        const auto call = [&](uint64_t begin_ns, uint64_t end_ns, const char* name, uint64_t peer,
                              uint64_t number) {
            thread.span(begin_ns, end_ns, script::exchange,
                        {process.name(name), ranks, peer, peer != KEEL_NONE ? 0 : KEEL_NONE, 800, 1,
                         number});
        };
        for (uint64_t step = 0, ns = 0; step < steps; ++step) {
            const uint64_t delay_ns = step == 6 ? 7 * ms : 0;
            call(ns, ns + 10 * us, "MPI_Send", (rank + 1) % ranks, KEEL_NONE);
            call(ns + 10 * us, ns + 20 * us, "MPI_Recv", (rank + ranks - 1) % ranks, KEEL_NONE);
            call(ns + 2990 * us + (rank == late_rank ? delay_ns : 0), ns + 3 * ms + delay_ns,
                 "MPI_Allreduce", KEEL_NONE, step);
            ns += 3 * ms + delay_ns;
        }
    }
}

}  // namespace

TEST_CASE("a paused run has the JSON's figures, and its pause is drawn as not recorded") {
    if (!Page::can_open()) return;
    const Page page({"report", stored_trace("h100-train")});
    check_figures(page);

    const Json seen = page.use(R"(
        const seen = {facts: texts(".facts div").join("\n"),
                      bottoms: [".facts", ".breakdown table", ".finding"].map((part) => one(part).getBoundingClientRect().bottom)};
        await go("view=flame&measure=gpu");
        seen.gpu = one(".details").textContent.match(/In all: (.*) \(/)[1];
        await go("view=timeline");
        seen.first_view = one(".extent").textContent.split(" of ")[0];
        seen.limits = texts(".limits").join();
        await key("0");
        seen.in_pause = ["critical path", "CUDA 0", "main thread"].map((name) => statesAt(plot(name), 0.5));
        seen.tooltip = await tooltipAt(plot("CUDA 0"), 0.5);
        return seen;)");
    const Json json = page.json();
    for (const char* fact : {"Commandpython", "Hostsvm", "H100", "Not recorded6.68 s"})
        CHECK_CONTAINS(seen["facts"].get<std::string>(), fact);
    for (const Json& bottom : seen["bottoms"]) CHECK(bottom < 768);
    for (const Json& states : seen["in_pause"]) CHECK(states == Json::array({"not recorded"}));
    CHECK(seen["tooltip"] == "not recorded");
    CHECK(seen["limits"] == "");
    CHECK(value_of(seen["first_view"]) < 1.2 * json["recorded_ns"].get<double>());
    double gpu_ns = 0;
    for (const Json& row : json["names"])
        if (row["kind"] == "cuda.kernel" || row["kind"] == "cuda.copy" ||
            row["kind"] == "cuda.memset")
            gpu_ns += row["total_ns"].get<double>();
    CHECK(value_of(seen["gpu"]) == shown_as(gpu_ns));
}

TEST_CASE("a window has the JSON's figures, and its times still count from the trace's start") {
    if (!Page::can_open()) return;
    script::Run run;
    script::Process& process = run.process(1000 * ms);
    for (uint64_t ns = 0; ns < 1000 * ms; ns += 100 * ms)
        process.launch(ns + 69 * ms, ns + 70 * ms, ns + 100 * ms);
    const Page page({"report", run.directory(), "--from", "250ms", "--to", "480ms"});
    check_figures(page);

    const Json seen = page.use(R"(
        const window = one(".facts div", "Window").lastChild.textContent;
        await go("view=timeline");
        return [window, await address(), await tooltipAt(plot("NPU 1"), 0.15), await tooltipAt(plot("NPU 1"), 0.35)];)");
    CHECK(seen ==
          Json::array({"from 250 ms to 480 ms", "#view=timeline&from=250000000&to=480000000",
                       "kernel, 30.0 ms from 270 ms", "GPU idle, 70.0 ms from 300 ms"}));
}

TEST_CASE("a job of many ranks has the JSON's figures, and its pictures show the late rank") {
    if (!Page::can_open()) return;
    script::Run run;
    add_job(run, 300, 211);
    const Page page({"report", run.directory()});
    check_figures(page);

    const Json seen = page.use(R"(
        await follow(one(".finding a", "Timeline"));
        const seen = {stretch: one(".selection").textContent, limits: texts(".limits").join(), groups: texts(".group")};
        await go("view=job");
        const ranks = one(".ranks .plot");
        seen.cells = [await tooltipAt(ranks, 25 / 37, 211.5 / 300), await tooltipAt(ranks, 25 / 37, 100.5 / 300)];
        await click(one("button", "Least communication"));
        seen.first = texts(".rank-labels span")[0];
        seen.efficiency = all(".efficiency tr").map((row) => texts("td", row));
        seen.traffic = [await tooltipAt(one(".matrix"), 1.5 / 100, 0.5 / 100), await tooltipAt(one(".matrix"), 0.7, 0.2)];
        return seen;)");
    // The others are in the reduction for 7.01 ms, and then in the next step's two calls.
    CHECK_CONTAINS(seen["stretch"].get<std::string>(), "7.03 ms from 21.0 ms");
    CHECK_CONTAINS(seen["limits"].get<std::string>(), "236 more processes are left out");
    CHECK_CONTAINS(seen["groups"].dump(), "rank 211:");
    CHECK_CONTAINS(seen["cells"][0].get<std::string>(), "rank 211 at 25.0 ms: 0.0% communicating");
    CHECK_CONTAINS(seen["cells"][1].get<std::string>(), "rank 100 at 25.0 ms: 100% communicating");
    CHECK(seen["first"].get<std::string>().starts_with("rank 211:"));
    CHECK(seen["traffic"][0] ==
          "from ranks 0 to 2, to ranks 3 to 5\nBytes: 7.81 KiB\nMessages: 10\nWait: 100 us");
    CHECK_CONTAINS(seen["traffic"][1].get<std::string>(), "No message");

    const Json efficiency = page.json()["efficiency"];
    REQUIRE(seen["efficiency"].size() == efficiency.size());
    for (size_t i = 0; i < efficiency.size(); ++i) {
        const std::vector<std::string> cells = seen["efficiency"][i];
        CHECK(efficiency[i]["name"] == cells[0]);
        CHECK(std::stod(cells[1]) / 100 == shown_as(efficiency[i]["efficiency"]));
        CHECK(cells[2].starts_with("The "));
    }
}

TEST_CASE("a large trace keeps a coarse picture and the detail of its finding, and says so") {
    if (!Page::can_open()) return;
    // The GPU works for three quarters of each 40 us, except that it is idle from 7 s to 7.6 s.
    script::Run run;
    script::Process& process = run.process(8000 * ms);
    for (uint64_t ns = 0; ns < 8000 * ms; ns += 40 * us)
        if (ns < 7000 * ms || ns >= 7600 * ms) process.launch(ns, ns + 10 * us, ns + 40 * us);
    const Page page({"report", run.directory()});
    CHECK(fs::file_size(page.file()) < 5'000'000);

    const Json seen = page.use(R"(
        const seen = {limits: one(".limits").textContent, coarse: await tooltipAt(plot("NPU 1"), 0.1),
                      states: statesAt(plot("NPU 1"), 0.1), left_out: await tooltipAt(plot("NPU 1: operations"), 0.1)};
        await go("view=timeline&from=6999900000&to=7000100000");
        seen.detail = await tooltipAt(plot("NPU 1: operations"), 0.45);
        await go("view=timeline&from=1000000000&to=1000400000");
        seen.extent = one(".extent").textContent;
        seen.command = one(".export code").textContent;
        return seen;)",
                               "#view=timeline");
    CHECK_CONTAINS(seen["limits"].get<std::string>(), "too large");
    CHECK(seen["states"] == Json::array({"kernel", "GPU idle"}));
    const std::string coarse = seen["coarse"];
    CHECK(std::abs(std::stod(coarse.substr(coarse.find('\n'))) - 75) <= 2);
    CHECK_CONTAINS(seen["left_out"].get<std::string>(), "are left out here");
    CHECK(seen["detail"] == "solve\nkernel, 30.0 us from 6.999970 s");
    CHECK_CONTAINS(seen["extent"].get<std::string>(), "not all in full detail");

    // The command works as it stands, and gives the stretch that was in view.
    const std::string command = seen["command"];
    CHECK(command.ends_with(" -f perfetto --from 1.000000s --to 1.000400s -o part.pftrace"));
    const Scratch folder;
    CHECK(testing::run({"sh", "-c", (build_dir() / "bin/").string() + command}, {}, folder.path())
              .status == 0);
    CHECK(fs::file_size(folder / "part.pftrace") < 10'000);
}

TEST_CASE("the page stays under 5 MB with very many long names") {
    script::Run run;
    script::Process& process = run.process(6000 * ms);
    for (uint64_t i = 0; i < 3000; ++i) {
        std::string name = std::to_string(i);
        for (int part = 0; part < 300; ++part) name += "</";
        process.launch(i * ms, i * ms + 10 * us, i * ms + 20 * us, name);
    }
    const Page page({"report", run.directory()});
    CHECK(fs::file_size(page.file()) < 5'000'000);
    CHECK(fs::file_size(page.file()) > 1'000'000);
}
