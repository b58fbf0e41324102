// The colours of states. Their numbers are those of page/colours.hpp, and page.css has their values.

import { make } from "./dom.js";

export const COLOUR_NAMES = [
  "not recorded",
  "computing",
  "in a runtime",
  "waiting for a GPU",
  "waiting for threads",
  "waiting for tasks",
  "waiting for a lock",
  "communicating",
  "blocked",
  "kernel",
  "communication kernel",
  "copy",
  "GPU idle",
  "without a core",
  "waiting, for what is not known",
  "start-up",
  "range",
  "other span",
  "where a finding applies",
  "launching",
];
export const NOT_RECORDED = 0;
export const COMPUTING = 1;
export const COMMUNICATING = 7;

/** @typedef {[red: number, green: number, blue: number]} Rgb */

/**
 * @param {string} variable
 * @returns {Rgb}
 */
function rgbOf(variable) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(variable).trim();
  const value = Number.parseInt(hex.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/**
 * A pixel of an ImageData, as one number.
 * @param {Rgb} first
 * @param {Rgb} second
 * @param {number} share Of the second colour.
 */
export function pixelOf(first, second = first, share = 0) {
  const red = first[0] + share * (second[0] - first[0]);
  const green = first[1] + share * (second[1] - first[1]);
  const blue = first[2] + share * (second[2] - first[2]);
  return 0xff000000 | (blue << 16) | (green << 8) | red;
}

/**
 * Black or white, whichever has more contrast with the colour.
 * @param {Rgb} rgb
 */
export function inkOn(rgb) {
  const [red, green, blue] = rgb.map((channel) => (channel / 255) ** 2.2);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.179 ? "#000" : "#fff";
}

/** The colours of the light or the dark theme, whichever is in force. */
export function readPalette() {
  return {
    colours: COLOUR_NAMES.map((_, colour) => rgbOf(`--colour-${colour}`)),
    page: rgbOf("--page"),
    panel: rgbOf("--panel"),
    ink: rgbOf("--ink"),
  };
}
/** @typedef {ReturnType<typeof readPalette>} Palette */

/** @param {() => void} redraw */
export function onThemeChange(redraw) {
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

/**
 * Whether a pixel is on one of the stripes that mark what was not recorded.
 * @param {number} x
 * @param {number} y
 */
export function isOnStripe(x, y) {
  return (x + y) % 7 === 0;
}

/** @param {number} colour */
export function makeSwatch(colour) {
  const swatch = make("span", colour === NOT_RECORDED ? "swatch striped" : "swatch");
  if (colour !== NOT_RECORDED) swatch.style.background = `var(--colour-${colour})`;
  return swatch;
}

/** @param {number[]} colours */
export function makeLegend(colours) {
  const entries = colours.map((colour) =>
    make("span", "", makeSwatch(colour), COLOUR_NAMES[colour]),
  );
  return make("div", "legend", ...entries);
}
