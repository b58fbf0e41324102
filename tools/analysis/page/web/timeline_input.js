// Zooming and panning the timeline, by mouse and by keyboard.

/** @typedef {import("./timeline_rows.js").Span} Span */

const SHORTEST_SPAN = 50;
const DRAG_PIXELS = 4;

/** The stretch that is in view. It never leaves the run. */
export class Viewport {
  /**
   * @param {number} duration
   * @param {() => void} onChange
   */
  constructor(duration, onChange) {
    this.duration = Math.max(duration, SHORTEST_SPAN);
    this.onChange = onChange;
    this.from = 0;
    this.to = this.duration;
  }

  /** @param {Span} span */
  show({ from, to }) {
    const length = Math.min(Math.max(to - from, SHORTEST_SPAN), this.duration);
    this.from = Math.min(Math.max((from + to - length) / 2, 0), this.duration - length);
    this.to = this.from + length;
    this.onChange();
  }

  showAll() {
    this.show({ from: 0, to: this.duration });
  }

  /**
   * Shows a stretch with as much again on either side.
   * @param {number} begin
   * @param {number} end
   */
  showAround(begin, end) {
    this.show({ from: 2 * begin - end, to: 2 * end - begin });
  }

  /** @param {number} share Of the width. */
  timeAt(share) {
    return this.from + share * (this.to - this.from);
  }

  /**
   * @param {number} factor Above 1 it zooms in.
   * @param {number} share The place that stays where it is.
   */
  zoom(factor, share = 0.5) {
    const length = Math.max((this.to - this.from) / factor, SHORTEST_SPAN);
    const from = this.timeAt(share) - share * length;
    this.show({ from, to: from + length });
  }

  /** @param {number} share Of the width. */
  pan(share) {
    this.show({ from: this.timeAt(share), to: this.timeAt(1 + share) });
  }
}

/**
 * @param {HTMLElement} element
 * @param {MouseEvent} event
 */
export function shareAcross(element, event) {
  const box = element.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

/**
 * Calls `drag` while the mouse is dragged from the element, or else `click` when it is released.
 * @param {HTMLElement} element
 * @param {(start: PointerEvent, last: PointerEvent, now: PointerEvent) => void} drag
 * @param {(event: PointerEvent) => void} click
 */
function followDrags(element, drag, click) {
  element.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    element.setPointerCapture(start.pointerId);
    let last = start;
    element.onpointermove = (now) => {
      const distance = Math.hypot(now.clientX - start.clientX, now.clientY - start.clientY);
      if (last === start && distance < DRAG_PIXELS) return;
      drag(start, last, now);
      last = now;
    };
    element.onlostpointercapture = () => {
      element.onpointermove = null;
      if (last === start) click(start);
    };
  });
}

/**
 * The wheel zooms, and a drag pans.
 * @param {HTMLElement} plot
 * @param {Viewport} viewport
 * @param {(event: PointerEvent) => void} click
 */
export function listenOnPlot(plot, viewport, click) {
  /** @param {WheelEvent} event */
  const onWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      viewport.pan((pixels * (event.deltaX || event.deltaY)) / plot.clientWidth);
    else viewport.zoom(2 ** ((-pixels * event.deltaY) / 200), shareAcross(plot, event));
  };
  plot.addEventListener("wheel", onWheel, { passive: false });
  followDrags(
    plot,
    (_, last, now) => {
      viewport.pan((last.clientX - now.clientX) / plot.clientWidth);
      scrollBy(0, last.clientY - now.clientY);
    },
    click,
  );
}

/**
 * A drag chooses a stretch of the whole run, and a click moves the view there.
 * @param {HTMLElement} strip
 * @param {Viewport} viewport
 */
export function listenOnOverview(strip, viewport) {
  /** @param {MouseEvent} event */
  const timeOf = (event) => Math.min(Math.max(shareAcross(strip, event), 0), 1) * viewport.duration;
  followDrags(
    strip,
    (start, _, now) => {
      const [from, to] = [timeOf(start), timeOf(now)].sort((first, second) => first - second);
      viewport.show({ from, to });
    },
    (event) => viewport.pan((timeOf(event) - viewport.timeAt(0.5)) / (viewport.to - viewport.from)),
  );
}

/**
 * @param {HTMLElement} body The keys work while it is on show.
 * @param {Viewport} viewport
 * @param {Record<string, () => void>} moreKeys
 */
export function listenToKeys(body, viewport, moreKeys) {
  /** @type {[keys: string[], action: () => void][]} */
  const actions = [
    [["w", "+", "="], () => viewport.zoom(1.5)],
    [["s", "-"], () => viewport.zoom(1 / 1.5)],
    [["a", "arrowleft"], () => viewport.pan(-0.15)],
    [["d", "arrowright"], () => viewport.pan(0.15)],
    [["0"], () => viewport.showAll()],
  ];
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const action = actions.find(([keys]) => keys.includes(key))?.[1] ?? moreKeys[key];
    if (!action || !body.isConnected || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}
