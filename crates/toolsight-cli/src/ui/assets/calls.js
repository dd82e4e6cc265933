// The list of calls, which can be narrowed and searched, and follows live.

import { ask, attempt } from "./api.js";
import { callRow, unsettled } from "./call_row.js";
import { afterTyping, el, fill } from "./dom.js";
import { counted, time } from "./format.js";
import { loader, menu } from "./parts.js";
import { restarter } from "./view.js";

/** @typedef {import("./view.js").View} View */
/** @typedef {Parameters<typeof menu>[1]} Choice */

const STATUSES = `ok partial empty not_found invalid_input unauthorized denied rate_limited timeout unavailable
  bad_output error unknown`.split(/\s+/);
const FULL_PAGE = 50;
/** Past this many rows, a live list starts again from the newest. It waits while the reader is further down. */
const MOST_ROWS = 2000;

/** @param {View} view */
export async function calls(view) {
  const [results, coverage, restart] = [el("div"), el("p.faint.coverage"), restarter(view.signal)];
  const live = el("input", { type: "checkbox", checked: true });
  const names = await ask("names", {}, view.signal);
  const show = () => {
    fill(coverage, view.values.search && searchLimits(names.long_records));
    return list(view, results, restart(), () => live.checked && show);
  };
  const oninput = afterTyping(() => {
    view.set({ search: search.value || undefined });
    attempt(show);
  });
  const search = el("input", {
    type: "search",
    value: view.values.search,
    placeholder: "Search tools, arguments and results",
    "aria-label": "Search",
    "aria-keyshortcuts": "/",
    oninput,
  });
  await show();
  const menus = choices(names).map((choice) => menu(view, choice, show));
  const chips = ["run", "since", "until"].map((key) => chip(view, key, show));
  fill(
    view.root,
    el("div.heading", el("h1", "Calls"), el("label.live", live, "Follow live")),
    el("div.filters", { role: "search" }, search, menus, chips),
    coverage,
    results,
  );
}

/** @param {number} longRecords */
function searchLimits(longRecords) {
  const long = `It reads the first 64 KiB of each call, and this history has ${counted(longRecords, "longer one")}.`;
  return [
    "The search lists the last stored call first, and leaves out the user's and the agent's words. ",
    longRecords > 0 && `${long} A call's own page searches all of its result.`,
  ];
}

/**
 * @param {Routes["names"]} names
 * @returns {Choice[]}
 */
function choices({ tools, hosts }) {
  /** @type {(key: string, label: string, named: Record<string, string>, plain?: string[]) => Choice} */
  const choice = (key, label, named, plain = []) => ({
    key,
    label,
    options: [
      [undefined, `Any ${label.toLowerCase()}`],
      ...Object.entries(named),
      ...plain.map((name) => /** @type {[string, string]} */ ([name, name || "No server"])),
    ],
  });
  const distinct = (/** @type {string[]} */ names) => [...new Set(names)].sort((a, b) => a.localeCompare(b));
  return [
    choice("only", "Status", { failed: "Failed", hidden: "Hidden failures", cut: "Cut to fit" }, STATUSES),
    choice("tool", "Tool", {}, distinct(tools.map(({ tool }) => tool))),
    choice("server", "Server", {}, distinct(tools.map(({ server }) => server ?? ""))),
    choice("host", "Host", {}, hosts),
    choice("last_hours", "Time", { 1: "Last hour", 24: "Last day", 168: "Last week", 720: "Last month" }),
    choice("slower_than_ms", "Speed", { 100: "Over 100 ms", 1000: "Over 1 s", 10000: "Over 10 s" }),
  ];
}

/**
 * A filter that came with the address, and can only be removed.
 * @param {View} view
 * @param {string} key
 * @param {() => unknown} changed
 */
function chip(view, key, changed) {
  const value = view.values[key];
  if (!value) return null;
  const onclick = () => {
    button.remove();
    view.set({ [key]: undefined });
    attempt(changed);
  };
  const button = el(
    "button.chip",
    { onclick, title: "Remove this filter" },
    key,
    " ",
    key === "run" ? value : time(value),
    " ✕",
  );
  return button;
}

/**
 * Fills `results` with the calls that the view's address asks for, and keeps them current.
 * @param {View} view
 * @param {HTMLElement} results
 * @param {AbortSignal} signal
 * @param {() => false | (() => unknown)} whileLive Gives the way to start again, unless following is off.
 */
async function list(view, results, signal, whileLive) {
  const [filter, rows] = [{ ...view.values }, el("div.card.rows")];
  const progress = el("p.faint.progress", { role: "status" });
  /** @type {{call: CallSummary, row: HTMLElement}[]} In the order of the rows. */
  let listed = [];
  /** @type {string | null} */
  let after = null;

  /** @param {Routes["calls"]} page */
  const append = (page) => {
    const fresh = page.calls.filter(({ id }) => !listed.some(({ call }) => call.id === id));
    const added = fresh.map((call) => ({ call, row: callRow(call) }));
    rows.append(...added.map(({ row }) => row));
    [listed, after] = [[...listed, ...added], page.next];
  };
  // A search returns when its time is up, with or without matches, so it is asked again until a page is full.
  /** @param {number} goal */
  const loadUpTo = async (goal) => {
    while (after && listed.length < goal) {
      progress.textContent = "Looking through older calls…";
      append(await ask("calls", { ...filter, after }, signal));
    }
    progress.textContent = after && filter.search ? "Older calls have not been searched yet." : "";
    rows.dataset.empty = "No calls match.";
    more.hidden = !after;
  };
  const more = loader("Show older calls", () => loadUpTo(listed.length + FULL_PAGE));
  more.hidden = true;

  /** @param {CallSummary} call */
  const insert = (call) => {
    const known = listed.find((entry) => entry.call.id === call.id);
    if (known) {
      known.call = call;
      return fill(known.row, [...callRow(call).childNodes]);
    }
    // A scan adds calls of the past, which belong on a later page. A search lists calls as they were stored.
    const place = filter.search || filter.run ? 0 : listed.findIndex((entry) => entry.call.timestamp <= call.timestamp);
    if (place < 0 && after) return;
    const row = callRow(call);
    rows.insertBefore(row, listed[place]?.row ?? null);
    listed.splice(place < 0 ? listed.length : place, 0, { call, row });
  };

  const first = await ask("calls", filter, signal);
  let { position } = first;
  append(first);
  fill(results, rows, progress, more);
  attempt(() => loadUpTo(FULL_PAGE));

  const follow = async () => {
    const restart = whileLive();
    if (!restart || (listed.length > MOST_ROWS && scrollY > 0)) return;
    const news = await ask("news", { ...filter, position, unsettled: unsettled(listed.map((it) => it.call)) }, signal);
    position = news.position;
    if (news.calls.length > 0 && listed.length + news.calls.length > MOST_ROWS && scrollY === 0) return restart();
    for (const call of news.calls) insert(call);
    const gone = listed.filter(({ call }) => news.outdated.includes(call.position));
    for (const { row } of gone) row.remove();
    listed = listed.filter((entry) => !gone.includes(entry));
  };
  view.every(1, follow, signal);
}
