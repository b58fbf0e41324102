// Drawing one row of the timeline. It sets pixels, so its time depends on the row's size and hardly
// on how many items are in view.

import { COLOUR_NAMES, inkOn, isOnStripe, NOT_RECORDED, pixelOf } from "./palette.js";
import { captionOf, coarseShare, firstFrom, isWithin } from "./timeline_rows.js";

/**
 * @typedef {import("./timeline_rows.js").Row} Row
 * @typedef {{timeline: import("./data.js").Timeline, palette: import("./palette.js").Palette,
 *   from: number, to: number, width: number}} Scene
 * @typedef {{pixels: Uint32Array, width: number, height: number, perNs: number}} Surface
 */

export const LANE_HEIGHT = 18;
const NARROWEST_CAPTION = 28;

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
 */
function stripeColumn({ pixels, width }, { palette }, x, bottom) {
  const stripe = pixelOf(palette.colours[NOT_RECORDED]);
  for (let y = 0; y < bottom; ++y) if (isOnStripe(x, y)) pixels[y * width + x] = stripe;
}

/**
 * How much of each column of pixels each colour has.
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Row} row
 */
function sharesOfColumns({ width, perNs }, { timeline, from, to }, row) {
  const count = COLOUR_NAMES.length;
  const shares = new Float32Array(width * count);
  const known = new Float32Array(width);
  const [lane] = row.lanes;
  for (let index = firstFrom(lane, from); lane.begins[index] < to; ++index) {
    const [colour] = timeline.labels[lane.labels[index]];
    const left = Math.max((lane.begins[index] - from) * perNs, 0);
    const right = Math.min((lane.ends[index] - from) * perNs, width);
    for (let x = Math.floor(left); x < right; ++x) {
      const share = Math.min(right, x + 1) - Math.max(left, x);
      shares[x * count + colour] += share;
      known[x] += share;
    }
  }
  for (let x = 0; x < width; ++x) {
    const [begin, end] = [from + x / perNs, Math.min(from + (x + 1) / perNs, to)];
    if (known[x] > 0.999 || isWithin(timeline.detail, begin, end)) continue;
    known[x] = 0;
    for (const { colour, steps } of row.track.colours) {
      shares[x * count + colour] = coarseShare(timeline, steps, begin, end);
      known[x] += shares[x * count + colour];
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
  const { shares, known } = sharesOfColumns(surface, scene, row);
  const colours = row.track.colours.map(({ colour }) => colour);
  const pixels = colours.map((colour) => pixelOf(scene.palette.colours[colour]));
  const isFinding = row.track.kind === "finding";
  for (let x = 0; x < surface.width; ++x) {
    // The coarse picture's shares are rounded, and need not add up exactly.
    const whole = known[x] > 0.95 ? known[x] : 1;
    let bottom = surface.height;
    for (let index = 0, sum = 0; index < colours.length; ++index) {
      sum += shares[x * COLOUR_NAMES.length + colours[index]] / whole;
      const height = Math.max(Math.round(sum * surface.height), isFinding && sum > 0 ? 2 : 0);
      const top = Math.max(surface.height - height, 0);
      fillBox(surface, x, x + 1, top, bottom, pixels[index]);
      bottom = top;
    }
    if (!isFinding) stripeColumn(surface, scene, x, bottom);
  }
}

/**
 * @param {Surface} surface
 * @param {Scene} scene
 * @param {Row} row
 */
function paintBehindSpans(surface, scene, row) {
  /** @param {import("./data.js").Stretch[]} stretches */
  const columnsIn = (stretches) => {
    const isInside = new Uint8Array(surface.width);
    for (const stretch of stretches) {
      const [left, right] = stretch.map((time) => Math.max((time - scene.from) * surface.perNs, 0));
      isInside.fill(1, Math.floor(left), Math.ceil(right));
    }
    return isInside;
  };
  const [isRecorded, isDetailed] = [columnsIn(row.recorded), columnsIn(scene.timeline.detail)];
  const shade = pixelOf(scene.palette.panel, scene.palette.ink, 0.1);
  for (let x = 0; x < surface.width; ++x) {
    if (!isRecorded[x]) stripeColumn(surface, scene, x, surface.height);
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
    [column, covered] = [-1, 0];
  };
  for (let index = firstFrom(lane, from); lane.begins[index] <= to; ++index) {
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
    for (let index = firstFrom(lane, from); lane.begins[index] < to; ++index) {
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

  const image = context.createImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(scene.palette.panel));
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
  context.putImageData(image, 0, 0);
  context.setTransform(scale, 0, 0, scale, 0, 0);
  writeCaptions(context, scene, row);
}
