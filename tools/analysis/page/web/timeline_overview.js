// What stays above the timeline's rows: a strip of the whole run, and the axis of the part in view.

import { make } from "./dom.js";
import { formatMoment } from "./format.js";
import { paintRow } from "./timeline_paint.js";

/**
 * Marks round times along a stretch.
 * @param {HTMLElement} axis
 * @param {number} from
 * @param {number} to
 * @param {number} width
 */
export function drawAxis(axis, from, to, width) {
  const least = Math.max(((to - from) * 120) / Math.max(width, 120), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  axis.replaceChildren();
  for (let count = Math.ceil(from / step); count * step < to - 0.6 * least; ++count) {
    const tick = axis.appendChild(make("span", "", formatMoment(count * step, step, to)));
    tick.style.left = `${(100 * (count * step - from)) / (to - from)}%`;
  }
}

/**
 * Places an element over a stretch of a row.
 * @param {HTMLElement} element
 * @param {number} begin
 * @param {number} end
 * @param {import("./timeline_rows.js").Span} span What the row shows.
 */
export function placeOver(element, begin, end, { from, to }) {
  const [left, right] = [Math.max(begin, from), Math.min(end, to)];
  element.hidden = right < left;
  element.style.left = `${(100 * (left - from)) / (to - from)}%`;
  element.style.width = `${(100 * (right - left)) / (to - from)}%`;
}

/**
 * @param {import("./data.js").Timeline} timeline
 * @param {import("./timeline_rows.js").Row} row The one that stands for the whole run.
 */
export function makeOverview(timeline, row) {
  const whole = { from: 0, to: Math.max(timeline.duration_ns, 1) };
  const canvas = make("canvas");
  const frame = make("div", "in-view");
  const strip = make("div", "plot overview", canvas, frame);
  const axis = make("div", "axis");
  for (const [begin, end] of timeline.detail)
    if (end - begin < timeline.duration_ns)
      placeOver(strip.appendChild(make("div", "detailed")), begin, end, whole);

  /** @type {import("./timeline_paint.js").Scene | undefined} */
  let painted;
  /** @param {import("./timeline_paint.js").Scene} scene */
  const draw = (scene) => {
    if (painted?.width !== scene.width || painted.palette !== scene.palette)
      paintRow(canvas, { ...scene, ...whole }, row);
    painted = scene;
    placeOver(frame, scene.from, scene.to, whole);
    drawAxis(axis, timeline.begin_ns + scene.from, timeline.begin_ns + scene.to, scene.width);
  };
  const element = make(
    "div",
    "rows",
    make("span", "soft", "the whole run"),
    strip,
    make("span", "soft", "the part in view"),
    axis,
  );
  return { element, strip, axis, draw };
}
