// One run, in the order in which its steps began. Calls that ran at the same time are drawn together.

import { ask } from "./api.js";
import { callRow, unsettled } from "./call_row.js";
import { el, fill, styled } from "./dom.js";
import { counted, duration, time } from "./format.js";
import { looseEnds } from "./loose_ends.js";
import { hostOf, loader } from "./parts.js";
import { failureTags } from "./runs.js";
import { address } from "./view.js";

/** @typedef {CallSummary | RunEvent} Step */

const EVENTS = { task: "User", note: "Note", answer: "Agent", failed_check: "Failed check" };
/** So many steps are loaded unasked. They come as they ended, so only those that are loaded can be put in order. */
const STEPS_AT_ONCE = 2000;
/** Longer words are folded. */
const LONGEST_UNFOLDED = 400;

/** @param {import("./view.js").View} view */
export async function run(view) {
  const { id } = view.values;
  const [heading, meta, timeline] = [el("div.heading"), el("p.meta"), el("div.card.rows.timeline")];
  const ends = looseEnds({ run: id }, view.signal);
  /** @type {Map<string, Step>} */
  const steps = new Map();
  /** @type {WeakMap<RunEvent, HTMLElement>} An event keeps its row, which the reader may have unfolded. */
  const eventRows = new WeakMap();
  let position = 0;

  const loadPage = async () => {
    const watched = [...steps.values()].filter((step) => "tool" in step);
    const page = await ask("run", { id, position, unsettled: unsettled(watched) }, view.signal);
    for (const call of watched) if (page.outdated.includes(call.position)) steps.delete(call.id);
    for (const step of page.steps) steps.set(step.id, step);
    position = page.position;
    return page;
  };
  const load = async () => {
    const [goal, from] = [steps.size + STEPS_AT_ONCE, position];
    let page = await loadPage();
    while (page.has_more && steps.size < goal) page = await loadPage();
    more.hidden = !page.has_more;
    if (position === from && page.outdated.length === 0 && heading.hasChildNodes()) return;

    const { server, started, ended, calls } = page.run;
    const [place, day] = [hostOf(page.run.run) ?? server, new Date(started)];
    fill(heading, el("h1", place ? `Run on ${place}` : "Run"), el("span.tags.lead", failureTags(page.run)));
    const link = el("a", { href: address("calls", { run: id }) }, counted(calls, "call"));
    fill(meta, el("span", time(started), " to ", time(ended, day)), link, el("code", id));
    const rowOf = (/** @type {Step} */ step) => {
      if ("tool" in step) return callRow(step, { day });
      return eventRows.get(step) ?? eventRows.set(step, eventRow(step, day)).get(step);
    };
    const groups = overlapping([...steps.values()].sort((a, b) => start(a) - start(b)));
    fill(
      timeline,
      groups.map((group) => (group.length > 1 ? together(group, day, rowOf) : group.map(rowOf))),
    );
    ends.refresh();
  };
  const more = loader("Show later steps", load);

  await load();
  fill(view.root, heading, meta, ends.card, timeline, more);
  view.every(1, () => more.hidden && load());
}

/** @param {Step} step */
const start = (step) => Date.parse(step.timestamp);
/** @param {Step} step */
const end = (step) => start(step) + (("tool" in step && step.elapsed_ms) || 0);

/**
 * Splits steps wherever no call was running.
 * @param {Step[]} steps In the order in which they began.
 */
function overlapping(steps) {
  /** @type {Step[][]} */
  const groups = [];
  let busyUntil = Number.NEGATIVE_INFINITY;
  for (const step of steps) {
    // Starts are rounded to milliseconds, so a call that follows another may seem to begin just before its end.
    if (start(step) + 1 < busyUntil) groups.at(-1)?.push(step);
    else groups.push([step]);
    busyUntil = Math.max(busyUntil, end(step));
  }
  return groups;
}

/**
 * Steps that overlap. Each call has a bar for its part of their time.
 * @param {Step[]} steps
 * @param {Date} day
 * @param {(step: Step) => Child} rowOf
 */
function together(steps, day, rowOf) {
  const calls = steps.filter((step) => "tool" in step);
  if (calls.length < 2) return steps.map(rowOf);
  const first = Math.min(...calls.map(start));
  const length = Math.max(...calls.map(end)) - first;
  const share = (/** @type {number} */ ms) => `${(100 * ms) / length}%`;
  const bar = (/** @type {Step} */ call) =>
    el("span.span", styled(el("i"), { marginLeft: share(start(call) - first), width: share(end(call) - start(call)) }));
  return el(
    "div.overlap",
    el("small", `${calls.length} calls overlap, in ${duration(length)}`),
    steps.map((step) => ("tool" in step ? callRow(step, { day, bar: bar(step) }) : rowOf(step))),
  );
}

/**
 * @param {RunEvent} event
 * @param {Date} day
 */
function eventRow({ event, timestamp, text }, day) {
  const isLong = text.length > LONGEST_UNFOLDED || text.split("\n").length > 6;
  const words = isLong
    ? el("details.words", el("summary", el("span.clamped", text.slice(0, LONGEST_UNFOLDED))), text)
    : el("p.words", text);
  return el(`div.row.event.${event}`, time(timestamp, day), el("b", EVENTS[event]), words);
}
