// The table of tools. It ranks by counts, since a rate puts first whatever was called once.

import { trend } from "./chart.js";
import { el } from "./dom.js";
import { brief, duration, number, percent } from "./format.js";
import { card } from "./parts.js";
import { address } from "./view.js";

/** The first columns, which are shown even if they are empty. */
const COUNTS = 3;
const [FIRST_TOOLS, MOST_TOOLS] = [8, 500];

/** @typedef {{key: string, label: string, value: (tool: ToolStats) => number, cell: (tool: ToolStats) => Child}} Column */

/** @type {(key: string, label: string, value: Column["value"], name: string) => Column} */
const withRate = (key, label, value, name) => ({
  key,
  label,
  value,
  cell: (tool) => (value(tool) ? [el(name, number(value(tool))), el("small", percent(value(tool), tool.calls))] : "–"),
});

const HIDDEN = withRate("hidden", "Hidden", (tool) => tool.hidden_failures, "span.caught");
/** @type {Column[]} */
const COLUMNS = [
  HIDDEN,
  withRate("failed", "Failed", (tool) => tool.failed, "span"),
  { key: "calls", label: "Calls", value: (tool) => tool.calls, cell: (tool) => number(tool.calls) },
  { key: "p50", label: "p50", value: (tool) => tool.p50_ms ?? -1, cell: (tool) => duration(tool.p50_ms) },
  { key: "p95", label: "p95", value: (tool) => tool.p95_ms ?? -1, cell: (tool) => duration(tool.p95_ms) },
  {
    key: "saved",
    label: "Tokens saved",
    value: (tool) => tool.tokens_saved,
    cell: (tool) => (tool.tokens_saved ? brief(tool.tokens_saved) : "–"),
  },
];

/** @param {string | undefined} key */
const columnFor = (key) => COLUMNS.find((column) => column.key === key) ?? HIDDEN;

/**
 * @param {ToolStats[]} tools
 * @param {string | undefined} key
 */
export function ranked(tools, key) {
  const { value } = columnFor(key);
  return tools.toSorted((a, b) => value(b) - value(a) || b.failed - a.failed || b.calls - a.calls);
}

/**
 * The address of one tool's overview.
 * @param {ToolStats} tool
 * @param {Values} values
 */
export function toolAddress({ tool, server }, { last_hours }) {
  return address("", { tool, server: server ?? "", last_hours });
}

/**
 * @param {ToolStats[]} tools In their rank.
 * @param {Period[]} periods
 * @param {Record<string, string | undefined>} values
 * @param {(values: Record<string, string | undefined>) => void} change
 */
export function ranking(tools, periods, values, change) {
  // Scanned calls have no times and save no tokens.
  const columns = COLUMNS.filter((column, place) => place < COUNTS || tools.some((tool) => column.cell(tool) !== "–"));
  const headings = columns.map((column) =>
    el(
      "th.figure",
      { "aria-sort": column === columnFor(values.rank) && "descending" },
      el("button", { "data-key": column.key, onclick: () => change({ rank: column.key }) }, column.label),
    ),
  );
  const listed = tools.slice(0, values.tools ? MOST_TOOLS : FIRST_TOOLS);
  const rows = listed.map((tool) => {
    const failed = (/** @type {Period} */ period) =>
      period.failures.find(([server, name]) => server === tool.server && name === tool.tool)?.[2] ?? 0;
    const link = { href: toolAddress(tool, values), "data-row": true };
    return el(
      "tr",
      el("td", el("a.line", link, el("b", tool.tool), el("span", tool.server))),
      el("td", trend(periods.map(failed))),
      columns.map((column) => el("td.figure", column.cell(tool))),
    );
  });
  const toggle = { "data-key": "tools", onclick: () => change({ tools: values.tools ? undefined : "all" }) };
  return card(
    "tools",
    ["Tools", el("small", "A hidden failure is one that the tool reported as a success.")],
    el("table", el("thead", el("tr", el("th", "Tool"), el("th", "Failures over time"), headings)), el("tbody", rows)),
    tools.length > FIRST_TOOLS &&
      el(
        "div.foot",
        el("small", `The first ${number(listed.length)} of ${number(tools.length)} tools.`),
        el("button", toggle, values.tools ? "Show fewer" : "Show more"),
      ),
  );
}
