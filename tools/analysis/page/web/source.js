// The view of the source: the lines around each hot line, with their times.

import { makeLink, numberSetting, setting } from "./address.js";
import { make } from "./dom.js";
import { formatCount } from "./format.js";
import { makeName } from "./names.js";
import { linesAt } from "./places.js";

/** @typedef {import("./data.js").SourceFile} SourceFile */

const SOURCE_COLUMNS = ["self", "total", "blocked", "GPU"];
const SOURCE_HELP =
  '"Self" is the CPU time in the line and in the libraries that it calls, and "total" adds your ' +
  'own functions that it calls. "Blocked" is the time that a thread slept or waited there, and ' +
  '"GPU" that of the kernels and copies that it launched. Each adds up all threads.';
const NO_SOURCE =
  "The trace has no lines of your own code. They come from stacks, which keel run takes by " +
  "default; compiled code needs -g, and an installed program needs the setting stacks.own_code.";

/**
 * What a line costs, not counting the user's own functions that it calls.
 * @param {import("./data.js").SourceLine} line
 */
function costOfLine({ times = [] }) {
  const [self, , blocked, gpu] = times.map((time) => time?.[1] ?? 0);
  return times.length ? self + blocked + gpu : 0;
}

/**
 * @param {SourceFile} source
 * @param {number} mostCost Of any line in any file.
 */
function makeSourceFile(source, mostCost) {
  const columns = [...SOURCE_COLUMNS.keys()].filter((index) =>
    source.lines.some((line) => line.times?.[index]),
  );
  const titles = [...columns.map((index) => SOURCE_COLUMNS[index]), "line"];
  const head = make("tr", "", ...titles.map((title) => make("th", "", title)), make("th"));
  const body = make("tbody");
  let next = source.lines[0]?.line;
  for (const line of source.lines) {
    const place = `${source.file.split("/").at(-1)}:${line.line}`;
    const number = `${line.line}`;
    const stacks = makeLink(number, { view: "flame", q: place, root: "match" });
    stacks.title = "Show this line's stacks";
    const row = make(
      "tr",
      line.line === next ? "" : "after-gap",
      ...columns.map((index) => make("td", "", line.times?.[index]?.[0] ?? "")),
      make("td", "soft", line.times ? stacks : number),
      make(
        "td",
        "text code",
        line.text ?? make("span", "soft", "in ", makeName(line.function ?? 0)),
      ),
    );
    row.dataset.line = number;
    row.style.setProperty("--heat", `${Math.round(100 * Math.sqrt(costOfLine(line) / mostCost))}%`);
    body.append(row);
    next = line.line + 1;
  }
  const table = make("table", "source", make("thead", "", head), body);
  return make(
    "section",
    "",
    make("h2", "", source.file),
    make("p", "warning", source.remark),
    table,
  );
}

/**
 * @param {{files: SourceFile[], lines_left_out: number}} source
 * @returns {import("./dom.js").View}
 */
export function makeSourceView({ files, lines_left_out }) {
  const mostCost = Math.max(1, ...files.map((file) => Math.max(...file.lines.map(costOfLine))));
  const sections = files.map((file) => makeSourceFile(file, mostCost));
  const index = files.map(({ file }, number) =>
    makeLink(file.split("/").slice(-2).join("/"), { view: "source", file: number }),
  );
  const doubt = make("div", "toolbar warning");
  const rest = `${formatCount(lines_left_out)} lines that cost less are left out.`;
  const body = make(
    "div",
    "",
    make("p", "soft", files.length ? SOURCE_HELP : NO_SOURCE),
    files.length > 1 ? make("p", "links", ...index) : "",
    ...sections,
    make("p", "soft", lines_left_out ? rest : ""),
  );
  const show = () => {
    for (const row of body.querySelectorAll(".chosen")) row.classList.remove("chosen");
    const file = numberSetting("file", -1);
    const lines = linesAt(setting("at"));
    const rows = lines
      .filter((each) => file < 0 || each.file === file)
      .map((each) => sections[each.file].querySelector(`[data-line="${each.line}"]`));
    for (const row of rows) row?.classList.add("chosen");
    const choices = lines.map((each) =>
      makeLink(files[each.file].file, { view: "source", at: setting("at"), file: each.file }),
    );
    doubt.replaceChildren(`${setting("at")} may be in any of these files:`, ...choices);
    doubt.hidden = lines.length < 2;
    (rows[0] ?? sections[file])?.scrollIntoView({ block: rows.length ? "center" : "start" });
  };
  return { toolbar: doubt, body, show };
}
