// What the views are made of. Strings only ever become text nodes.

import { query } from "./api.js";

const UNSEEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ufeff\u{e0000}-\u{e007f}]/gu;

/** Spells out the characters with which a tool could hide text or reorder it. */
function visible(text) {
  return text.replace(UNSEEN, (character) => `‹U+${character.codePointAt(0).toString(16).toUpperCase()}›`);
}

/** An element, from "tag.class.class", optional attributes and `on…` handlers, and children. */
export function el(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) element.append(child);
    else if (child != null && child !== false && child !== "") element.append(visible(String(child)));
  }
  return element;
}

export function address(view, values = {}) {
  return [`#/${view}`, query(values)].filter(Boolean).join("?");
}

/** The statuses, in groups that share a colour. */
export const GROUPS = {
  ok: ["ok"],
  partial: ["partial"],
  nothing: ["empty", "not_found"],
  refused: ["invalid_input", "unauthorized", "denied"],
  failed: ["rate_limited", "timeout", "unavailable", "bad_output", "error", "unknown"],
};

export function badge(status) {
  const name = status ?? "unknown";
  return el(`span.badge.${Object.keys(GROUPS).find((group) => GROUPS[group].includes(name))}`, name);
}

/** The calls of each group in some totals. */
export function byGroup(totals) {
  const count = (status) => (status === "unknown" ? totals.unknown : (totals.statuses[status] ?? 0));
  return Object.entries(GROUPS).map(([group, statuses]) => [group, sum(statuses.map(count))]);
}

/** A bar of the groups' shares. */
export function shares(totals, name = "span.shares") {
  const present = byGroup(totals).filter(([, count]) => count > 0);
  const label = present.map(([group, count]) => `${number(count)} ${group}`).join(", ");
  const piece = ([group, count]) => styled(el(`i.${group}`), { flexGrow: count });
  return el(name, { title: label, role: "img", "aria-label": label }, present.map(piece));
}

export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

export function tags(measures, run) {
  const isImported = measures.dry_run && run.startsWith("aiecs:");
  return [
    measures.hidden_failure && el("span.tag.caught", { title: "The tool reported success" }, "hidden failure"),
    measures.cut && el("span.tag", { title: "The model was shown a part" }, "cut"),
    isImported && el("span.tag", { title: "Judged when it was imported from aiecs" }, "imported"),
    measures.dry_run && !isImported && el("span.tag", { title: "The model got the raw result" }, "dry run"),
  ];
}

export function notice(title, ...children) {
  return el("section.card.notice", el("h2", title), children);
}

export const sum = (numbers) => numbers.reduce((total, value) => total + value, 0);
export const number = (value) => value.toLocaleString("en-US");
export const brief = (value) => value.toLocaleString("en-US", { notation: "compact", maximumFractionDigits: 1 });
export const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export function duration(ms) {
  if (ms == null) return "–";
  return ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function time(timestamp) {
  const date = new Date(timestamp);
  if (isNaN(date)) return el("time", timestamp);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  return el("time", { datetime: timestamp, title: timestamp }, date.toLocaleString([], { ...day, ...clock }));
}

/** One call, as a row that opens it. */
export function callRow(call) {
  const said = call.status ? call.message : "This write was sent, and has no recorded result.";
  return el(
    "a.row.call",
    { href: address("call", { id: call.id }), "data-id": call.id },
    time(call.timestamp),
    badge(call.status),
    el(
      "span.what",
      el("span.line", el("b", call.tool), el("code", call.arguments_preview)),
      said && el("span.line.faint", said),
    ),
    el("span.tags", tags(call, call.run)),
    el("span.faint.figure", duration(call.elapsed_ms)),
  );
}

/** Puts a call's row in place of the one that it had while it ran, or else hands it to `add`. */
export function placeRow(list, call, add) {
  const earlier = list.querySelector(`[data-id="${CSS.escape(call.id)}"]`);
  if (earlier) earlier.replaceChildren(...callRow(call).childNodes);
  else add(callRow(call));
}
