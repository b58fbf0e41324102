// The stacks of a flame graph, folded and merged from the top or from the bottom.

import { data, shortName, wholeName } from "./data.js";
import { placesIn } from "./places.js";
import { matcherOf, searchedText } from "./search.js";

/**
 * @typedef {import("./data.js").Flame} Flame
 * @typedef {import("./data.js").Measure} Measure
 * @typedef {[now: number, old: number]} Times
 * @typedef {{frames: number[], times: Times}} Stack
 * @typedef {{route: number[], stacks: Stack[], total: Times, children?: Box[]}} Box
 *   `route` has the frames from the root to this box, and `stacks` are all that begin so.
 */

/** By the number that a frame has for its kind. A label is a range, a kernel or a kind of wait. */
export const FRAME_KINDS = ["library", "own", "label"];

/** @type {Measure[]} */
export const MEASURES = ["cpu", "waiting", "gpu"];

/**
 * For each frame, whether it matches the query. Undefined if the query is empty.
 * @param {Flame} flame
 * @param {string} query
 */
export function matchingFrames(flame, query) {
  const matches = matcherOf(query);
  return (
    matches &&
    flame.frames.map(([name, place]) => matches(`${searchedText(name)}\n${wholeName(place)}`))
  );
}

/**
 * Of a run of library frames, only the one that the user's code called stays. A stack that has
 * none of the user's code keeps its innermost.
 * @param {Flame} flame
 * @param {number[]} frames
 * @param {boolean[] | undefined} isMatch These stay too.
 */
function folded(flame, frames, isMatch) {
  /** @param {number | undefined} frame */
  const kindOf = (frame) => (frame === undefined ? "" : FRAME_KINDS[flame.frames[frame][2]]);
  const hasOwn = frames.some((frame) => kindOf(frame) === "own");
  return frames.filter(
    (frame, depth) =>
      kindOf(frame) !== "library" ||
      isMatch?.[frame] ||
      (hasOwn ? kindOf(frames[depth - 1]) === "own" : kindOf(frames[depth + 1]) !== "library"),
  );
}

/**
 * Folding would leave little of an installed program, all of whose code counts as libraries.
 * @param {Flame} flame
 */
export function isMostlyInstalled(flame) {
  const isOwn = flame.frames.map(([, , kind]) => FRAME_KINDS[kind] === "own");
  return (
    2 * timeBelow(flame, isOwn) <
    timeBelow(
      flame,
      isOwn.map(() => true),
    )
  );
}

/**
 * @param {Flame} flame
 * @param {{folds: boolean, fromBottom: boolean, isMatch?: boolean[]}} how
 * @returns {Box}
 */
export function rootOf(flame, { folds, fromBottom, isMatch }) {
  /** @type {Box} */
  const root = { route: [], stacks: [], total: [0, 0] };
  for (const node of flame.nodes) {
    const [, , now, old = 0] = node;
    if (now === 0 && old === 0) continue;
    const all = [];
    for (let at = node; at; at = flame.nodes[at[0] - 1]) all.push(at[1]);
    const frames = folds ? folded(flame, all.reverse(), isMatch) : all.reverse();
    root.stacks.push({ frames: fromBottom ? frames.reverse() : frames, times: [now, old] });
    root.total = [root.total[0] + now, root.total[1] + old];
  }
  return root;
}

/**
 * They are only worked out when they are needed.
 * @param {Box} box
 */
export function childrenOf(box) {
  if (box.children) return box.children;
  /** @type {Map<number, Box>} */
  const byFrame = new Map();
  for (const stack of box.stacks) {
    const frame = stack.frames[box.route.length];
    if (frame === undefined) continue;
    const child = byFrame.get(frame) ?? { route: [...box.route, frame], stacks: [], total: [0, 0] };
    byFrame.set(frame, child);
    child.stacks.push(stack);
    child.total[0] += stack.times[0];
    child.total[1] += stack.times[1];
  }
  box.children = [...byFrame.values()];
  return box.children;
}

/**
 * The time in stacks that have a matching frame, and the longest route that leads to nine tenths of it.
 * @param {Box} root
 * @param {boolean[]} isMatch
 */
export function matchedIn(root, isMatch) {
  /** @type {Box} */
  let box = { route: [], stacks: [], total: [0, 0] };
  for (const { frames, times } of root.stacks) {
    const depth = frames.findIndex((frame) => isMatch[frame]);
    if (depth < 0) continue;
    box.stacks.push({ frames: frames.slice(0, depth + 1), times });
    box.total = [box.total[0] + times[0], box.total[1] + times[1]];
  }
  const { total } = box;
  for (;;) {
    const next = childrenOf(box).find((child) => child.total[0] >= 0.9 * total[0]);
    if (!next) return { total, route: box.route.join(".") };
    box = next;
  }
}

/**
 * The settings of the flame graph that shows a finding's line or, if it has none, its kernel or call.
 * @param {import("./data.js").Finding} finding
 * @returns {import("./address.js").Settings | undefined}
 */
export function stackOfFinding(finding) {
  const sentences = `${finding.what} ${finding.where}`;
  const places = placesIn(finding.where);
  /** @type {Record<string, Measure[]>} */
  const byKind = {
    kernel_line: ["gpu"],
    hot_function: ["cpu"],
    blocking_line: ["waiting"],
    waiting_for_core: ["waiting"],
  };
  const candidates = (byKind[finding.kind] ?? MEASURES).flatMap((measure) => {
    const flame = data.flames[measure];
    const names = flame.frames.map(([name]) => shortName(name));
    // A short plain word, such as "main" or "step", may be in a sentence by chance.
    const named = names.filter(
      (name) => /[_A-Z<:].*\w/.test(name.slice(1)) && sentences.includes(name),
    );
    const [first] = named.sort(
      (a, b) => sentences.indexOf(a) - sentences.indexOf(b) || b.length - a.length,
    );
    // How busy the machine was must not decide between the measures.
    const counts = names.map((name) => name !== "(waiting for a core)");
    return [...places, first].flatMap((query, order) => {
      const isMatch = matchingFrames(flame, query ?? "");
      return isMatch?.includes(true)
        ? [{ measure, query, order, time: timeBelow(flame, isMatch, counts) }]
        : [];
    });
  });
  const [best] = candidates.sort((a, b) => a.order - b.order || b.time - a.time);
  return best && { measure: best.measure, q: best.query, root: "match" };
}

/**
 * As the total of `matchedIn`, without making the stacks.
 * @param {Flame} flame
 * @param {boolean[]} isMatch
 * @param {boolean[]} [counts] For each frame, whether its own time does.
 */
function timeBelow(flame, isMatch, counts) {
  const isBelow = [false];
  let time = 0;
  for (const [parent, frame, own] of flame.nodes) {
    isBelow.push(isBelow[parent] || isMatch[frame]);
    if (isBelow.at(-1) && (counts?.[frame] ?? true)) time += own;
  }
  return time;
}
