// Which tool to fix: totals, calls over time, the tools by rank, their failures and the runs' loose ends.
// With a tool in its address, it is about that tool alone.

import { ask, attempt } from "./api.js";
import { chart, scaleFor } from "./chart.js";
import { el, fill } from "./dom.js";
import { failuresOfTool, failuresOfTools } from "./failures.js";
import { brief, counted, number, percent, sum } from "./format.js";
import { looseEnds } from "./loose_ends.js";
import { notice } from "./parts.js";
import { ranked, ranking } from "./ranking.js";
import { address, restarter } from "./view.js";

/** @type {[hours: string | undefined, label: string][]} */
const RANGES = [
  ["1", "Hour"],
  ["24", "Day"],
  ["168", "Week"],
  ["720", "Month"],
  [undefined, "All"],
];

/** @param {import("./view.js").View} view */
export async function overview(view) {
  const [restart, isOfTool] = [restarter(view.signal), view.values.tool !== undefined];
  let shown = "";
  /** @type {ReturnType<typeof looseEnds> | undefined} */
  let ends;

  const refresh = async () => {
    const { tool, server, last_hours } = view.values;
    const [filter, signal] = [{ tool, server, last_hours }, restart()];
    const data = await ask("overview", filter, signal);
    const state = JSON.stringify([data, view.values]);
    if (state === shown) return;
    if (data.is_empty) {
      fill(view.root, welcome(data.store));
    } else if (!data.busy_time) {
      fill(view.root, heading(view, change), notice("No calls in this time", el("p", "Choose a longer range.")));
    } else {
      const [scale, tools] = [scaleFor(data.busy_time), ranked(data.tools, view.values.rank)];
      const [periods, failures] = await Promise.all([
        ask("periods", { ...filter, edges: scale.edges.join(",") }, signal),
        isOfTool ? failuresOfTool(filter, scale, signal) : failuresOfTools(tools, filter, scale, signal),
      ]);
      ends ??= looseEnds({ tool, last_hours }, view.signal);
      ends.refresh();
      fill(
        view.root,
        heading(view, change),
        tiles(tools, filter),
        chart(scale, periods, { tool, server }),
        !isOfTool && ranking(tools, periods, view.values, change),
        el("div.pair.uneven", failures, ends.card),
      );
    }
    shown = state;
  };

  /** @param {Record<string, string | undefined>} values */
  const change = (values) => {
    if ("last_hours" in values) ends = undefined;
    view.set(values);
    attempt(refresh);
  };

  await refresh();
  view.every(3, refresh);
}

/** @param {string} store */
function welcome(store) {
  return notice(
    "No calls yet",
    el("p", "Calls appear here as they happen. To read the past runs of your agents, run:"),
    el("pre", "toolsight scan"),
    el("p", "To put toolsight before the MCP servers that they use:"),
    el("pre", "toolsight install"),
    el("p", "To see one call now:"),
    el("pre", "toolsight call get_invoice order_id=ord_101 -- toolsight demo-server"),
    el("p.faint", "This page reads ", el("code", store)),
  );
}

/**
 * @param {import("./view.js").View} view
 * @param {(values: Record<string, string | undefined>) => void} change
 */
function heading({ values }, change) {
  const ranges = RANGES.map(([last_hours, label]) => {
    const isChosen = String(last_hours === values.last_hours);
    return el("button", { "aria-pressed": isChosen, "data-key": label, onclick: () => change({ last_hours }) }, label);
  });
  return el(
    "div.heading",
    el("h1", values.tool ?? "Overview", " ", el("span.faint", values.server)),
    el("div.switch", { role: "group", "aria-label": "Time range" }, ranges),
  );
}

/**
 * @param {ToolStats[]} tools
 * @param {Values} filter
 */
function tiles(tools, filter) {
  const total = (/** @type {(tool: ToolStats) => number} */ figure) => sum(tools.map(figure));
  const [calls, failed, hidden] = [
    total((it) => it.calls),
    total((it) => it.failed),
    total((it) => it.hidden_failures),
  ];
  const [saved, added] = [total((it) => it.tokens_saved), total((it) => it.tokens_added)];
  const figures = [
    [
      undefined,
      "Calls",
      number(calls),
      filter.tool === undefined ? `to ${counted(tools.length, "tool")}` : "to this tool",
    ],
    ["failed", "Failed", number(failed), failed ? `${percent(failed, calls)} of the calls` : "none"],
    ["hidden", "Hidden failures", number(hidden), "that tools called successes"],
    // Scanned runs and dry runs neither save nor add any.
    saved || added
      ? ["cut", "Tokens saved", brief(saved), `and ${brief(added)} added, by estimate`]
      : ["cut", "Large results", number(total((it) => it.cut)), "that toolsight would cut"],
  ];
  const tile = (/** @type {(string | undefined)[]} */ [only, label, value, note]) =>
    el("a.card.tile", { href: address("calls", { ...filter, only }) }, label, el("b", value), el("small", note));
  return el("div.tiles", figures.map(tile));
}
