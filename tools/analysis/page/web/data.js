// The data that Keel writes into the page. All times are in nanoseconds.

/**
 * @typedef {number} Name An index of `data.names`. The name with index 0 is empty.
 * @typedef {[text: string, value: number]} Figure
 * @typedef {Figure | Name | null} Cell It is null if the value is not known.
 * @typedef {[begin: number, end: number]} Stretch
 *
 * @typedef {{key: string, title: string, is_text: boolean, is_name: boolean}} Column
 * @typedef {{key: string, title: string, footer: string, total_rows: number, columns: Column[],
 *   rows: Cell[][]}} Table
 *
 * @typedef {{kind: string, time: Figure, share: string, what: string, where: string,
 *   advice: string, also: string, kernels: [shortForm: string, whole: Name][]}} Finding
 * @typedef {{state: string, colour: number, time: Figure, share: number, place?: Name,
 *   name?: Name}} Part A row of the breakdown, or all the rows of one state.
 * @typedef {{heading: string, facts: [heading: string, text: string][]}} Run
 * @typedef {{title: string, runs: Run[], failures: string[], gaps: string[], notices: string[],
 *   verdict?: string, findings?: Finding[], no_finding?: string, breakdown?: Part[],
 *   states?: Part[]}} Summary Only a comparison has a verdict, and it has none of the rest.
 */

/**
 * The timeline's times count from its `begin_ns`, which counts from the start of the trace.
 *
 * @typedef {object} Track
 * @property {"states" | "samples" | "finding" | "spans"} kind
 * @property {Name} name
 * @property {number[]} items Three numbers for each: the time since the last one's end, which may
 *   be negative, its length, and the index of its label.
 * @property {{colour: number, total: Figure, steps: string}[]} colours The coarse picture, with a
 *   letter for each step: see `shareOf`.
 *
 * @typedef {{name: Name, rank: number, recorded: Stretch[], tracks: Track[]}} Group
 *
 * @typedef {object} Timeline
 * @property {number} begin_ns
 * @property {number} duration_ns
 * @property {number} step_ns
 * @property {Stretch[]} detail Where the tracks have every item.
 * @property {number} long_ns Elsewhere they have those that are at least this long.
 * @property {[colour: number, name: Name, place: Name][]} labels
 * @property {Track} path
 * @property {Group[]} groups
 * @property {({group: number, begin_ns: number, end_ns: number} | null)[]} focus For each finding.
 * @property {number} processes_left_out
 * @property {number} tracks_left_out
 * @property {string} export_command
 */

/**
 * @typedef {object} Flame
 * @property {[name: Name, place: Name, kind: number][]} frames
 * @property {number[][]} nodes Each has its parent (from 1, or 0 for none), its frame, its own
 *   time, and in a comparison its own time in the old run.
 * @typedef {"cpu" | "waiting" | "gpu"} Measure
 *
 * @typedef {{line: number, text?: string, function?: Name, times?: (Figure | null)[]}} SourceLine
 * @typedef {{file: string, remark: string, lines: SourceLine[]}} SourceFile
 *
 * @typedef {[rank: number, share: number, steps: string]} RankRow
 * @typedef {{step_ns: number, rank_count: number, rows: RankRow[]}} Ranks
 * @typedef {{rank_count: number, ranks_in_cell: number, bytes_left_out: number,
 *   cells: [from: number, to: number, bytes: number, messages: number, wait: number][]}} Traffic
 *
 * @typedef {object} Data
 * @property {(string | [whole: string, shortForm: string])[]} names
 * @property {Summary} summary
 * @property {Table[]} tables
 * @property {Record<Measure, Flame>} flames
 * @property {Timeline} [timeline]
 * @property {{files: SourceFile[], lines_left_out: number}} [source]
 * @property {Ranks | null} [ranks]
 * @property {Traffic | null} [traffic]
 */

/** @type {Data} */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

export const isComparison = data.summary.verdict !== undefined;

/** @param {Name} name */
export function wholeName(name) {
  const entry = data.names[name];
  return typeof entry === "string" ? entry : entry[0];
}

/** @param {Name} name */
export function shortName(name) {
  const entry = data.names[name];
  return typeof entry === "string" ? entry : entry[1];
}

/**
 * A letter is a share in fiftieths, from "(" to "Z". This gives a negative number for a space,
 * which stands for a share that is not known, and NaN past the end.
 * @param {string} letters
 * @param {number} step
 */
export function shareOf(letters, step) {
  return (letters.charCodeAt(step) - "(".charCodeAt(0)) / 50;
}
