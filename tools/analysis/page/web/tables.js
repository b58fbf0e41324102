// The view of all tables.

import { setting } from "./address.js";
import { data } from "./data.js";
import { make } from "./dom.js";
import { formatCount } from "./format.js";
import { makeSearchBox, matcherOf } from "./search.js";
import { makeTable } from "./table.js";

/** @returns {import("./dom.js").View} */
export function makeTablesView() {
  const tables = data.tables.map(makeTable);
  const isWhole = data.tables.every((table) => table.rows.length === table.total_rows);
  const status = make("span", "soft");
  status.setAttribute("role", "status");
  const nothing = make("p", "empty");

  const search = () => {
    const matcher = matcherOf(setting("q"));
    const count = tables.reduce((sum, table) => sum + table.search(matcher), 0);
    status.textContent = !matcher
      ? "A header sorts its table."
      : `${formatCount(count)} ${count === 1 ? "row matches" : "rows match"}.`;
    nothing.hidden = count !== 0;
    nothing.textContent = !matcher
      ? "No table has any rows."
      : `No row matches "${setting("q").trim()}".${
          isWhole
            ? ""
            : " The page holds only the first rows of its longest tables; --json has all."
        }`;
  };
  const { box, follow } = makeSearchBox("Search every table", search);
  return {
    toolbar: make("div", "toolbar", box, status),
    body: make("div", "", nothing, ...tables.map((table) => table.section)),
    show() {
      follow();
      search();
    },
  };
}
