// One call as a row of a list.

import { el } from "./dom.js";
import { duration, time } from "./format.js";
import { badge, tags } from "./parts.js";
import { address } from "./view.js";

export const NO_RESULT = "It was sent, and has no result yet.";
/** The server takes no more positions in one request. */
const MOST_WATCHED = 500;

/**
 * @param {CallSummary} call
 * @param {{day?: Date, bar?: Child}} options The day that goes without saying, and what to draw under the call.
 */
export function callRow(call, { day, bar } = {}) {
  const said = call.status ? (call.error ?? call.message) : NO_RESULT;
  return el(
    "a.row",
    { href: address("call", { id: call.id }) },
    time(call.timestamp, day),
    badge(call.status),
    el(
      "span.what",
      el("span.line", el("b", call.tool), el("code", call.arguments_preview)),
      said && el("span.line.faint", said),
      bar,
    ),
    el("span.tags", tags(call, call.run)),
    el("span.faint.figure", call.elapsed_ms !== null && duration(call.elapsed_ms)),
  );
}

/**
 * The positions of the calls whose result may still come, for the server to say which are outdated.
 * @param {CallSummary[]} calls
 */
export function unsettled(calls) {
  const open = calls.filter((call) => call.status === null || call.status === "timeout");
  const newestFirst = open.map((call) => call.position).sort((a, b) => b - a);
  return newestFirst.slice(0, MOST_WATCHED).join(",");
}
