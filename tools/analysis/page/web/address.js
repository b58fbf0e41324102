// The address holds the view, as in "#view=timeline&from=1500&to=9000", so that it can be shared.

import { make } from "./dom.js";

/** @typedef {Record<string, string | number | undefined>} Settings */

let address = new URLSearchParams(location.hash.slice(1));
let addressTimer = 0;
/** What the browser had when the page last looked at the address, or changed it. */
let knownHash = location.hash;

/** Call it first whenever the address has changed. */
export function readAddress() {
  clearTimeout(addressTimer);
  knownHash = location.hash;
  address = new URLSearchParams(knownHash.slice(1));
}

function writeAddress() {
  // A link has been followed, and the page is about to hear of it.
  if (location.hash !== knownHash) return;
  history.replaceState(null, "", currentAddress());
  knownHash = location.hash;
}

export function currentAddress() {
  return `#${address}`;
}

/** @param {string} key */
export function setting(key) {
  return address.get(key) ?? "";
}

/**
 * @param {string} key
 * @param {number} usual For a setting that is missing, or no number.
 */
export function numberSetting(key, usual) {
  const value = Number.parseFloat(setting(key));
  return Number.isFinite(value) ? value : usual;
}

/**
 * Nanoseconds, or a time with its unit, such as "6.9s". It is NaN if the setting is neither.
 * @param {string} key
 */
export function timeSetting(key) {
  const [, number, unit] = setting(key).match(/^(-?[\d.]+)(ns|us|ms|s|)$/) ?? [];
  return Number(number) * 1000 ** Math.max(["ns", "us", "ms", "s"].indexOf(unit), 0);
}

/**
 * @param {URLSearchParams} target
 * @param {Settings} settings An empty one is removed.
 */
function withSettings(target, settings) {
  for (const [key, value] of Object.entries(settings)) {
    if (value === undefined || value === "") target.delete(key);
    else target.set(key, String(value));
  }
  return target;
}

/**
 * Adds no step to the history. A browser refuses many changes in a row, so they are gathered.
 * @param {Settings} settings
 */
export function changeSettings(settings) {
  withSettings(address, settings);
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 100);
}

/** Makes the next change a step in the history, so that the Back button undoes it. */
export function addHistoryStep() {
  writeAddress();
  history.pushState(null, "", currentAddress());
}

/** @param {Settings} settings */
export function addressOf(settings) {
  return `#${withSettings(new URLSearchParams(), settings)}`;
}

/**
 * @param {string} text
 * @param {Settings} settings
 */
export function makeLink(text, settings) {
  const link = make("a", "", text);
  link.href = addressOf(settings);
  return link;
}
