// The first screen: the run's facts, where the time went, and the findings.

import { makeLink } from "./address.js";
import { data } from "./data.js";
import { make } from "./dom.js";
import { stackOfFinding } from "./flame_tree.js";
import { capitalised, formatShare } from "./format.js";
import { makeName, withNames } from "./names.js";
import { makeSwatch } from "./palette.js";
import { makeSourceLink, placesIn } from "./places.js";
import { makeTable } from "./table.js";

/** @typedef {import("./data.js").Part} Part */

/** @param {import("./data.js").Run} run */
function makeFacts(run) {
  const facts = run.facts.map(([heading, text]) =>
    make(
      "div",
      heading === "Command" ? "command" : "",
      make("dt", "", heading),
      make("dd", "", text),
    ),
  );
  const list = make("dl", "facts", ...facts);
  list.setAttribute("aria-label", run.heading);
  return list;
}

/**
 * @param {Part[]} states
 * @param {Part[]} rows
 */
function makeBreakdown(states, rows) {
  const pieces = [...states]
    .sort((first, second) => second.share - first.share)
    .map((part) => {
      const piece = makeSwatch(part.colour);
      piece.style.flexGrow = String(1000 * part.share);
      piece.title = `${part.state}: ${part.time[0]} (${formatShare(part.share)})`;
      return piece;
    });
  const lines = rows.map(({ state, colour, time, share, place, name }) =>
    make(
      "tr",
      "",
      make("td", "", time[0]),
      make("td", "soft", formatShare(share)),
      make("td", "text state", place === undefined ? "" : makeSwatch(colour), state),
      make(
        "td",
        "text names",
        makeName(place ?? 0),
        place && name ? ": " : "",
        makeName(name ?? 0),
      ),
    ),
  );
  const table = data.tables.find(({ key }) => key === "breakdown");
  return make(
    "section",
    "breakdown",
    make("h2", "", "Where the time went"),
    make("div", "bar", ...pieces),
    make("table", "", make("tbody", "", ...lines)),
    make(
      "p",
      "soft",
      "These are the steps of the critical path. They add up to the recorded time.",
    ),
    make("p", "soft", table?.footer ?? ""),
  );
}

/**
 * @param {import("./data.js").Finding} finding
 * @param {number} index
 */
function makeFinding(finding, index) {
  const stack = stackOfFinding(finding);
  const links = [
    data.timeline?.focus[index] && makeLink("Timeline", { view: "timeline", finding: index + 1 }),
    stack && makeLink("Stack", { view: "flame", ...stack }),
    placesIn(finding.where)
      .map((place) => makeSourceLink(place, "Source"))
      .find(Boolean),
  ].flatMap((link) => (link ? [link] : []));
  /** @type {(label: string, text: string, style?: string) => HTMLElement | string} */
  const line = (label, text, style = "") =>
    text && make("p", style, make("span", "soft", label), ...withNames(text, finding.kernels));
  return make(
    "li",
    "finding",
    make("div", "cost", make("b", "", finding.time[0]), make("p", "soft", finding.share)),
    make(
      "div",
      "",
      make("h3", "", `${index + 1}. `, ...withNames(capitalised(finding.what), finding.kernels)),
      line("Where: ", finding.where),
      line("Try: ", finding.advice),
      line("Some of this time also fits these kinds of finding: ", finding.also, "soft"),
      make("p", "links", ...links),
    ),
  );
}

/** @returns {import("./dom.js").View} */
export function makeSummaryView() {
  const { summary } = data;
  const body = make(
    "div",
    "",
    ...summary.failures.map((text) => make("p", "warning", `Failed: ${text}`)),
    ...summary.gaps.map((text) => make("p", "warning", `Incomplete: ${text}`)),
  );
  const notices = summary.notices.map((text) => make("p", "soft", `Note: ${text}`));
  if (summary.verdict !== undefined) {
    const runs = summary.runs.map((run) =>
      make("div", "", make("h2", "", run.heading), makeFacts(run)),
    );
    const changed = data.tables.filter(({ key }) => key.startsWith("changed")).map(makeTable);
    body.append(
      make("h2", "verdict", capitalised(summary.verdict)),
      ...notices,
      ...changed.map((table) => table.section),
      changed.length ? "" : make("p", "empty", "Nothing changed beyond noise."),
      make(
        "p",
        "soft",
        changed.length
          ? '"Judged as" is the change that --fail-above goes by. For a state or a wait it is a share of the old run.'
          : "",
      ),
      make("p", "links", makeLink("See the change in a flame graph", { view: "flame" })),
      make("div", "columns", ...runs),
    );
    return { body, show: () => changed.map((table) => table.search()) };
  }

  const findings = summary.findings?.length
    ? make("ol", "findings", ...summary.findings.map(makeFinding))
    : make("p", "soft", summary.no_finding ?? "");
  const costs = make("section", "", make("h2", "", "What costs most"), findings);
  const breakdown = summary.breakdown?.length
    ? makeBreakdown(summary.states ?? [], summary.breakdown)
    : "";
  body.append(makeFacts(summary.runs[0]), make("div", "columns", breakdown, costs), ...notices);
  return { body };
}
