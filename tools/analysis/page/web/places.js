// Wherever a text has a file and a line, as in "solve (heat.c:42)", that is a link to the source.

import { makeLink } from "./address.js";
import { data } from "./data.js";

const PLACE = /([^\s(]+:\d+)/;

/**
 * A text has no folders, so two files that have one name may share a place.
 * @type {Map<string, {file: number, line: number}[]>}
 */
const sourcePlaces = new Map();
for (const [file, source] of (data.source?.files ?? []).entries())
  for (const { line, times } of source.lines) {
    const place = `${source.file.split(/[\s(/]/).at(-1)}:${line}`;
    if (times) sourcePlaces.set(place, [...linesAt(place), { file, line }]);
  }

/** @param {string} place */
export function linesAt(place) {
  return sourcePlaces.get(place) ?? [];
}

/**
 * Each "heat.c:42" in a text.
 * @param {string} text
 */
export function placesIn(text) {
  return text.split(PLACE).filter((_, index) => index % 2 === 1);
}

/**
 * Undefined if the page does not have that line.
 * @param {string} place
 * @param {string} text
 */
export function makeSourceLink(place, text = place) {
  return sourcePlaces.has(place) ? makeLink(text, { view: "source", at: place }) : undefined;
}

/**
 * @param {string} text
 * @returns {(Node | string)[]}
 */
export function withLinks(text) {
  return text.split(PLACE).map((part, index) => (index % 2 === 1 && makeSourceLink(part)) || part);
}
