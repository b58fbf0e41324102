// What the timeline says of the item under the mouse, and of the one that is selected.

import { shortName, wholeName } from "./data.js";
import { make, makeButton, makeCopyable } from "./dom.js";
import { formatMoment, formatShare, formatTime } from "./format.js";
import { COLOUR_NAMES, makeSwatch } from "./palette.js";
import { withLinks } from "./places.js";
import { placeOver } from "./timeline_overview.js";
import { LANE_HEIGHT } from "./timeline_paint.js";
import { coarseShare, factsOfItem, isWithin } from "./timeline_rows.js";

/**
 * @typedef {import("./data.js").Timeline} Timeline
 * @typedef {import("./timeline_rows.js").Item} Item
 */

/**
 * "kernel, 12.3 us from 6.81234 s"
 * @param {Timeline} timeline
 * @param {Item} item
 */
function timesOfItem(timeline, item) {
  const { begin, end, colour } = factsOfItem(timeline, item);
  const moment = formatMoment(timeline.begin_ns + begin, (end - begin) / 10);
  return `${COLOUR_NAMES[colour]}, ${formatTime(end - begin)} from ${moment}`;
}

/**
 * @param {Timeline} timeline
 * @param {import("./timeline_rows.js").Row} row
 * @param {Item | undefined} item The one at this time, if any.
 * @param {number} time
 */
export function describeMoment(timeline, row, item, time) {
  if (item) {
    const { name, place } = factsOfItem(timeline, item);
    return [shortName(name), shortName(place), timesOfItem(timeline, item)]
      .filter(Boolean)
      .join("\n");
  }
  const { kind, colours } = row.track;
  if (!isWithin(row.recorded, time, time)) return "not recorded";
  const unknown = {
    states: "nothing is known of it here, as of a thread outside its spans",
    samples: "no sample",
    finding: "",
    spans: "",
  }[kind];
  if (isWithin(timeline.detail, time, time)) return unknown;
  if (kind === "spans") return `Spans under ${formatTime(timeline.long_ns)} are left out here.`;
  const shares = colours
    .map(({ colour, steps }) => ({ colour, share: coarseShare(timeline, steps, time, time) }))
    .filter(({ share }) => share > 0)
    .map(({ colour, share }) => `${formatShare(share)} ${COLOUR_NAMES[colour]}`);
  if (!shares.length) return unknown;
  return [`In this step of ${formatTime(timeline.step_ns)}:`, ...shares].join("\n");
}

/**
 * @param {Timeline} timeline
 * @param {import("./timeline_input.js").Viewport} viewport
 * @param {(item: Item | undefined) => void} onChange
 */
export function makeSelection(timeline, viewport, onChange) {
  const panel = make("div", "selection");
  panel.setAttribute("role", "status");
  panel.hidden = true;
  const outline = make("div", "outline");
  /** @type {{item: Item, plot: HTMLElement} | undefined} */
  let selected;

  const draw = () => {
    if (!selected) return;
    const { begin, end } = factsOfItem(timeline, selected.item);
    placeOver(outline, begin, end, viewport);
  };
  const zoom = () => {
    if (!selected) return;
    const { begin, end } = factsOfItem(timeline, selected.item);
    viewport.showAround(begin, end);
  };
  const clear = () => {
    selected = undefined;
    panel.hidden = true;
    outline.remove();
    onChange(undefined);
  };
  /**
   * @param {Item | undefined} item
   * @param {HTMLElement} plot
   */
  const select = (item, plot) => {
    if (!item) return clear();
    selected = { item, plot };
    onChange(item);
    const { colour, name, place } = factsOfItem(timeline, item);
    const times = make("span", "", makeSwatch(colour), timesOfItem(timeline, item));
    panel.hidden = false;
    panel.replaceChildren(
      name ? make("p", "", makeCopyable(wholeName(name))) : "",
      make("p", "", ...withLinks(wholeName(place))),
      make("p", "links", times, makeButton("Zoom to it", zoom), makeButton("Close", clear)),
    );
    outline.style.top = `${item.lane * LANE_HEIGHT}px`;
    outline.style.height = `${LANE_HEIGHT}px`;
    plot.append(outline);
    draw();
  };
  /** @param {number} count Selects the item that many later in its lane, and keeps it in view. */
  const step = (count) => {
    if (!selected) return;
    const item = { ...selected.item, index: selected.item.index + count };
    if (item.row.lanes[item.lane].begins[item.index] === undefined) return;
    select(item, selected.plot);
    const { begin, end } = factsOfItem(timeline, item);
    if (end < viewport.from || begin > viewport.to)
      viewport.pan((begin - viewport.timeAt(0.5)) / (viewport.to - viewport.from));
  };
  return { panel, draw, zoom, clear, select, step };
}
