// The list of calls, which can be filtered and searched, and follows live.

import { ask, attempt, follow } from "./api.js";
import { GROUPS, address, callRow, el, placeRow } from "./parts.js";

const KINDS = [["", "Any status"], ["hidden", "Hidden failures"], ["failed", "All failures"], ["cut", "Cut to fit"]];
const CHOICES = {
  only: ["Status", [...KINDS, ...Object.values(GROUPS).flat().map((status) => [status, status])]],
  last_hours: ["Time", [["", "Any time"], ["1", "Last hour"], ["24", "Last day"], ["168", "Last week"], ["720", "Last month"]]],
  slower_than_ms: ["Speed", [["", "Any speed"], ["100", "Over 100 ms"], ["1000", "Over 1 s"], ["10000", "Over 10 s"]]],
};
const CHIPS = ["tool", "server", "run", "since", "until"];
const TYPING_PAUSE_MS = 200;
const FULL_PAGE = 50;
/** Past this many rows, a live list starts again from the newest. */
const MOST_ROWS = 2000;

export async function calls(main, values, signal) {
  const results = el("div");
  let current, typing;
  const show = () => {
    current?.abort();
    current = new AbortController();
    return list(results, { ...values }, AbortSignal.any([signal, current.signal]), () => live.checked, show);
  };
  const set = (key, value) => {
    if (signal.aborted) return;
    values[key] = value;
    history.replaceState(null, "", address("calls", values));
    attempt(show);
  };
  const search = el("input", {
    type: "search",
    value: values.search,
    placeholder: "Search tools, arguments and results",
    "aria-label": "Search",
    oninput: () => {
      clearTimeout(typing);
      typing = setTimeout(() => set("search", search.value), TYPING_PAUSE_MS);
    },
  });
  const choice = ([key, [label, options]]) =>
    el(
      "select",
      { "aria-label": label, onchange: (event) => set(key, event.target.value) },
      options.map(([value, text]) => el("option", { value, selected: value === values[key] }, text)),
    );
  const chip = (key) => {
    const remove = (event) => {
      event.currentTarget.remove();
      set(key, "");
    };
    return values[key] && el("button.chip", { onclick: remove, title: "Remove this filter" }, `${key}: ${values[key]} ✕`);
  };
  const live = el("input", { type: "checkbox", checked: true });
  await show();
  main.replaceChildren(
    el("div.heading", el("h1", "Calls"), el("label.live", live, "Follow live")),
    el("div.filters", { role: "search" }, search, Object.entries(CHOICES).map(choice), CHIPS.map(chip)),
    results,
  );
}

async function list(results, filter, signal, isLive, restart) {
  const rows = el("div.card.rows", { "data-empty": "No calls match." });
  const more = el("button.more", { onclick: () => attempt(fill) }, "Show older calls");
  let after, position;
  const load = async () => {
    const page = await ask("calls", { ...filter, after }, signal);
    position ??= page.position;
    after = page.next;
    rows.append(...page.calls.map(callRow));
    rows.dataset.empty = after ? "Searching…" : "No calls match.";
    more.hidden = !after;
  };
  // A search returns when its time is up, with or without matches, so it is asked again until a page is full.
  const fill = async (goal) => {
    goal ??= rows.childElementCount + FULL_PAGE;
    more.disabled = true;
    try {
      while (after && rows.childElementCount < goal) await load();
    } finally {
      more.disabled = false;
    }
  };
  await load();
  results.replaceChildren(rows, more);
  attempt(() => fill(FULL_PAGE));
  follow(signal, 1, async () => {
    if (!isLive()) return;
    const news = await ask("news", { ...filter, position }, signal);
    position = news.position;
    if (news.calls.length && rows.childElementCount + news.calls.length > MOST_ROWS) return restart();
    for (const call of news.calls) placeRow(rows, call, (row) => rows.prepend(row));
  });
}
