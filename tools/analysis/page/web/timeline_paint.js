// Drawing one row of the timeline. It sets pixels, so its time depends on the row's size and hardly
// on how many items are in view.

import { COLOUR_NAMES, inkOn, isOnStripe, NOT_RECORDED, pixelOf } from "./palette.js";
import { captionOf, coarseShare, firstFrom, outside } from "./timeline_rows.js";

/**
 * @typedef {import("./timeline_rows.js").Row} Row
 * @typedef {{timeline: import("./data.js").Timeline, palette: import("./palette.js").Palette,
 *   from: number, to: number, width: number}} Scene
 * @typedef {{pixels: Uint32Array, width: number, height: number, perNs: number}} Surface
 */

export const LANE_HEIGHT = 18;
const NARROWEST_CAPTION = 28;

/** Every row is painted here first. */
let scratch = new ImageData(1, 1);

/**
 * @param {Surface} surface
 * @param {number} left
 * @param {number} right
 * @param {number} top
 * @param {number} bottom
 * @param {number} pixel
 */
function fillBox({ pixels, width }, left, right, top, bottom, pixel) {
  for (let y = top; y < bottom; ++y) {
    if (right - left === 1) pixels[y * width + left] = pixel;
    else pixels.fill(pixel, y * width + left, y * width + right);
  }
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {number} x
 * @param {number} bottom
 * @param {boolean} isPale For a time that was recorded, but in which nothing is known of this row.
 */
function stripeColumn({ pixels, width }, { palette }, x, bottom, isPale) {
  const stripe = pixelOf(palette.colours[NOT_RECORDED], palette.panel, isPale ? 0.7 : 0);
  for (let y = 0; y < bottom; ++y) if (isOnStripe(x, y)) pixels[y * width + x] = stripe;
}

/**
 * For each column of pixels, whether any of it is in one of the stretches.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {import("./data.js").Stretch[]} stretches
 */
function columnsIn({ width, perNs }, { from }, stretches) {
  const isInside = new Uint8Array(width);
  for (const [begin, end] of stretches)
    isInside.fill(
      1,
      Math.max(Math.floor((begin - from) * perNs), 0),
      Math.max(Math.ceil((end - from) * perNs), 0),
    );
  return isInside;
}

/**
 * How much of each column of pixels each of the row's colours has, and all of them together.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Row} row
 */
function sharesOfColumns(surface, scene, { track, lanes: [lane] }) {
  const { width, perNs } = surface;
  const { timeline, from, to } = scene;
  const shares = track.colours.map(() => new Float32Array(width));
  const byColour = COLOUR_NAMES.map(
    (_, each) => shares[track.colours.findIndex(({ colour }) => colour === each)],
  );
  const known = new Float32Array(width);
  for (
    let index = firstFrom(lane, from);
    index < lane.begins.length && lane.begins[index] < to;
    ++index
  ) {
    const own = byColour[timeline.labels[lane.labels[index]][0]];
    const left = Math.max((lane.begins[index] - from) * perNs, 0);
    const right = Math.min((lane.ends[index] - from) * perNs, width);
    for (let x = Math.floor(left); x < right; ++x) {
      const share = Math.min(right, x + 1) - Math.max(left, x);
      own[x] += share;
      known[x] += share;
    }
  }
  const isCoarse = columnsIn(surface, scene, outside(timeline.detail, timeline.duration_ns));
  for (let x = 0; x < width; ++x) {
    if (!isCoarse[x] || known[x] > 0.999) continue;
    const begin = from + x / perNs;
    known[x] = 0;
    for (let index = 0; index < shares.length; ++index) {
      shares[index][x] = coarseShare(
        timeline,
        track.colours[index].steps,
        begin,
        begin + 1 / perNs,
      );
      known[x] += shares[index][x];
    }
  }
  return { shares, known };
}

/**
 * A column that has several states shows them one above the other, each with its share of the height.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Row} row
 */
function paintStates(surface, scene, row) {
  const { pixels, width, height } = surface;
  const { shares, known } = sharesOfColumns(surface, scene, row);
  const colours = Uint32Array.from(row.track.colours, ({ colour }) =>
    pixelOf(scene.palette.colours[colour]),
  );
  const isFinding = row.track.kind === "finding";
  const isRecorded = columnsIn(surface, scene, row.recorded);
  for (let x = 0; x < width; ++x) {
    // The coarse picture's shares are rounded, and need not add up exactly.
    const whole = known[x] > 0.95 ? known[x] : 1;
    let y = height;
    for (let index = 0, sum = 0; index < shares.length; ++index) {
      sum += shares[index][x] / whole;
      const top = height - Math.max(Math.round(sum * height), isFinding && sum > 0 ? 2 : 0);
      while (y > top && y > 0) pixels[--y * width + x] = colours[index];
    }
    if (y > 0 && !isFinding) stripeColumn(surface, scene, x, y, isRecorded[x] === 1);
  }
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Row} row
 */
function paintBehindSpans(surface, scene, row) {
  const isRecorded = columnsIn(surface, scene, row.recorded);
  const isDetailed = columnsIn(surface, scene, scene.timeline.detail);
  const shade = pixelOf(scene.palette.panel, scene.palette.ink, 0.1);
  for (let x = 0; x < surface.width; ++x) {
    if (!isRecorded[x]) stripeColumn(surface, scene, x, surface.height, false);
    else if (!isDetailed[x]) fillBox(surface, x, x + 1, 0, surface.height, shade);
  }
}

/**
 * Spans that are narrower than a pixel share one, which is paler the less of it they cover.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {import("./timeline_rows.js").Lane} lane
 * @param {number} top
 * @param {number} bottom
 */
function paintLane(surface, { timeline, palette, from, to }, lane, top, bottom) {
  let [column, covered, columnColour] = [-1, 0, 0];
  const endColumn = () => {
    if (column < 0) return;
    const share = 0.45 + 0.55 * Math.min(covered, 1);
    const pixel = pixelOf(palette.panel, palette.colours[columnColour], share);
    fillBox(surface, column, column + 1, top, bottom, pixel);
    column = -1;
    covered = 0;
  };
  for (
    let index = firstFrom(lane, from);
    index < lane.begins.length && lane.begins[index] <= to;
    ++index
  ) {
    const colour = timeline.labels[lane.labels[index]][0];
    const left = Math.max((lane.begins[index] - from) * surface.perNs, 0);
    const right = Math.min((lane.ends[index] - from) * surface.perNs, surface.width);
    const x = Math.min(Math.floor(left), surface.width - 1);
    if (x !== column) endColumn();
    if (right - left < 1.5) {
      column = x;
      covered += right - left;
      columnColour = colour;
    } else {
      // A gap of one pixel keeps neighbours apart.
      const end = Math.round(right) - (right - left > 4 ? 1 : 0);
      fillBox(surface, x, Math.max(end, x + 1), top, bottom, pixelOf(palette.colours[colour]));
    }
  }
  endColumn();
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {Scene} scene
 * @param {Row} row
 */
function writeCaptions(context, { timeline, palette, from, to, width }, row) {
  const perNs = width / (to - from);
  context.font = "11px monospace";
  context.textBaseline = "middle";
  const letterWidth = context.measureText("m").width;
  for (const [depth, lane] of row.lanes.entries())
    for (
      let index = firstFrom(lane, from);
      index < lane.begins.length && lane.begins[index] < to;
      ++index
    ) {
      const left = Math.max((lane.begins[index] - from) * perNs, 0);
      const room = Math.min((lane.ends[index] - from) * perNs, width) - left;
      if (room < NARROWEST_CAPTION) continue;
      const caption = captionOf(timeline, row, lane.labels[index]);
      const letters = Math.floor((room - 6) / letterWidth);
      const text = caption.length <= letters ? caption : `${caption.slice(0, letters - 1)}\u2026`;
      context.fillStyle = inkOn(palette.colours[timeline.labels[lane.labels[index]][0]]);
      context.fillText(text, left + 3, (depth + 0.5) * LANE_HEIGHT);
    }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Scene} scene
 * @param {Row} row
 */
export function paintRow(canvas, scene, row) {
  const scale = Math.min(devicePixelRatio, 2);
  const width = Math.round(scene.width * scale);
  const height = Math.round(row.lanes.length * LANE_HEIGHT * scale);
  const context = canvas.getContext("2d", { willReadFrequently: true });
  if (!context || width === 0) return;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });

  if (scratch.width !== width || scratch.height < height) scratch = new ImageData(width, height);
  const pixels = new Uint32Array(scratch.data.buffer, 0, width * height).fill(
    pixelOf(scene.palette.panel),
  );
  const surface = { pixels, width, height, perNs: width / (scene.to - scene.from) };
  if (row.track.kind === "spans") {
    paintBehindSpans(surface, scene, row);
    for (const [depth, lane] of row.lanes.entries()) {
      const [top, bottom] = [depth, depth + 1].map((edge) =>
        Math.round(edge * LANE_HEIGHT * scale),
      );
      paintLane(surface, scene, lane, top, bottom - 1);
    }
  } else {
    paintStates(surface, scene, row);
  }
  context.putImageData(scratch, 0, 0, 0, 0, width, height);
  context.setTransform(scale, 0, 0, scale, 0, 0);
  writeCaptions(context, scene, row);
}
