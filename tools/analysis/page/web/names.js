// Showing a name. A long one appears in short, with a button that reveals the whole of it.

import { shortName, wholeName } from "./data.js";
import { make, makeButton, makeCopyable } from "./dom.js";
import { withLinks } from "./places.js";

/**
 * @param {import("./data.js").Name} name
 * @param {string} shown
 */
export function makeName(name, shown = shortName(name)) {
  const text = make("span", "", ...withLinks(shown));
  const element = make("span", "name", text);
  if (shown === wholeName(name)) return element;

  /** @type {HTMLElement | undefined} */
  let whole;
  const toggle = () => {
    whole?.remove();
    whole = whole ? undefined : element.appendChild(makeCopyable(wholeName(name)));
    button.setAttribute("aria-expanded", String(whole !== undefined));
  };
  const button = makeButton("", toggle);
  button.className = "reveal";
  button.title = "Show the whole name";
  button.setAttribute("aria-label", button.title);
  button.setAttribute("aria-expanded", "false");
  text.addEventListener("click", (event) => {
    if (event.target === text && getSelection()?.isCollapsed) toggle();
  });
  element.append(button);
  return element;
}

/**
 * A sentence in which kernels appear by their short forms.
 * @param {string} sentence
 * @param {[shortForm: string, whole: import("./data.js").Name][]} kernels
 * @returns {(Node | string)[]}
 */
export function withNames(sentence, kernels) {
  const [found] = kernels
    .filter(([form]) => sentence.includes(form))
    .sort(([first], [second]) => second.length - first.length);
  if (!found) return withLinks(sentence);
  const [form, name] = found;
  const start = sentence.indexOf(form);
  return [
    ...withNames(sentence.slice(0, start), kernels),
    makeName(name, form),
    ...withNames(sentence.slice(start + form.length), kernels),
  ];
}
