// The timeline's tracks, unpacked for drawing. From here on, times count from the timeline's begin.

import { shareOf, shortName, wholeName } from "./data.js";
import { COLOUR_NAMES } from "./palette.js";

/**
 * @typedef {import("./data.js").Timeline} Timeline
 * @typedef {import("./data.js").Stretch} Stretch
 * @typedef {{begins: number[], ends: number[], labels: number[]}} Lane Its items do not overlap.
 * @typedef {{track: import("./data.js").Track, lanes: Lane[], isTooDeep: boolean,
 *   recorded: Stretch[]}} Row
 * @typedef {{row: Row, lane: number, index: number}} Item
 * @typedef {{from: number, to: number}} Span The stretch that is in view.
 */

export const MOST_LANES = 48;

/**
 * A span goes into the first lane that is free, which puts it below those that enclose it.
 * @param {import("./data.js").Track} track
 * @param {Stretch[]} recorded
 * @returns {Row}
 */
export function rowOf(track, recorded) {
  /** @type {Lane[]} */
  const lanes = [{ begins: [], ends: [], labels: [] }];
  let isTooDeep = false;
  for (let at = 0, end = 0; at < track.items.length; at += 3) {
    const begin = end + track.items[at];
    end = begin + track.items[at + 1];
    let depth = 0;
    while (track.kind === "spans" && (lanes[depth]?.ends.at(-1) ?? begin) > begin) ++depth;
    isTooDeep ||= depth === MOST_LANES;
    if (depth === MOST_LANES) continue;
    lanes[depth] ??= { begins: [], ends: [], labels: [] };
    lanes[depth].begins.push(begin);
    lanes[depth].ends.push(end);
    lanes[depth].labels.push(track.items[at + 2]);
  }
  return { track, lanes, isTooDeep, recorded };
}

/**
 * The index of the first item that ends at this time or later.
 * @param {Lane} lane
 * @param {number} time
 */
export function firstFrom(lane, time) {
  let low = 0;
  for (let high = lane.ends.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (lane.ends[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * The item at this time, or else the nearest that is within `reach`.
 * @param {Row} row
 * @param {number} lane
 * @param {number} time
 * @param {number} reach
 * @returns {Item | undefined}
 */
export function itemAt(row, lane, time, reach) {
  const items = row.lanes[lane];
  if (!items) return undefined;
  const next = firstFrom(items, time);
  const after = (items.begins[next] ?? Infinity) - time;
  const before = time - (items.ends[next - 1] ?? -Infinity);
  const distance = Math.min(after, before);
  if (distance > reach || distance === Infinity) return undefined;
  return { row, lane, index: after <= before ? next : next - 1 };
}

/**
 * @param {Timeline} timeline
 * @param {Item} item
 */
export function factsOfItem(timeline, { row, lane, index }) {
  const { begins, ends, labels } = row.lanes[lane];
  const [colour, name, place] = timeline.labels[labels[index]];
  return { begin: begins[index], end: ends[index], colour, name, place };
}

/**
 * What is written on an item that is wide enough.
 * @param {Timeline} timeline
 * @param {Row} row
 * @param {number} label
 */
export function captionOf(timeline, row, label) {
  const [colour, name, place] = timeline.labels[label];
  if (row.track.kind === "spans") return shortName(name);
  if (row.track.kind === "finding") return wholeName(name);
  const parts = [shortName(name), shortName(place)].filter(Boolean).join(", ");
  return parts ? `${COLOUR_NAMES[colour]}: ${parts}` : COLOUR_NAMES[colour];
}

/**
 * @param {Stretch[]} stretches
 * @param {number} from
 * @param {number} to
 */
export function isWithin(stretches, from, to) {
  return stretches.some(([begin, end]) => begin <= from && to <= end);
}

/**
 * The rest of the run.
 * @param {Stretch[]} stretches In order, and apart.
 * @param {number} duration
 */
export function outside(stretches, duration) {
  /** @type {Stretch[]} */
  const between = [...stretches, [duration]].map(([begin], index) => [
    stretches[index - 1]?.[1] ?? 0,
    begin,
  ]);
  return between.filter(([begin, end]) => begin < end);
}

/**
 * The share of a stretch that one colour has in the coarse picture.
 * @param {Timeline} timeline
 * @param {string} steps
 * @param {number} from
 * @param {number} to
 */
export function coarseShare(timeline, steps, from, to) {
  const first = Math.floor(from / timeline.step_ns);
  const last = Math.max(first, Math.ceil(to / timeline.step_ns) - 1);
  let sum = 0;
  for (let step = first; step <= last; ++step) sum += Math.max(shareOf(steps, step) || 0, 0);
  return sum / (last - first + 1);
}

/**
 * Where nearly all that happens is in a small part of the run, the timeline opens on that part.
 * @param {Timeline} timeline
 * @param {Row[]} rows
 * @returns {Span}
 */
export function busiestSpan(timeline, rows) {
  const whole = { from: 0, to: timeline.duration_ns };
  const lanes = rows.filter((row) => row.track.kind === "spans").flatMap((row) => row.lanes);
  const begins = Float64Array.from(lanes.flatMap((lane) => lane.begins)).sort();
  const isSampled = rows.some((row) => row.track.kind === "samples");
  let [from, to] = [Infinity, 0];
  if (begins.length >= 1000 && !isSampled && isWithin(timeline.detail, whole.from, whole.to)) {
    const outliers = Math.floor(begins.length / 500);
    [from, to] = [begins[outliers], begins[begins.length - 1 - outliers]];
  } else {
    for (const [begin, end] of timeline.groups.flatMap((group) => group.recorded))
      [from, to] = [Math.min(from, begin), Math.max(to, end)];
  }
  const margin = (to - from) / 20;
  return from < to && to - from < whole.to / 2 ? { from: from - margin, to: to + margin } : whole;
}
