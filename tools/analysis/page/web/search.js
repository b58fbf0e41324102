// Searching whole names, also by a short form that was copied from a finding or a text report.

import { changeSettings, setting } from "./address.js";
import { shortName, wholeName } from "./data.js";
import { make } from "./dom.js";

/**
 * A short form leaves out parts of a name, so each of its words is looked for by itself. Undefined
 * if there is nothing to look for.
 * @param {string} query
 * @returns {((text: string) => boolean) | undefined}
 */
export function matcherOf(query) {
  const literal = query.trim().toLowerCase();
  if (!literal) return undefined;
  const words = literal.split(/\.\.\.|\s#\d+$|[\s<>,;()[\]]/).filter((word) => word !== "");
  // "heat.c:4" is not "heat.c:42".
  const patterns = (words.length ? words : [literal]).map(
    (word) => new RegExp(word.replace(/\W/g, "\\$&") + (/:\d+$/.test(word) ? "(?!\\d)" : ""), "i"),
  );
  return (text) => patterns.every((pattern) => pattern.test(text));
}

/** @param {import("./data.js").Name} name */
export function searchedText(name) {
  const whole = wholeName(name);
  return shortName(name) === whole ? whole : `${whole}\n${shortName(name)}`;
}

/**
 * A box that holds the address's setting "q". The key "/" moves to it.
 * @param {string} label
 * @param {() => void} search
 */
export function makeSearchBox(label, search) {
  const box = make("input");
  box.type = "search";
  box.placeholder = label;
  box.setAttribute("aria-label", label);
  box.addEventListener("input", () => {
    changeSettings({ q: box.value });
    search();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || !box.isConnected || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
  const follow = () => {
    if (box.value !== setting("q")) box.value = setting("q");
  };
  return { box, follow };
}
