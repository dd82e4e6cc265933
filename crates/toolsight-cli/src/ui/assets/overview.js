// Totals, calls over time, and the tools that need a look.

import { ask, follow } from "./api.js";
import { GROUPS, address, brief, counted, duration, el, notice, number, shares, styled, sum } from "./parts.js";

const HOUR_MS = 3600e3;
const RANGES = [["1", "Hour"], ["24", "Day"], ["168", "Week"], ["720", "Month"]];
const GROUP_NAMES = { ok: "ok", partial: "partial", nothing: "empty or not found", refused: "refused", failed: "failed" };
const MOST_TOOLS = 100;

const share = (part, whole) => (part ? `${((100 * part) / whole).toFixed(part / whole < 0.1 ? 1 : 0)}%` : "–");

/** Each column's heading, the value that ranks by it, and its text. */
const COLUMNS = {
  calls: ["Calls", (tool) => tool.calls, (tool) => number(tool.calls)],
  misleads: ["Misleads", (tool) => tool.hidden_failures / tool.calls, (tool) => share(tool.hidden_failures, tool.calls)],
  fails: ["Fails", (tool) => tool.failed / tool.calls, (tool) => share(tool.failed, tool.calls)],
  p50: ["p50", (tool) => tool.p50_ms ?? -1, (tool) => duration(tool.p50_ms)],
  p95: ["p95", (tool) => tool.p95_ms ?? -1, (tool) => duration(tool.p95_ms)],
  saved: ["Tokens saved", (tool) => tool.tokens_saved, (tool) => (tool.tokens_saved ? brief(tool.tokens_saved) : "–")],
};

export async function overview(main, values, signal) {
  const hours = RANGES.some(([known]) => known === values.last_hours) ? values.last_hours : "24";
  const rank = Object.hasOwn(COLUMNS, values.rank) ? values.rank : "misleads";
  let shown;
  const refresh = async () => {
    const data = await ask("overview", { last_hours: hours }, signal);
    if (JSON.stringify(data) === shown) return;
    shown = JSON.stringify(data);
    const focused = main.contains(document.activeElement) && document.activeElement.getAttribute("href");
    main.replaceChildren(...(data.is_empty ? [welcome(data.store)] : page(data, hours, rank)));
    if (focused) main.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  };
  await refresh();
  follow(signal, 3, refresh);
}

function welcome(store) {
  return notice(
    "No calls yet",
    el("p", "Calls appear here as they happen. To see one now, run:"),
    el("pre", "toolsight call get_invoice order_id=ord_101 -- toolsight demo-server"),
    el("p", "To put toolsight before the MCP servers that your agents already use:"),
    el("pre", "toolsight install"),
    el("p.faint", "This page reads ", el("code", store)),
  );
}

function page(data, hours, rank) {
  const total = (key) => sum(data.tools.map((tool) => tool[key]));
  const calls = (only) => address("calls", { last_hours: hours, only });
  const tile = (only, label, value, note) => el("a.card.tile", { href: calls(only) }, label, el("b", value), el("small", note));
  const range = ([last_hours, label]) =>
    el("a", { href: address("", { last_hours, rank }), "aria-current": last_hours === hours && "true" }, label);
  const failed = total("failed") ? `${share(total("failed"), total("calls"))} of calls` : "none";
  return [
    el("div.heading", el("h1", "Overview"), el("nav.switch", { "aria-label": "Time range" }, RANGES.map(range))),
    el(
      "div.tiles",
      tile(null, "Calls", number(total("calls")), `to ${counted(data.tools.length, "tool")}`),
      tile("hidden", "Hidden failures caught", number(total("hidden_failures")), "that tools called successes"),
      tile("failed", "All failures", number(total("failed")), failed),
      tile("cut", "Tokens saved", brief(total("tokens_saved")), `and ${brief(total("tokens_added"))} added, by estimate`),
    ),
    chart(data, hours),
    data.tools.length ? ranking(data.tools, hours, rank) : notice("No calls in this time", el("p", "Choose a longer range.")),
  ];
}

function chart({ periods, span_ms }, hours) {
  const byStart = new Map(periods.map((period) => [Date.parse(period.start), period]));
  const first = Math.floor((Date.now() - hours * HOUR_MS) / span_ms) * span_ms;
  const starts = Array.from({ length: (hours * HOUR_MS) / span_ms + 1 }, (_, index) => first + index * span_ms);
  const tallest = Math.max(1, ...periods.map((period) => period.calls));
  const format = hours > 24 ? { month: "short", day: "numeric" } : { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  const bar = (start) => {
    const period = byStart.get(start);
    if (!period) return el("span");
    const stack = styled(shares(period, "span.stack"), { height: `${(100 * period.calls) / tallest}%` });
    stack.title = `${new Date(start).toLocaleString()}: ${stack.title}`;
    const [since, until] = [start, start + span_ms].map((at) => new Date(at).toISOString());
    return el("a", { href: address("calls", { since, until }), tabindex: -1 }, stack);
  };
  const ticks = [0, 1, 2, 3, 4].map((step) => starts[Math.round((step * (starts.length - 1)) / 4)]);
  const unit = { [HOUR_MS]: "hour", [HOUR_MS * 24]: "day" }[span_ms] ?? "minute";
  const legend = Object.keys(GROUPS).map((group) => el("span", el(`i.${group}`), GROUP_NAMES[group]));
  return el(
    "section.card",
    el("div.title", el("h2", `Calls per ${unit}`), el("div.legend", legend)),
    el("div.chart", el("small.peak", number(tallest)), el("div.bars", starts.map(bar))),
    el("div.ticks", ticks.map((at) => el("small", new Date(at).toLocaleString([], format)))),
  );
}

function ranking(tools, hours, rank) {
  const value = COLUMNS[rank][1];
  const ranked = tools.toSorted((a, b) => value(b) - value(a) || b.calls - a.calls).slice(0, MOST_TOOLS);
  const heading = ([key, [label]]) =>
    el("th.figure", { "aria-sort": key === rank && "descending" }, el("a", { href: address("", { last_hours: hours, rank: key }) }, label));
  const row = (tool) => {
    const href = address("calls", { tool: tool.tool, server: tool.server, last_hours: hours });
    const cell = ([key, [, , text]]) => el(key === "misleads" && tool.hidden_failures ? "td.figure.caught" : "td.figure", text(tool));
    const name = el("a.line", { href, "data-row": "" }, el("b", tool.tool), el("span.faint", tool.server));
    return el("tr", el("td", name), el("td", shares(tool)), Object.entries(COLUMNS).map(cell));
  };
  const cut = tools.length > ranked.length && `The first ${ranked.length} of ${number(tools.length)}. `;
  return el(
    "section.card",
    el("div.title", el("h2", "Tools"), el("small", cut, "A tool misleads when it fails and reports success.")),
    el(
      "div.scroll",
      el(
        "table",
        el("thead", el("tr", el("th", "Tool"), el("th", "Statuses"), Object.entries(COLUMNS).map(heading))),
        el("tbody", ranked.map(row)),
      ),
    ),
  );
}
