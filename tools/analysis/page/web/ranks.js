// Each rank of a job against time.

import { addressOf, changeSettings, setting } from "./address.js";
import { shareOf } from "./data.js";
import { addTooltip, make, makeChoice } from "./dom.js";
import { formatCount, formatShare, formatTime } from "./format.js";
import {
  COMMUNICATING,
  COMPUTING,
  isOnStripe,
  makeSwatch,
  NOT_RECORDED,
  pixelOf,
  readPalette,
} from "./palette.js";
import { drawAxis } from "./timeline_overview.js";

const RANKS_HEIGHT = 384;
const RANKS_HELP =
  "Each row is a rank. Where one rank works while the others communicate, they are waiting for " +
  "it. A click opens that moment in the timeline. MPI's start and end do not count as " +
  "communicating. The table of ranks has the totals.";

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./data.js").RankRow[]} rows
 * @param {number} rowHeight
 * @param {number} stepsPerPixel
 */
function paintRanks(canvas, rows, rowHeight, stepsPerPixel) {
  const { colours, panel } = readPalette();
  const context = canvas.getContext("2d");
  if (!context || canvas.width === 0) return;
  const image = context.createImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(panel));
  const stripe = pixelOf(colours[NOT_RECORDED]);
  const line = new Uint32Array(canvas.width);
  for (const [index, [, , steps]] of rows.entries()) {
    for (let x = 0; x < line.length; ++x) {
      const share = shareOf(steps, Math.floor(x * stepsPerPixel));
      line[x] = share >= 0 ? pixelOf(colours[COMPUTING], colours[COMMUNICATING], share) : 0;
    }
    for (let y = index * rowHeight; y < (index + 1) * rowHeight - (rowHeight > 4 ? 1 : 0); ++y)
      for (let x = 0; x < line.length; ++x)
        if (line[x] || isOnStripe(x, y)) pixels[y * line.length + x] = line[x] || stripe;
  }
  context.putImageData(image, 0, 0);
}

/**
 * @param {import("./data.js").Ranks} ranks
 * @param {import("./data.js").Timeline} timeline
 */
export function makeRanks(ranks, timeline) {
  const rowHeight = Math.min(Math.max(Math.floor(RANKS_HEIGHT / ranks.rows.length), 1), 24);
  const [canvas, labels, axis] = [make("canvas"), make("div", "rank-labels"), make("div", "axis")];
  const plot = make("div", "plot", canvas);
  plot.style.height = `${ranks.rows.length * rowHeight}px`;
  let rows = ranks.rows;

  const draw = () => {
    const byShare = setting("order") === "share";
    order.press(byShare ? "share" : "");
    rows = byShare ? [...ranks.rows].sort((first, second) => first[1] - second[1]) : ranks.rows;
    Object.assign(canvas, { width: plot.clientWidth, height: rows.length * rowHeight });
    paintRanks(canvas, rows, rowHeight, timeline.duration_ns / ranks.step_ns / canvas.width);
    drawAxis(axis, timeline.begin_ns, timeline.begin_ns + timeline.duration_ns, canvas.width);
    axis.style.width = `${canvas.width}px`;
    labels.replaceChildren();
    for (let index = 0; index < rows.length; index += Math.ceil(16 / rowHeight)) {
      const [rank, share] = rows[index];
      const label = labels.appendChild(make("span", "", `rank ${rank}: ${formatShare(share)}`));
      label.style.top = `${index * rowHeight}px`;
    }
  };
  /** @type {[string, string][]} */
  const orders = [
    ["", "By rank"],
    ["share", "Least communication first"],
  ];
  const order = makeChoice("Order of the ranks", orders, (value) => {
    changeSettings({ order: value });
    draw();
  });

  /** @type {(x: number, y: number) => {row: import("./data.js").RankRow, time: number}} */
  const cellAt = (x, y) => ({
    row: rows[Math.min(Math.max(Math.floor(y / rowHeight), 0), rows.length - 1)],
    time: (x / plot.clientWidth) * timeline.duration_ns,
  });
  addTooltip(plot, (x, y) => {
    const { row, time } = cellAt(x, y);
    const share = shareOf(row[2], Math.floor(time / ranks.step_ns));
    const state = share >= 0 ? `${formatShare(share)} communicating` : "not recorded";
    return `rank ${row[0]} at ${formatTime(timeline.begin_ns + time)}: ${state}\n${formatShare(row[1])} in the whole run`;
  });
  plot.addEventListener("click", (event) => {
    const { row, time } = cellAt(event.offsetX, event.offsetY);
    const [from, to] = [-5, 5].map((steps) =>
      Math.round(timeline.begin_ns + time + steps * ranks.step_ns),
    );
    location.hash = addressOf({ view: "timeline", from, to, rank: row[0] });
  });

  const scale = make("span", "swatch scale");
  scale.style.background = `linear-gradient(90deg, var(--colour-${COMPUTING}), var(--colour-${COMMUNICATING}))`;
  const legend = [
    make("span", "", "0% ", scale, "100% of the time communicating or waiting for ranks"),
    make("span", "", makeSwatch(NOT_RECORDED), "not recorded"),
  ];
  const counts = `${formatCount(ranks.rows.length)} of the ${formatCount(ranks.rank_count)}`;
  const section = make(
    "section",
    "ranks",
    make("h2", "", "Ranks against time"),
    make(
      "p",
      "soft",
      RANKS_HELP,
      ranks.rows.length < ranks.rank_count ? ` The page has room for ${counts} ranks.` : "",
    ),
    make("div", "toolbar", order.element, make("div", "legend", ...legend)),
    make("div", "rows", make("span", "soft", "communicating"), axis),
    make("div", "rows scrolls", labels, plot),
  );
  return { section, draw };
}
