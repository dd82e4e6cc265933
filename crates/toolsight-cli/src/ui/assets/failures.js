// Failures grouped by their message, each group with an example and its trend.

import { ask } from "./api.js";
import { NO_RESULT } from "./call_row.js";
import { trend } from "./chart.js";
import { el } from "./dom.js";
import { counted, number, time } from "./format.js";
import { badge, card } from "./parts.js";
import { toolAddress } from "./ranking.js";
import { address } from "./view.js";

/** @typedef {import("./chart.js").Scale} Scale */

const TITLE = "Failures by message";
const [TOOLS, GROUPS_OF_EACH, GROUPS_OF_ONE] = [4, 2, 50];

/**
 * The commonest failures of the first tools that have any.
 * @param {ToolStats[]} tools In their rank.
 * @param {Values} filter
 * @param {Scale} scale
 * @param {AbortSignal} signal
 */
export async function failuresOfTools(tools, filter, scale, signal) {
  const failing = tools.filter((tool) => tool.failed > 0).slice(0, TOOLS);
  const sections = failing.map(async (tool) => {
    const found = await ask("failures", { ...filter, tool: tool.tool, server: tool.server ?? "" }, signal);
    const covered = found.is_all ? "" : `the latest ${number(found.covered)} of `;
    const summary = `${counted(found.groups.length, "message")} in ${covered}${counted(tool.failed, "failure")}`;
    // A tool that ranks by its hidden failures must show some.
    const groups = found.groups.toSorted((a, b) => b.hidden_failures - a.hidden_failures);
    return [
      el(
        "a.subtitle",
        { href: toolAddress(tool, filter), "data-key": `failures of ${tool.server} ${tool.tool}` },
        el("span.line", el("b", tool.tool), el("span", tool.server)),
        el("small", summary),
      ),
      groups.slice(0, GROUPS_OF_EACH).map((group) => groupRow(group, scale)),
    ];
  });
  return card("failures", [TITLE], await Promise.all(sections), failing.length === 0 && none());
}

/**
 * All the failures of the tool that the filter names.
 * @param {Values} filter
 * @param {Scale} scale
 * @param {AbortSignal} signal
 */
export async function failuresOfTool(filter, scale, signal) {
  const { groups, covered, is_all } = await ask("failures", filter, signal);
  const example = (/** @type {CallSummary} */ call) =>
    el("a.line", { href: address("call", { id: call.id }) }, time(call.timestamp), el("code", call.arguments_preview));
  const rows = groups
    .slice(0, GROUPS_OF_ONE)
    .map((group) => [groupRow(group, scale), el("div.examples", group.examples.map(example))]);
  const listed = groups.length > rows.length ? `The ${rows.length} commonest of ` : "";
  const extent = `${listed}${counted(groups.length, "message")} in ${is_all ? "" : "the latest "}`;
  const foot = el(
    "div.foot",
    el("small", `${extent}${counted(covered, "failure")}.`),
    el("a", { href: address("calls", { ...filter, only: "failed" }), "data-key": "all-failures" }, "List them"),
  );
  return card("failures", [TITLE], rows, covered > 0 ? foot : none());
}

const none = () => el("p.faint.padded", "No call failed in this time.");

/**
 * @param {FailureGroup} group
 * @param {Scale} scale
 */
function groupRow({ examples: [latest], times, hidden_failures }, { edges }) {
  const bars = times.map(Date.parse).map((at) => edges.findLastIndex((edge) => edge <= at));
  const counts = edges.slice(1).map((_, index) => bars.filter((bar) => bar === index).length);
  const hidden = hidden_failures === times.length ? "hidden" : `${number(hidden_failures)} hidden`;
  return el(
    "a.group",
    { href: address("call", { id: latest.id }), "data-row": true },
    el("b.figure", `${number(times.length)}×`),
    el(
      "span.what",
      el("span.clamped", latest.status ? latest.error || "It gave no message." : NO_RESULT),
      el("span.tags", badge(latest.status), hidden_failures > 0 && el("span.tag.caught", hidden)),
    ),
    trend(counts),
  );
}
