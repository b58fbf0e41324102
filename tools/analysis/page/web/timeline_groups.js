// The elements of the timeline's rows, and of each process's group of them.

import { shortName } from "./data.js";
import { addTooltip, make, makeButton } from "./dom.js";
import { COLOUR_NAMES } from "./palette.js";
import { listenOnPlot, shareAcross } from "./timeline_input.js";
import { LANE_HEIGHT } from "./timeline_paint.js";
import { itemAt, MOST_LANES } from "./timeline_rows.js";
import { describeMoment } from "./timeline_selection.js";

/**
 * @typedef {import("./data.js").Timeline} Timeline
 * @typedef {import("./timeline_rows.js").Row} Row
 * @typedef {import("./timeline_input.js").Viewport} Viewport
 * @typedef {ReturnType<typeof import("./timeline_selection.js").makeSelection>} Selection
 */

/**
 * @param {Timeline} timeline
 * @param {Row} row
 * @param {Viewport} viewport
 * @param {Selection} selection
 */
export function makeRow(timeline, row, viewport, selection) {
  const name = shortName(row.track.name) + (row.isTooDeep ? ` (${MOST_LANES} levels of more)` : "");
  const totals = row.track.colours.map(
    ({ colour, total }) => `${COLOUR_NAMES[colour]}: ${total[0]}`,
  );
  const label = make("span", row.track.kind === "finding" ? "warning" : "", name);
  label.title = [name, ...totals].join("\n");
  // It has no pixels until it comes into view, since there may be a thousand.
  const canvas = Object.assign(make("canvas"), { width: 0, height: 0 });
  const plot = make("div", "plot", canvas);
  plot.style.height = `${row.lanes.length * LANE_HEIGHT}px`;
  plot.tabIndex = 0;
  plot.setAttribute("role", "img");
  plot.setAttribute("aria-label", label.title);

  /** @type {(share: number, y: number) => import("./timeline_rows.js").Item | undefined} */
  const itemUnder = (share, y) => {
    const reach =
      row.track.kind === "spans" ? (3 * (viewport.to - viewport.from)) / plot.clientWidth : 0;
    return itemAt(row, Math.floor(y / LANE_HEIGHT), viewport.timeAt(share), reach);
  };
  addTooltip(plot, (x, y) => {
    const share = x / plot.clientWidth;
    return describeMoment(timeline, row, itemUnder(share, y), viewport.timeAt(share));
  });
  listenOnPlot(plot, viewport, (event) => {
    const y = event.clientY - plot.getBoundingClientRect().top;
    selection.select(itemUnder(shareAcross(plot, event), y), plot);
  });
  plot.addEventListener("dblclick", selection.zoom);
  plot.addEventListener("keydown", (event) => {
    const nearest = itemAt(row, row.lanes.length - 1, viewport.timeAt(0.5), Infinity);
    if (event.key === "Enter") selection.select(nearest, plot);
  });
  return { row, label, plot, canvas };
}

/**
 * A process's rows. Its heading hides and shows those of its spans.
 * @param {import("./data.js").Group} group
 * @param {ReturnType<typeof makeRow>[]} rows
 * @param {() => void} onToggle
 */
export function makeGroup(group, rows, onToggle) {
  // Below the row "main thread", the row "main thread: samples" is just "samples".
  const names = rows.map(({ label }) => label.textContent ?? "");
  for (const [index, name] of names.entries()) {
    const end = name.lastIndexOf(": ");
    if (end < 0 || !names[index - 1]?.startsWith(name.slice(0, end))) continue;
    rows[index].label.textContent = name.slice(end + 2);
    rows[index].label.classList.add("part");
  }
  const spans = rows.filter(({ row }) => row.track.kind === "spans");
  const isOpen = () => heading.getAttribute("aria-expanded") === "true";
  /** @param {boolean} open */
  const setOpen = (open) => {
    heading.setAttribute("aria-expanded", String(open));
    for (const { label, plot } of spans) label.hidden = plot.hidden = !open;
  };
  const heading = makeButton(shortName(group.name), () => {
    setOpen(!isOpen());
    onToggle();
  });
  heading.className = spans.length ? "group folds" : "group";
  heading.disabled = !spans.length;
  const element = make("div", "rows", heading, ...rows.flatMap(({ label, plot }) => [label, plot]));
  /** @param {number} number Shows the row of that finding alone, and returns it. */
  const mark = (number) => {
    const findings = rows.filter(({ row }) => row.track.kind === "finding");
    for (const { label, plot } of findings)
      label.hidden = plot.hidden = label.textContent !== `finding ${number}`;
    return findings.find(({ plot }) => !plot.hidden);
  };
  return { element, rows, isOpen, setOpen, mark };
}
