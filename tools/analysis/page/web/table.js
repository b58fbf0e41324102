// One table, of Keel's own or of any plugin, that can be sorted and searched.

import { changeSettings, setting } from "./address.js";
import { wholeName } from "./data.js";
import { make, makeButton } from "./dom.js";
import { formatCount } from "./format.js";
import { makeName } from "./names.js";
import { searchedText } from "./search.js";

/** @typedef {import("./data.js").Cell} Cell */

const FIRST_ROWS = 12;
const MORE_ROWS = 500;
const collator = new Intl.Collator("en", { numeric: true });

/**
 * What is not known comes last in either direction.
 * @param {Cell} first
 * @param {Cell} second
 * @param {number} direction
 */
function compareCells(first, second, direction) {
  if (first === null || second === null) return Number(first === null) - Number(second === null);
  if (Array.isArray(first) && Array.isArray(second)) return direction * (first[1] - second[1]);
  /** @param {NonNullable<Cell>} cell */
  const text = (cell) => (Array.isArray(cell) ? cell[0] : wholeName(cell));
  return direction * collator.compare(text(first), text(second));
}

/** @param {import("./data.js").Column} column */
function classOfColumn(column) {
  return column.is_name ? "text names" : column.is_text ? "text" : "";
}

/**
 * In a comparison, what got slower stands out.
 * @param {import("./data.js").Name} name
 * @param {import("./data.js").Column} column
 */
function makeText(name, column) {
  const isSlower = column.key === "verdict" && wholeName(name) === "slower";
  return isSlower ? make("b", "warning", "slower") : makeName(name);
}

/** @param {Cell[]} row */
function textOfRow(row) {
  return row.map((cell) => (typeof cell === "number" ? searchedText(cell) : cell?.[0])).join("\n");
}

/**
 * Where the columns do not fit side by side, each row's name goes above its figures.
 * @param {HTMLTableElement} table
 */
function fitTable(table) {
  table.classList.remove("stacked");
  table.classList.toggle("stacked", table.offsetWidth > (table.parentElement?.clientWidth ?? 0));
}

/** @param {import("./data.js").Table} table */
export function makeTable(table) {
  const sortKey = `sort.${table.key}`;
  let limit = FIRST_ROWS;
  /** @type {((text: string) => boolean) | undefined} */
  let matches;

  const headers = table.columns.map((column) => {
    const button = makeButton(column.title, () => {
      const [first, second] = column.is_text ? ["", "-"] : ["-", ""];
      const isFirst = setting(sortKey) !== first + column.key;
      changeSettings({ [sortKey]: (isFirst ? first : second) + column.key });
      draw();
    });
    button.title = `Sort by ${column.title}`;
    const header = make("th", classOfColumn(column), button);
    header.scope = "col";
    header.dataset.key = column.key;
    return header;
  });
  const body = make("tbody");
  const element = make("table", "figures", make("thead", "", make("tr", "", ...headers)), body);
  const more = makeButton("", () => {
    limit += MORE_ROWS;
    draw();
  });
  const section = make("section", "", make("h2", "", table.title), make("div", "", element));
  section.id = table.key;
  section.append(make("p", "", more), make("p", "soft", table.footer));
  if (table.total_rows > table.rows.length) {
    const counts = `${formatCount(table.rows.length)} of ${formatCount(table.total_rows)}`;
    section.append(make("p", "soft", `The page holds the first ${counts} rows; --json has all.`));
  }

  function draw() {
    const rows = table.rows.filter((row) => !matches || matches(textOfRow(row)));
    for (const [index, { key }] of table.columns.entries()) {
      const direction = setting(sortKey) === key ? 1 : setting(sortKey) === `-${key}` ? -1 : 0;
      headers[index].setAttribute("aria-sort", ["descending", "none", "ascending"][direction + 1]);
      if (direction) rows.sort((a, b) => compareCells(a[index], b[index], direction));
    }
    /** @type {(cell: Cell, index: number) => HTMLElement} */
    const makeCell = (cell, index) =>
      make(
        "td",
        classOfColumn(table.columns[index]) + (cell === null ? " unknown" : ""),
        typeof cell === "number" ? makeText(cell, table.columns[index]) : (cell?.[0] ?? "-"),
      );
    body.replaceChildren(
      ...rows.slice(0, limit).map((row) => make("tr", "", ...row.map(makeCell))),
    );
    section.hidden = rows.length === 0;
    more.hidden = rows.length <= limit;
    more.textContent = `Show more of the ${formatCount(rows.length)} rows`;
    fitTable(element);
    return rows.length;
  }
  addEventListener("resize", () => element.isConnected && fitTable(element));

  /**
   * Shows the rows that match, and returns how many do.
   * @param {((text: string) => boolean) | undefined} matcher
   */
  const search = (matcher = undefined) => {
    matches = matcher;
    limit = FIRST_ROWS;
    return draw();
  };
  return { section, search };
}
