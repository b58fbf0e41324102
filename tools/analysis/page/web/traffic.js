// The matrix of the messages between ranks.

import { changeSettings, setting } from "./address.js";
import { addTooltip, make, makeChoice } from "./dom.js";
import { formatBytes, formatCount, formatTime } from "./format.js";
import { COMPUTING, pixelOf, readPalette } from "./palette.js";

/** In the order of a cell's figures. */
const TRAFFIC_MEASURES = [
  { key: "", title: "Bytes", format: formatBytes },
  { key: "messages", title: "Messages", format: formatCount },
  { key: "wait", title: "Wait", format: formatTime },
];

/** @param {import("./data.js").Traffic} traffic */
export function makeTraffic(traffic) {
  const size = traffic.ranks_in_cell;
  const side = Math.ceil(traffic.rank_count / size);
  const cells = new Map(traffic.cells.map(([from, to, ...figures]) => [from * side + to, figures]));
  const canvas = Object.assign(make("canvas", "matrix"), { width: side, height: side });
  canvas.style.width = `min(${Math.min(48 * side, 512)}px, 100%)`;
  const scale = make("p", "soft");

  const draw = () => {
    const index = Math.max(
      TRAFFIC_MEASURES.findIndex(({ key }) => key === setting("traffic")),
      0,
    );
    const { key, format } = TRAFFIC_MEASURES[index];
    choice.press(key);
    const most = Math.max(...[...cells.values()].map((figures) => figures[index]));
    scale.textContent = `The strongest colour stands for ${format(most)}. Point at a cell for its figures.`;
    const { colours, panel } = readPalette();
    const image = new ImageData(side, side);
    const pixels = new Uint32Array(image.data.buffer).fill(pixelOf(panel));
    // The faintest colour is still plain to see, so that no pair that has traffic looks empty.
    for (const [place, figures] of cells)
      if (figures[index])
        pixels[place] = pixelOf(panel, colours[COMPUTING], 0.2 + (0.8 * figures[index]) / most);
    canvas.getContext("2d")?.putImageData(image, 0, 0);
  };
  const choice = makeChoice(
    "What the matrix shows",
    TRAFFIC_MEASURES.map(({ key, title }) => [key, title]),
    (value) => {
      changeSettings({ traffic: value });
      draw();
    },
  );

  /** @param {number} cell */
  const ranksOf = (cell) =>
    size === 1
      ? `rank ${cell}`
      : `ranks ${cell * size} to ${Math.min((cell + 1) * size, traffic.rank_count) - 1}`;
  addTooltip(canvas, (x, y) => {
    const [from, to] = [y, x].map((at) =>
      Math.min(Math.floor((at / canvas.offsetWidth) * side), side - 1),
    );
    const figures = cells.get(from * side + to);
    const lines = TRAFFIC_MEASURES.map(
      ({ title, format }, index) => `${title}: ${format(figures?.[index] ?? 0)}`,
    );
    return [
      `from ${ranksOf(from)}, to ${ranksOf(to)}`,
      ...(figures ? lines : ["No message is listed."]),
    ].join("\n");
  });

  const last = traffic.rank_count - 1;
  const help = [
    "Each row is a sender and each column a receiver of point-to-point messages; collectives are not in it. The tables have each pair.",
    size > 1 ? `A cell adds up ${size} senders and ${size} receivers.` : "",
    traffic.bytes_left_out
      ? `Further pairs, with ${formatBytes(traffic.bytes_left_out)} in all, are not listed.`
      : "",
  ];
  const section = make(
    "section",
    "",
    make("h2", "", "Traffic between ranks"),
    make("p", "soft", help.join(" ")),
    make("div", "toolbar", choice.element),
    make(
      "div",
      "matrix-frame",
      make("span", "soft receivers", `to rank 0 \u2192 ${last}`),
      make("span", "soft senders", `from rank 0 \u2192 ${last}`),
      canvas,
    ),
    scale,
  );
  return { section, draw };
}
