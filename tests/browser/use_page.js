// What a script of use_page.py can call. Keys and the mouse are the browser's own input events.

const faults = [];
addEventListener("error", (event) => faults.push(event.error?.stack ?? event.message));
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => faults.push(`asked for ${event.blockedURI}`));

/** When the first view had been drawn, in milliseconds from the start of the page's loading. */
const opened = new Promise((done) => addEventListener("load", done)).then(drawn).then(() => performance.now());

// The script and use_page.py take turns: the one asks for a step, and the other carries it out.
let turn;
let continueScript;
function takeTurn(action) {
  return new Promise((resolve, reject) => {
    turn = { resolve, reject };
    action();
  });
}
function begin(script) {
  const finish = (result) => (faults.length ? turn.reject(new Error(faults.join("\n"))) : turn.resolve({ result: result ?? null }));
  return takeTurn(() => opened.then(script).then(finish, (error) => turn.reject(new Error([...faults, error.stack].join("\n")))));
}
function resume() {
  return takeTurn(continueScript);
}
function ask(step) {
  return new Promise((resolve) => {
    continueScript = resolve;
    turn.resolve(step);
  });
}

/** Waits until the next frame is painted. */
function drawn() {
  return new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}
async function devtools(method, params) {
  await ask({ method, params });
  await drawn();
}
/** The address, once the page has brought it up to date, which it does after 100 ms. */
async function address() {
  await new Promise((done) => setTimeout(done, 100));
  return location.hash;
}

const all = (selector, root = document) => [...root.querySelectorAll(selector)].filter((element) => element.checkVisibility());
const texts = (selector, root) => all(selector, root).map((element) => element.textContent);
function one(selector, text = "") {
  const found = all(selector).find((element) => element.textContent.includes(text));
  if (!found) throw new Error(`no ${selector} has "${text}"`);
  return found;
}
/** The drawing in the timeline's row of this name. */
const plot = (name) => all(".timeline .rows > span").find((label) => label.title.split("\n")[0] === name).nextSibling;

async function go(hash) {
  const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
  location.hash = hash;
  await changed;
  await drawn();
}
/** Clicks a link, and waits for its view. */
async function follow(link) {
  const changed = new Promise((done) => addEventListener("hashchange", done, { once: true }));
  await click(link);
  await changed;
  await drawn();
}

async function key(name, modifiers = 0) {
  const code = { Tab: 9, Enter: 13, " ": 32, ArrowLeft: 37, ArrowRight: 39 }[name];
  const text = name === "Enter" ? "\r" : name.length === 1 ? name : undefined;
  const params = { key: name, windowsVirtualKeyCode: code, modifiers };
  await ask({ method: "Input.dispatchKeyEvent", params: { ...params, type: "keyDown", text } });
  await devtools("Input.dispatchKeyEvent", { ...params, type: "keyUp" });
}
async function search(text) {
  one("input").select();
  one("input").focus();
  await devtools("Input.insertText", { text });
}

/** `across` and `down` are shares of the element's width and height. */
function mouse(type, element, across, down, more) {
  const box = element.getClientRects()[0];
  const point = { x: box.left + across * box.width, y: box.top + down * box.height };
  return devtools("Input.dispatchMouseEvent", { type, ...point, ...more });
}
const leftButton = { button: "left", clickCount: 1 };
async function click(element, across = 0.5, down = 0.5) {
  element.scrollIntoView({ block: "nearest" });
  await mouse("mousePressed", element, across, down, leftButton);
  await mouse("mouseReleased", element, across, down, leftButton);
}
async function drag(element, from, to) {
  await mouse("mousePressed", element, from, 0.5, leftButton);
  await mouse("mouseMoved", element, to, 0.5, { button: "left", buttons: 1 });
  await mouse("mouseReleased", element, to, 0.5, leftButton);
}
async function wheel(element, across, deltaY) {
  const arrived = new Promise((done) => element.addEventListener("wheel", done, { once: true }));
  await mouse("mouseWheel", element, across, 0.5, { deltaX: 0, deltaY });
  await arrived;
  await drawn();
}
async function tooltipAt(element, across, down = 0.5) {
  element.scrollIntoView({ block: "nearest" });
  await mouse("mouseMoved", element, across, down);
  return texts(".tooltip").join();
}

const resize = (width, height) => devtools("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
const theme = (value) => devtools("Emulation.setEmulatedMedia", { features: [{ name: "prefers-color-scheme", value }] });
const screenshot = (file) => drawn().then(() => ask({ screenshot: file }));

function rgbaOf(colour) {
  const context = new OffscreenCanvas(1, 1).getContext("2d");
  context.fillStyle = colour;
  context.fillRect(0, 0, 1, 1);
  return [...context.getImageData(0, 0, 1, 1).data];
}

/** The legend's entries whose colours are in one column of a drawing. Stripes count as "not recorded". */
function statesAt(element, across) {
  const canvas = element.querySelector("canvas");
  const { data } = canvas.getContext("2d").getImageData(Math.floor(across * canvas.width), 0, 1, canvas.height);
  const column = Array.from({ length: canvas.height }, (_, y) => data.slice(4 * y, 4 * y + 4).join());
  return all(".legend > span")
    .filter((entry) => {
      const style = getComputedStyle(entry.firstChild);
      const isStriped = entry.firstChild.classList.contains("striped");
      return column.includes(rgbaOf(isStriped ? style.getPropertyValue("--colour-0") : style.backgroundColor).join());
    })
    .map((entry) => entry.textContent);
}

/** The lowest contrast of any text on show with its ground, as WCAG 2 defines it. */
function lowestContrast() {
  const known = new Map();
  const rgba = (colour) => known.get(colour) ?? known.set(colour, rgbaOf(colour)).get(colour);
  const luminance = (colour) =>
    [0.2126, 0.7152, 0.0722].reduce((sum, weight, channel) => {
      const value = rgba(colour)[channel] / 255;
      return sum + weight * (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
    }, 0.05);
  let lowest = [Infinity, ""];
  for (const element of all("body *")) {
    if (![...element.childNodes].some((node) => node instanceof Text && node.data.trim())) continue;
    let ground = element;
    while (rgba(getComputedStyle(ground).backgroundColor)[3] === 0) ground = ground.parentElement;
    const ratio = luminance(getComputedStyle(element).color) / luminance(getComputedStyle(ground).backgroundColor);
    if (Math.max(ratio, 1 / ratio) < lowest[0]) lowest = [Math.max(ratio, 1 / ratio), element.textContent];
  }
  return lowest;
}
