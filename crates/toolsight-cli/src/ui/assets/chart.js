// Calls over time, in bars that fit the data and start at local minutes, hours and days.

import { all, el, styled } from "./dom.js";
import { CLOCK, DAY, number } from "./format.js";
import { breakdown, card, GROUPS, shares } from "./parts.js";
import { address } from "./view.js";

const [MINUTE, HOUR, DAY_MS] = [60e3, 3600e3, 86400e3];
const [FEWEST_BARS, MOST_BARS, MOST_TICKS] = [12, 48, 4];

/**
 * A length of bar. It is `step` times the `field` of a local date.
 * @typedef {{name: string, ms: number, field: "year" | "month" | "day" | "hour" | "minute", step: number}} Unit
 * @typedef {{unit: Unit, edges: number[]}} Scale The edges are the times between the bars, and at both ends.
 */

/** @type {Unit} */
const YEAR = { name: "year", ms: 365 * DAY_MS, field: "year", step: 1 };
/** @type {Unit[]} */
const UNITS = [
  { name: "minute", ms: MINUTE, field: "minute", step: 1 },
  { name: "5 minutes", ms: 5 * MINUTE, field: "minute", step: 5 },
  { name: "15 minutes", ms: 15 * MINUTE, field: "minute", step: 15 },
  { name: "hour", ms: HOUR, field: "hour", step: 1 },
  { name: "6 hours", ms: 6 * HOUR, field: "hour", step: 6 },
  { name: "day", ms: DAY_MS, field: "day", step: 1 },
  { name: "week", ms: 7 * DAY_MS, field: "day", step: 7 },
  { name: "month", ms: 30 * DAY_MS, field: "month", step: 1 },
];

/**
 * The start of the bar that is `offset` bars after the one with this time in it.
 * @param {Unit} unit
 * @param {number} at
 * @param {number} offset
 */
function edge({ ms, field, step }, at, offset) {
  const date = new Date(at);
  // By the clock, an hour comes twice when summer time ends.
  if (ms <= HOUR) return at - ((at - date.getTimezoneOffset() * MINUTE) % ms) + offset * ms;
  const [year, month, day, hour] = [date.getFullYear(), date.getMonth(), date.getDate(), date.getHours()];
  if (field === "hour") return new Date(year, month, day, hour - (hour % step) + offset * step).getTime();
  if (field === "day") return new Date(year, month, day + offset * step).getTime();
  return (field === "month" ? new Date(year, month + offset) : new Date(year + offset, 0)).getTime();
}

/**
 * @param {Span} time From the first call to the last.
 * @returns {Scale}
 */
export function scaleFor([first, end]) {
  const unit = UNITS.find(({ ms }) => (end - first) / ms <= MOST_BARS) ?? YEAR;
  const edges = [edge(unit, first, 0)];
  while (edge(unit, first, edges.length - 1) < end) edges.push(edge(unit, first, edges.length));
  for (let offset = -1; edges.length <= FEWEST_BARS; offset--) edges.unshift(edge(unit, first, offset));
  return { unit, edges };
}

/**
 * The texts under the bars, by the start of their bar. Hours of several days are marked by their midnights.
 * @param {Scale} scale
 */
function ticks({ unit, edges }) {
  // A text under one of the last bars would have no room.
  const starts = edges.slice(0, -Math.ceil(edges.length / 8));
  const midnights = starts.filter((at) => new Date(at).getHours() === 0 && new Date(at).getMinutes() === 0);
  const marked = midnights.length > 1 ? midnights : starts;
  const isToday = new Date(starts[0] ?? 0).toDateString() === new Date().toDateString();
  /** @type {(index: number) => Intl.DateTimeFormatOptions} */
  const format = (index) => {
    if (unit.field === "month" || unit === YEAR) return { year: "numeric", month: "short" };
    if (marked === midnights) return DAY;
    return index === 0 && !isToday ? { ...DAY, ...CLOCK } : CLOCK;
  };
  const few = marked.filter((_, index) => index % Math.ceil(marked.length / MOST_TICKS) === 0);
  return new Map(few.map((at, index) => [at, new Date(at).toLocaleString([], format(index))]));
}

/**
 * The bars are one stop for the Tab key, and the arrows move between them.
 * @param {KeyboardEvent} event
 */
function moveBetweenBars(event) {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const bars = all(".bars a");
  if (direction) bars[bars.findIndex((bar) => bar.matches(":focus")) + direction]?.focus();
}

/**
 * @param {Scale} scale
 * @param {Period[]} periods
 * @param {Values} filter What a bar's list of calls is narrowed to, beside its time.
 */
export function chart(scale, periods, filter) {
  const [labels, tallest] = [ticks(scale), Math.max(1, ...periods.map((period) => period.calls))];
  const last = periods.findLast((period) => period.calls > 0);
  const bars = periods.map((period, index) => {
    const [start = 0, end = 0] = scale.edges.slice(index);
    const tick = labels.has(start) && el("small.tick", labels.get(start));
    if (period.calls === 0) return el("span", tick);
    const [since, until] = [start, end].map((at) => new Date(at).toISOString());
    const title = `${new Date(start).toLocaleString([], { ...DAY, ...CLOCK })}: ${breakdown(period)}`;
    const href = address("calls", { ...filter, since, until });
    const stack = styled(shares(period, "span.stack"), { height: `${(100 * period.calls) / tallest}%` });
    return el("a", { href, title, "aria-label": title, tabindex: period === last ? 0 : -1 }, stack, tick);
  });
  const legend = GROUPS.map(([group, label]) => el("span", el(`i.${group}`), label));
  return card(
    "chart",
    [`Calls per ${scale.unit.name}`, el("div.legend", legend)],
    el("div.chart", el("small.peak", number(tallest)), el("div.bars", { onkeydown: moveBetweenBars }, bars)),
  );
}

/**
 * Failures over the chart's time, in small.
 * @param {number[]} counts One for each bar.
 */
export function trend(counts) {
  const most = Math.max(...counts);
  const bar = (/** @type {number} */ count) =>
    count ? styled(el("i.caught"), { height: `${Math.max(15, (100 * count) / most)}%` }) : el("i");
  const label = `Failures over time: ${counts.join(", ")}`;
  return most > 0 && el("span.trend", { role: "img", "aria-label": label }, counts.map(bar));
}
