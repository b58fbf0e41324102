// The flame graph's view. In a comparison its colours show what changed.

import { addHistoryStep, changeSettings, setting } from "./address.js";
import { data, isComparison, shortName, wholeName } from "./data.js";
import { make, makeButton, makeChoice, makeCopyable } from "./dom.js";
import {
  childrenOf,
  FRAME_KINDS,
  isMostlyInstalled,
  MEASURES,
  matchedIn,
  matchingFrames,
  rootOf,
} from "./flame_tree.js";
import { formatShare, formatTime } from "./format.js";
import { withLinks } from "./places.js";
import { makeSearchBox } from "./search.js";

/**
 * @typedef {import("./flame_tree.js").Box} Box
 * @typedef {object} Graph
 * @property {import("./data.js").Flame} flame
 * @property {Box} root
 * @property {number} run Whose times give the widths: 0, or 1 for the old run.
 * @property {boolean[] | undefined} isMatch
 */

const BOX_HEIGHT = 20;
const NARROWEST_BOX = 3;
const MOST_BOXES = 1500;

const MEASURE_TEXTS = {
  cpu: {
    title: "CPU time",
    about: "The time that all threads spent on a core, estimated from samples.",
    missing:
      "The page has no samples of running threads. keel run takes them, and --kind leaves them out.",
  },
  waiting: {
    title: "Waiting time",
    about:
      "The time that all threads were blocked, waited or had no core, estimated from samples or, without those, from the " +
      "recorded waits. A thread that spins while it waits is in the CPU time too.",
    missing: "No thread was seen to wait.",
  },
  gpu: {
    title: "Launched GPU time",
    about:
      "The time of kernels and copies, under the stack or else the ranges that launched them. " +
      "Operations that overlap each count.",
    missing: "No kernel or copy was recorded.",
  },
};

/**
 * "1.20 s (31%)", or in a comparison "800 ms, and now 1.20 s (+400 ms)"
 * @param {import("./flame_tree.js").Times} times
 * @param {Box} root
 */
function describeTimes([now, old], root) {
  if (!isComparison) return `${formatTime(now)} (${formatShare(now / root.total[0])})`;
  const change = `${now < old ? "-" : "+"}${formatTime(Math.abs(now - old))}`;
  return `${formatTime(old)}, and now ${formatTime(now)} (${change})`;
}

/**
 * @param {Graph} graph
 * @param {Box} box
 */
function frameOfBox({ flame }, box) {
  const [name, place, kind] = flame.frames[box.route.at(-1) ?? -1] ?? [0, 0, 0];
  const caption = box.route.length
    ? shortName(name) + (place ? ` (${shortName(place)})` : "")
    : "all";
  return { name, place, kind: FRAME_KINDS[kind], caption };
}

/**
 * @param {Graph} graph
 * @param {Box} box
 * @param {number} left In percent.
 * @param {number} width
 */
function makeBox(graph, box, left, width) {
  const { kind, caption } = frameOfBox(graph, box);
  const isMatch = graph.isMatch?.[box.route.at(-1) ?? -1];
  const element = make(
    "button",
    `${isComparison ? "library" : kind}${isMatch ? " match" : ""}`,
    caption,
  );
  element.title = `${caption}\n${describeTimes(box.total, graph.root)}`;
  element.dataset.route = box.route.join(".");
  element.style.cssText = `left: ${left}%; width: ${width}%; top: ${box.route.length * BOX_HEIGHT}px`;
  if (isComparison) {
    // A change that is small beside the whole may be chance, and stays pale.
    const [now, old] = box.total;
    const weight = Math.abs(now - old) / Math.max(now, old, Math.max(...graph.root.total) / 10);
    const colour = `var(${now > old ? "--slower" : "--faster"}) ${Math.round(100 * weight)}%`;
    element.style.background = `color-mix(in srgb, ${colour}, var(--library))`;
  }
  return element;
}

/**
 * The boxes of a route at full width, and all below its last one that are wide enough to see.
 * @param {Graph} graph
 * @param {Box[]} route
 * @param {number} pixels
 */
function makeBoxes(graph, route, pixels) {
  const elements = route.map((box) => makeBox(graph, box, 0, 100));
  const top = route[route.length - 1];
  const scale = 100 / top.total[graph.run];
  const queue = [{ box: top, left: 0 }];
  for (const { box, left } of queue) {
    let next = left;
    for (const child of childrenOf(box).sort((a, b) => b.total[graph.run] - a.total[graph.run])) {
      const width = child.total[graph.run] * scale;
      // The more boxes there are, the wider one must be, so that wide ones are drawn at any depth.
      const narrowest = NARROWEST_BOX * 4 ** Math.floor(elements.length / MOST_BOXES);
      if (!((width * pixels) / 100 >= narrowest)) break;
      elements.push(makeBox(graph, child, next, width));
      queue.push({ box: child, left: next });
      next += width;
    }
  }
  return { elements, depth: queue[queue.length - 1].box.route.length + 1 };
}

