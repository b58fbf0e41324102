// The page's tabs. Each view is made when it is first shown.

import { currentAddress, makeLink, readAddress, setting } from "./address.js";
import { data, isComparison } from "./data.js";
import { make } from "./dom.js";
import { makeFlameView } from "./flame.js";
import { efficiencyTable, makeJobView } from "./job.js";
import { makeSourceView } from "./source.js";
import { makeSummaryView } from "./summary.js";
import { makeTablesView } from "./tables.js";
import { makeTimelineView } from "./timeline.js";

/** @typedef {import("./dom.js").View} View */

/** @type {{key: string, link: HTMLAnchorElement, makeView: () => View, view?: View}[]} */
const tabs = [];

/**
 * @param {string} key
 * @param {string} title
 * @param {() => View} makeView
 */
function addTab(key, title, makeView) {
  tabs.push({ key, makeView, link: makeLink(title, { view: key }) });
}

const { timeline: timelineData, source: sourceData } = data;
addTab("summary", "Summary", makeSummaryView);
if (timelineData?.groups.length)
  addTab("timeline", "Timeline", () => makeTimelineView(timelineData));
addTab("flame", "Flame graph", makeFlameView);
if (sourceData) addTab("source", "Source", () => makeSourceView(sourceData));
if (data.ranks || data.traffic || efficiencyTable)
  addTab("job", data.ranks ? "Ranks" : "Efficiency", makeJobView);
addTab("tables", "Tables", makeTablesView);

const navigation = make(
  "nav",
  "",
  make("h1", "", data.summary.title),
  ...tabs.map((tab) => tab.link),
);
const pageHeader = make("header", "", navigation);
const pageBody = make("main");
let currentTab = tabs[0];

function followAddress() {
  // A tab comes back as it was left.
  if (currentTab.view && currentTab.key === setting("view"))
    currentTab.link.href = currentAddress();
  readAddress();
  currentTab = tabs.find((tab) => tab.key === setting("view")) ?? tabs[0];
  currentTab.view ??= currentTab.makeView();
  for (const { link } of tabs)
    link.setAttribute("aria-current", link === currentTab.link ? "page" : "false");
  navigation.nextSibling?.remove();
  pageHeader.append(currentTab.view.toolbar ?? "");
  pageBody.replaceChildren(currentTab.view.body);
  keepFocusInSight();
  scrollTo(0, 0);
  currentTab.view.show?.();
}

/** The browser then scrolls whatever gets the focus to below the header, not under it. */
function keepFocusInSight() {
  document.documentElement.style.scrollPaddingTop = `${pageHeader.offsetHeight + 8}px`;
}

document.title = `${data.summary.title} - Keel ${isComparison ? "comparison" : "report"}`;
document.body.append(pageHeader, pageBody);
addEventListener("hashchange", followAddress);
new ResizeObserver(keepFocusInSight).observe(pageHeader);
followAddress();
