// Numbers and times as text. Times are local.

import { el } from "./dom.js";

/** @type {Intl.DateTimeFormatOptions} */
export const DAY = { month: "short", day: "numeric" };
/** @type {Intl.DateTimeFormatOptions} */
export const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

// A formatter is slow to make, and a list has thousands of times.
const SECONDS = /** @type {const} */ ({ ...CLOCK, second: "2-digit" });
const TODAY = new Intl.DateTimeFormat([], SECONDS);
const THIS_YEAR = new Intl.DateTimeFormat([], { ...DAY, ...SECONDS });
const EARLIER = new Intl.DateTimeFormat([], { year: "numeric", ...DAY, ...SECONDS });

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, value) => total + value, 0);

/** @param {number} value */
export const number = (value) => value.toLocaleString("en-US");

/** @param {number} value */
export const brief = (value) => value.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });

/**
 * @param {number} value
 * @param {string} noun
 */
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
  const share = (100 * part) / whole;
  return share < 0.1 ? "<0.1%" : `${share.toFixed(share < 10 ? 1 : 0)}%`;
}

/** @param {number | null} ms */
export function duration(ms) {
  if (ms == null) return "–";
  if (ms < 1000) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  return ms < 120e3 ? `${(ms / 1e3).toFixed(1)} s` : `${number(Math.round(ms / 60e3))} min`;
}

/**
 * A time, with as much of its date as differs from that of `context`.
 * @param {string} timestamp
 */
export function time(timestamp, context = new Date()) {
  const date = new Date(timestamp);
  if (Number.isNaN(date.getTime())) return el("time", timestamp);
  const withDay = date.getFullYear() === context.getFullYear() ? THIS_YEAR : EARLIER;
  const format = date.toDateString() === context.toDateString() ? TODAY : withDay;
  return el("time", { datetime: timestamp, title: timestamp }, format.format(date));
}
