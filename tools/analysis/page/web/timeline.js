// The timeline's view: the critical path, and a group of rows for each process.

import { changeSettings, numberSetting, setting, timeSetting } from "./address.js";
import { make, makeButton, makeChoice, makeCopyable } from "./dom.js";
import { formatCount, formatTime } from "./format.js";
import { makeLegend, NOT_RECORDED, onThemeChange, readPalette } from "./palette.js";
import { makeGroup, makeRow } from "./timeline_groups.js";
import { listenOnOverview, listenOnPlot, listenToKeys, Viewport } from "./timeline_input.js";
import { makeOverview } from "./timeline_overview.js";
import { paintRow } from "./timeline_paint.js";
import { busiestSpan, isWithin, itemAt, rowOf } from "./timeline_rows.js";
import { makeSelection } from "./timeline_selection.js";

/** @typedef {import("./data.js").Timeline} Timeline */

/** With more rows of spans than this, each process starts with its states alone. */
const MOST_OPEN_ROWS = 16;

const TIMELINE_HELP =
  "The wheel, or W and S, zooms. A drag, or A and D, pans. A drag in the top strip chooses a " +
  "stretch, and 0 shows the whole run. A click, or Enter on a row, selects; then F zooms to the " +
  "selection, and the comma and full stop move it. Pale stripes mean that the process was " +
  "recorded, but that nothing is known of that row.";

/** @param {Timeline} timeline */
function makeLimits(timeline) {
  const sentences = [];
  if (!isWithin(timeline.detail, 0, timeline.duration_ns))
    sentences.push(
      "This trace is too large for the page to hold whole. It has every event only in the " +
        "stretches that are underlined in the top strip, around the findings. Elsewhere it has " +
        `states in steps of ${formatTime(timeline.step_ns)}, and on a shaded ground the spans ` +
        `of ${formatTime(timeline.long_ns)} or more.`,
    );
  if (timeline.processes_left_out)
    sentences.push(
      `${formatCount(timeline.processes_left_out)} more processes are left out; ` +
        "keel report --rank chooses others.",
    );
  if (timeline.tracks_left_out)
    sentences.push(
      `${formatCount(timeline.tracks_left_out)} rows of further threads and GPUs are left out.`,
    );
  return make("p", "limits", sentences.join(" "));
}

/**
 * @param {Timeline} timeline
 * @param {Viewport} viewport
 */
function exportCommand(timeline, viewport) {
  const from = Math.max(Math.floor((timeline.begin_ns + viewport.from) / 1000), 0) / 1e6;
  const to = Math.max(Math.ceil((timeline.begin_ns + viewport.to) / 1000), 0) / 1e6;
  return `${timeline.export_command} --from ${from.toFixed(6)}s --to ${to.toFixed(6)}s -o part.pftrace`;
}

/**
 * @param {Timeline} timeline
 * @returns {import("./dom.js").View}
 */
