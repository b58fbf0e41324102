// The view of a parallel run: its ranks against time, their traffic, and the efficiency figures.

import { data, wholeName } from "./data.js";
import { make } from "./dom.js";
import { onThemeChange } from "./palette.js";
import { makeRanks } from "./ranks.js";
import { makeTraffic } from "./traffic.js";

/** @type {Record<string, string | undefined>} */
const EFFICIENCY_SENTENCES = {
  host: "The share of all threads' time that goes to the program's own code.",
  mpi: "The share of the time that the average rank spends outside MPI. It is the product of the next two.",
  mpi_load_balance:
    "The average rank's work, as a share of the busiest rank's. If it is low, spread the work more evenly.",
  mpi_communication:
    "The share of the time that even the busiest rank spends outside MPI. If it is low, messages are slow, or the ranks take turns at being late.",
  openmp:
    "The share of the OpenMP threads' time in which they are not idle. It is the product of the next three.",
  openmp_serialisation:
    "What is left after the threads' idle time outside parallel regions. If it is low, too much of the code is serial.",
  openmp_load_balance:
    "What is left after the threads' waits for the busiest one in each region. If it is low, their work is uneven.",
  openmp_scheduling:
    "What is left after the waits that even a region's busiest thread has. If it is low, the regions or their chunks are too small.",
  offload: "The share of the host's time that is not spent in calls to a GPU's runtime.",
  gpu: "The share of the time in which the average GPU runs a kernel. It is the product of the next three.",
  gpu_load_balance: "The average GPU's kernel time, as a share of the busiest GPU's.",
  gpu_communication:
    "The share of the busiest GPU's busy time in which it runs kernels, and not only copies.",
  gpu_orchestration:
    "The share of the time in which the busiest GPU has anything to do. If it is low, the host does not keep it fed.",
};

export const efficiencyTable = data.tables.find(({ key }) => key === "efficiency");

/** @param {import("./data.js").Table} table */
function makeEfficiency(table) {
  const rows = table.rows.flatMap(([name, figure, cause]) => {
    if (typeof name !== "number" || !Array.isArray(figure) || typeof cause !== "number") return [];
    const metric = wholeName(name);
    const meter = Object.assign(make("meter"), {
      value: figure[1],
      low: 0.6,
      high: 0.8,
      optimum: 1,
    });
    meter.setAttribute("aria-label", metric);
    return make(
      "tr",
      "",
      make("td", metric.includes("_") ? "text factor" : "text metric", metric),
      make("td", "", figure[0], " ", meter),
      make("td", "text", EFFICIENCY_SENTENCES[metric] ?? `It is lowered by ${wholeName(cause)}.`),
    );
  });
  return make(
    "section",
    "efficiency",
    make("h2", "", "Efficiency"),
    make(
      "p",
      "soft",
      "100% is perfect. The lowest factor says what to improve first. In an MPI job, only the time between MPI's start and its end counts.",
    ),
    make("table", "", make("tbody", "", ...rows)),
  );
}

/** @returns {import("./dom.js").View} */
export function makeJobView() {
  const pictures = [
    ...(data.ranks && data.timeline ? [makeRanks(data.ranks, data.timeline)] : []),
    ...(data.traffic ? [makeTraffic(data.traffic)] : []),
  ];
  const sections = pictures.map((picture) => picture.section);
  if (efficiencyTable) sections.splice(1, 0, makeEfficiency(efficiencyTable));
  const body = make("div", "", ...sections);
  const show = () => {
    if (body.isConnected) for (const picture of pictures) picture.draw();
  };
  addEventListener("resize", show);
  onThemeChange(show);
  return { body, show };
}
