// Figures that the page works out itself, written as the text report writes its own.

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units
 */
function scaled(value, step, units) {
  let unit = 0;
  let size = value;
  for (; Math.abs(size) >= 999.5 && unit + 1 < units.length; ++unit) size /= step;
  const decimals = unit === 0 || Math.abs(size) >= 99.95 ? 0 : Math.abs(size) >= 9.995 ? 1 : 2;
  return `${size.toFixed(decimals)} ${units[unit]}`;
}

/** @param {number} ns */
export function formatTime(ns) {
  return scaled(ns, 1000, ["ns", "us", "ms", "s"]);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number} count */
export function formatCount(count) {
  return count.toLocaleString("en");
}

/** @param {number} share */
export function formatShare(share) {
  return `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
}

/**
 * A moment, with enough digits to tell it from one that is `resolution` later.
 * @param {number} ns
 * @param {number} resolution
 * @param {number} largest The moment that decides the unit.
 */
export function formatMoment(ns, resolution, largest = ns) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(Math.abs(largest), 1)) / 3));
  const decimals = 3 * power - Math.floor(Math.log10(Math.max(resolution, 1)));
  return `${(ns / 1000 ** power).toFixed(Math.max(decimals, 0))} ${["ns", "us", "ms", "s"][power]}`;
}

/** @param {string} text */
export function capitalised(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}