/**
 * The boxes from the root along these frames, as far as there are any.
 * @param {Box} root
 * @param {string} frames "3.17.4"
 */
function followRoute(root, frames) {
  const route = [root];
  for (const frame of frames.split(".")) {
    const next = childrenOf(route[route.length - 1]).find((box) => `${box.route.at(-1)}` === frame);
    if (!next) break;
    route.push(next);
  }
  return route;
}

/**
 * @param {Graph} graph
 * @param {Box} box
 */
function describeBox(graph, box) {
  const { name, place } = frameOfBox(graph, box);
  const times = describeTimes(box.total, graph.root);
  if (!box.route.length) return [make("p", "", `In all: ${times}. A click on a box zooms to it.`)];
  return [
    make("p", "", makeCopyable(wholeName(name))),
    make("p", "", ...withLinks(wholeName(place)), place ? ": " : "", times),
  ];
}

/** @returns {import("./dom.js").View} */
export function makeFlameView() {
  /** @param {import("./address.js").Settings} settings */
  const change = (settings) => {
    changeSettings({ root: undefined, ...settings });
    show();
  };
  const measures = makeChoice(
    "What to measure",
    MEASURES.map((measure) => [measure, MEASURE_TEXTS[measure].title]),
    (measure) => change({ measure }),
  );
  /** @type {[string, string][]} */
  const ends = [
    ["", "From the top"],
    ["bottom", "From the bottom"],
  ];
  const directions = makeChoice("Direction", ends, (from) => change({ from }));
  /** @type {[string, string][]} */
  const widths = [
    ["", "New run's widths"],
    ["old", "Old run's widths"],
  ];
  const runs = makeChoice("Widths", widths, (run) => change({ run, root: setting("root") }));
  const fold = makeButton("Fold libraries", () =>
    change({ libraries: fold.ariaPressed === "true" ? "all" : "folded" }),
  );
  const search = makeSearchBox("Search the stacks", () => change({}));
  const [about, status, details, plot] = [
    make("p", "soft"),
    make("p"),
    make("div", "details"),
    make("div", "flame"),
  ];
  status.setAttribute("role", "status");

  /** @type {Graph | undefined} */
  let graph;
  let graphKey = "";
  function show() {
    const measure =
      MEASURES.find((each) => each === setting("measure")) ??
      MEASURES.find((each) => each !== "waiting" && data.flames[each].nodes.length) ??
      "waiting";
    const flame = data.flames[measure];
    const folds = setting("libraries") ? setting("libraries") !== "all" : !isMostlyInstalled(flame);
    const fromBottom = setting("from") === "bottom";
    measures.press(measure);
    directions.press(fromBottom ? "bottom" : "");
    runs.press(setting("run"));
    fold.setAttribute("aria-pressed", String(folds));
    search.follow();

    const key = [measure, folds, fromBottom, setting("q")].join();
    if (!graph || key !== graphKey) {
      const isMatch = matchingFrames(flame, setting("q"));
      graph = { flame, isMatch, run: 0, root: rootOf(flame, { folds, fromBottom, isMatch }) };
      graphKey = key;
    }
    graph.run = isComparison && setting("run") === "old" ? 1 : 0;
    about.textContent = MEASURE_TEXTS[measure][flame.nodes.length ? "about" : "missing"];
    details.hidden = plot.hidden = !flame.nodes.length;

    const matched = graph.isMatch && matchedIn(graph.root, graph.isMatch);
    status.textContent = !matched
      ? ""
      : graph.isMatch?.includes(true)
        ? `Stacks that match: ${describeTimes(matched.total, graph.root)}.`
        : `No frame matches "${setting("q").trim()}".`;
    const route = followRoute(
      graph.root,
      setting("root") === "match" ? (matched?.route ?? "") : setting("root"),
    );
    const { elements, depth } = makeBoxes(graph, route, plot.clientWidth);
    const hadFocus = plot.contains(document.activeElement);
    plot.replaceChildren(...elements);
    plot.style.height = `${depth * BOX_HEIGHT}px`;
    details.replaceChildren(...describeBox(graph, route[route.length - 1]));
    if (hadFocus) elements[route.length - 1].focus({ preventScroll: true });
  }
  plot.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    addHistoryStep();
    change({ root: target.dataset.route });
  });

  /** @type {[string, string][]} */
  const kinds = isComparison
    ? [
        ["slower", "more time now"],
        ["faster", "less time now"],
        ["library", "no change"],
      ]
    : [
        ["own", "your code"],
        ["library", "libraries"],
        ["label", "ranges, kernels and waits"],
      ];
  const legend = kinds.map(([kind, text]) =>
    make("span", "", make("span", `swatch ${kind}`), text),
  );
  const controls = [
    measures.element,
    directions.element,
    isComparison ? runs.element : "",
    fold,
    search.box,
  ];
  return {
    toolbar: make("div", "toolbar", ...controls),
    body: make("div", "", about, make("div", "legend", ...legend), status, details, plot),
    show,
  };
}
