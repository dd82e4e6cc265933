// The list of runs, which follows live.

import { ask } from "./api.js";
import { el, fill } from "./dom.js";
import { counted, number, time } from "./format.js";
import { hostOf, loader, menu, shares } from "./parts.js";
import { address, restarter } from "./view.js";

/** @param {import("./view.js").View} view */
export async function runs(view) {
  const [results, restart] = [el("div"), restarter(view.signal)];
  const show = () => list(view, results, restart());
  const [{ hosts }] = await Promise.all([ask("names", {}, view.signal), show()]);
  /** @type {[string | undefined, string][]} */
  const options = [[undefined, "Any host"], ...hosts.map((host) => /** @type {[string, string]} */ ([host, host]))];
  const hostMenu = (hosts.length > 0 || view.values.host) && menu(view, { key: "host", label: "Host", options }, show);
  fill(view.root, el("div.heading", el("h1", "Runs"), hostMenu), results);
}

/**
 * @param {import("./view.js").View} view
 * @param {HTMLElement} results
 * @param {AbortSignal} signal
 */
async function list(view, results, signal) {
  const { host } = view.values;
  const rows = el("div.card.rows", { "data-empty": "No runs yet. Each conversation or start of a server is one." });
  /** @type {Map<string, RunSummary>} */
  const known = new Map();
  /** @type {string | null} */
  let after = null;

  /** @param {RunSummary[]} runs */
  const take = (runs) => {
    const changed = runs.filter((run) => JSON.stringify(run) !== JSON.stringify(known.get(run.run)));
    for (const run of changed) known.set(run.run, run);
    if (changed.length > 0) fill(rows, [...known.values()].sort((a, b) => b.ended.localeCompare(a.ended)).map(row));
  };
  const loadOlder = async () => {
    const page = await ask("runs", { host, after }, signal);
    take(page.runs);
    after = page.next;
    more.hidden = !after;
  };
  const more = loader("Show older runs", loadOlder);
  // A scan adds runs of the past, which may lie beyond the first page.
  const follow = async () => {
    const page = await ask("runs", { host }, signal);
    if (!after && page.next && !known.has(page.next)) [after, more.hidden] = [page.next, false];
    take(page.runs);
  };

  await loadOlder();
  fill(results, rows, more);
  view.every(2, follow, signal);
}

/**
 * How many of a run's calls failed.
 * @param {RunSummary} run
 */
export function failureTags({ failed, hidden_failures }) {
  return [
    failed > 0 && el("span.tag", `${number(failed)} failed`),
    hidden_failures > 0 && el("span.tag.caught", `${number(hidden_failures)} hidden`),
  ];
}

/** @param {RunSummary} run */
function row(run) {
  return el(
    "a.row",
    { href: address("run", { id: run.run }) },
    time(run.ended),
    shares(run),
    el(
      "span.what",
      el("span.line", el("b", run.task ?? run.server ?? hostOf(run.run) ?? "Run")),
      el("code.line.faint", run.run),
    ),
    el("span.tags", failureTags(run)),
    el("span.faint.figure", counted(run.calls, "call")),
  );
}