export function makeTimelineView(timeline) {
  let palette = readPalette();
  let isDrawDue = false;
  const drawSoon = () => {
    if (!isDrawDue) requestAnimationFrame(draw);
    isDrawDue = true;
  };
  const viewport = new Viewport(timeline.duration_ns, () => {
    const [from, to] = [viewport.from, viewport.to].map((time) =>
      Math.round(timeline.begin_ns + time),
    );
    changeSettings({ from, to, finding: undefined, rank: undefined });
    drawSoon();
  });
  const selection = makeSelection(timeline, viewport, (item) =>
    changeSettings({ item: item && [rows.indexOf(item.row), item.lane, item.index].join(".") }),
  );
  const saveOpenGroups = () => {
    const open = groups.flatMap((group, index) => (group.isOpen() ? [index] : []));
    changeSettings({ open: open.join(".") || "none" });
    drawSoon();
  };

  const path = makeRow(
    timeline,
    rowOf(
      timeline.path,
      timeline.groups.flatMap((group) => group.recorded),
    ),
    viewport,
    selection,
  );
  const groups = timeline.groups.map((group) => {
    const rows = group.tracks.map((track) => rowOf(track, group.recorded));
    return makeGroup(
      group,
      rows.map((row) => makeRow(timeline, row, viewport, selection)),
      saveOpenGroups,
    );
  });
  const hasPath = timeline.path.colours.length !== 0;
  const all = [...(hasPath ? [path] : []), ...groups.flatMap((group) => group.rows)];
  const rows = all.map(({ row }) => row);
  const overview = makeOverview(
    timeline,
    rows.find((row) => row.track.kind === "states") ?? path.row,
  );
  const colours = new Set([
    ...timeline.labels.map(([colour]) => colour),
    ...rows.flatMap((row) => row.track.colours.map(({ colour }) => colour)),
  ]);

  /** @param {number} number */
  const markFinding = (number) => {
    findings.press(`${number}`);
    changeSettings({ marked: number === 1 ? undefined : number });
    drawSoon();
    return groups.map((group) => group.mark(number));
  };
  const numbers = timeline.focus.flatMap((focus, index) => (focus ? [`${index + 1}`] : []));
  const findings = makeChoice(
    "The finding whose row is shown",
    numbers.map((number, index) => [number, index ? number : `Finding ${number}`]),
    (number) => markFinding(Number(number)),
  );
  const extent = make("span", "soft extent");
  const missingRank = make("p", "limits");
  const command = make("span");
  const toolbar = make(
    "div",
    "",
    make(
      "div",
      "toolbar",
      makeButton("Zoom in", () => viewport.zoom(2)),
      makeButton("Zoom out", () => viewport.zoom(0.5)),
      makeButton("Whole run", () => viewport.showAll()),
      numbers.length > 1 ? findings.element : "",
      extent,
    ),
    makeLegend([...[...colours].sort((first, second) => first - second), NOT_RECORDED]),
    overview.element,
  );
  const body = make(
    "div",
    "timeline",
    makeLimits(timeline),
    missingRank,
    make("p", "export soft", "To see every event of this stretch in Perfetto: ", command),
    hasPath ? make("div", "rows", path.label, path.plot) : "",
    ...groups.map((group) => group.element),
    make("p", "soft", TIMELINE_HELP),
    selection.panel,
  );

  function draw() {
    isDrawDue = false;
    if (!body.isConnected) return;
    const { from, to } = viewport;
    const scene = { timeline, palette, from, to, width: overview.strip.clientWidth };
    const inSight = all.filter(({ plot }) => {
      const box = plot.getBoundingClientRect();
      return box.height > 0 && box.bottom > -100 && box.top < innerHeight + 100;
    });
    for (const { canvas, row } of inSight) paintRow(canvas, scene, row);
    overview.draw(scene);
    selection.draw();
    const isCoarse = !isWithin(timeline.detail, from, Math.min(to, timeline.duration_ns));
    extent.textContent = `${formatTime(to - from)} of ${formatTime(timeline.duration_ns)} in view${
      isCoarse ? ", not all in full detail" : ""
    }`;
    command.replaceChildren(makeCopyable(exportCommand(timeline, viewport)));
  }

  function show() {
    const focus = timeline.focus[numberSetting("finding", 0) - 1];
    const target =
      focus?.group ?? timeline.groups.findIndex(({ rank }) => `${rank}` === setting("rank"));
    missingRank.textContent =
      setting("rank") && target < 0
        ? `Rank ${setting("rank")} is not among those below; a page made with --rank can show it.`
        : "";
    const opensAll = rows.filter((row) => row.track.kind === "spans").length <= MOST_OPEN_ROWS;
    const open = setting("open").split(".");
    for (const [index, group] of groups.entries())
      group.setOpen(setting("open") ? open.includes(`${index}`) : opensAll || index === target);
    if (target >= 0 && !opensAll) saveOpenGroups();
    const [row, lane, index] = setting("item").split(".").map(Number);
    const isItem = rows[row]?.lanes[lane]?.begins[index] !== undefined;
    selection.select(isItem ? { row: rows[row], lane, index } : undefined, all[row]?.plot);

    const shown = markFinding(numberSetting("finding", numberSetting("marked", 1)))[target];
    if (focus) {
      viewport.showAround(focus.begin_ns, focus.end_ns);
      if (shown)
        selection.select(itemAt(shown.row, 0, (focus.begin_ns + focus.end_ns) / 2, 0), shown.plot);
    } else {
      const [from, to] = ["from", "to"].map((key) => timeSetting(key) - timeline.begin_ns);
      viewport.show(from < to ? { from, to } : busiestSpan(timeline, rows));
    }
    if (target > 0) groups[target].element.scrollIntoView({ block: "center" });
    draw();
  }

  listenOnOverview(overview.strip, viewport);
  listenOnPlot(overview.axis, viewport, selection.clear);
  listenToKeys(body, viewport, {
    f: selection.zoom,
    escape: selection.clear,
    ",": () => selection.step(-1),
    ".": () => selection.step(1),
  });
  addEventListener("scroll", drawSoon);
  addEventListener("resize", drawSoon);
  onThemeChange(() => {
    palette = readPalette();
    drawSoon();
  });
  return { toolbar, body, show };
}
