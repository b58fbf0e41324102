// Making elements. Text only ever enters the document as text.

/**
 * One of the page's tabs. Its toolbar stays in sight, and `show` makes it follow the address.
 * @typedef {{toolbar?: HTMLElement, body: HTMLElement, show?: () => void}} View
 */

/**
 * `make("p", "soft", "Two ", make("b", "", "words"))`
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 */
export function makeButton(text, action) {
  const button = make("button", "", text);
  button.addEventListener("click", action);
  return button;
}

/**
 * Buttons of which one is pressed. `press` shows which.
 * @param {string} label
 * @param {[value: string, text: string][]} choices
 * @param {(value: string) => void} choose
 */
export function makeChoice(label, choices, choose) {
  const buttons = choices.map(([value, text]) => makeButton(text, () => choose(value)));
  const element = make("span", "choice", ...buttons);
  element.setAttribute("role", "group");
  element.setAttribute("aria-label", label);
  /** @param {string} chosen */
  const press = (chosen) => {
    for (const [index, [value]] of choices.entries())
      buttons[index].setAttribute("aria-pressed", String(value === chosen));
  };
  return { element, press };
}

/**
 * A text with a button that copies it. It is also selected, for a browser that refuses.
 * @param {string} text
 */
export function makeCopyable(text) {
  const code = make("code", "", text);
  const button = makeButton("Copy", async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: press Ctrl+C";
    }
  });
  return make("span", "copyable", code, " ", button);
}

const tooltip = make("div", "tooltip");

/**
 * @param {HTMLElement} element
 * @param {(x: number, y: number) => string} describe It is given the position in the element, and
 *   returns "" where there is nothing to say.
 */
export function addTooltip(element, describe) {
  element.addEventListener("pointermove", (event) => {
    const box = element.getBoundingClientRect();
    const text = event.buttons ? "" : describe(event.clientX - box.left, event.clientY - box.top);
    if (!text) return tooltip.remove();
    tooltip.textContent = text;
    document.body.append(tooltip);
    const left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 20);
    const isBelow = event.clientY + tooltip.offsetHeight + 24 < innerHeight;
    const top = event.clientY + (isBelow ? 16 : -tooltip.offsetHeight - 8);
    tooltip.style.translate = `${Math.max(left, 0)}px ${top}px`;
  });
  element.addEventListener("pointerleave", () => tooltip.remove());
}

addEventListener("hashchange", () => tooltip.remove());
