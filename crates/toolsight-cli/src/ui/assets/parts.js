// The pieces that several views are made of.

import { attempt } from "./api.js";
import { el, styled } from "./dom.js";
import { number } from "./format.js";

const SUCCESSES = ["ok", "partial", "empty"];

/** @type {[name: string, label: string, count: (totals: Totals) => number][]} Each has a colour in style.css. */
export const GROUPS = [
  ["ok", "ok", (totals) => totals.statuses.ok ?? 0],
  ["partial", "partial", (totals) => totals.statuses.partial ?? 0],
  ["empty", "empty", (totals) => totals.statuses.empty ?? 0],
  ["failed", "other failures", (totals) => totals.failed - totals.hidden_failures],
  ["caught", "hidden failures", (totals) => totals.hidden_failures],
];

/** @param {string | null | undefined} status */
export function badge(status) {
  return el(`span.badge.${SUCCESSES.find((it) => it === status) ?? "failed"}`, status ?? "unknown");
}

/**
 * The calls of each group, in words.
 * @param {Totals} totals
 */
export function breakdown(totals) {
  const present = GROUPS.filter(([, , count]) => count(totals) > 0);
  return present.map(([, label, count]) => `${label} ${number(count(totals))}`).join(", ");
}

/**
 * A bar of the groups' shares.
 * @param {Totals} totals
 */
export function shares(totals, name = "span.shares") {
  const pieces = GROUPS.map(
    ([group, , count]) => count(totals) > 0 && styled(el(`i.${group}`), { flexGrow: String(count(totals)) }),
  );
  return el(name, { role: "img", "aria-label": breakdown(totals) }, pieces);
}

/**
 * The host that a run belongs to, by its id.
 * @param {string} run
 */
export const hostOf = (run) => /^([^:]+):/.exec(run)?.[1];

/**
 * @param {Measures} measures
 * @param {string} run
 */
export function tags(measures, run) {
  const isImported = measures.dry_run && hostOf(run) === "aiecs";
  return [
    measures.hidden_failure && el("span.tag.caught", { title: "The tool reported success" }, "hidden failure"),
    measures.cut && el("span.tag", { title: "The observation shows a part" }, "cut"),
    isImported && el("span.tag", { title: "Judged when it was imported from aiecs" }, "imported"),
    measures.dry_run && !hostOf(run) && el("span.tag", { title: "The model got the raw result" }, "dry run"),
  ];
}

/**
 * @param {string} id
 * @param {Child[]} title The heading's text, and what stands beside it.
 * @param {Child[]} children
 */
export function card(id, [heading, ...beside], ...children) {
  return el("section.card", { id }, el("div.title", el("h2", heading), beside), children);
}

/**
 * @param {string} title
 * @param {Child[]} children
 */
export function notice(title, ...children) {
  return el("section.card.notice", el("h2", title), children);
}

/**
 * A button that loads something, and ignores clicks until that has come.
 * @param {string} label
 * @param {() => unknown} load
 */
export function loader(label, load) {
  // A disabled button would lose the focus.
  const onclick = async () => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    await attempt(load);
    button.ariaDisabled = null;
  };
  const button = el("button.more", { onclick }, label);
  return button;
}

/** @param {() => string} text */
export function copier(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text());
    button.textContent = "Copied";
    setTimeout(() => button.replaceChildren("Copy"), 1500);
  };
  const button = el("button", { onclick: () => attempt(copy) }, "Copy");
  return button;
}

/**
 * A menu for one key of a view's address. A value that is not among the options becomes one.
 * @param {import("./view.js").View} view
 * @param {{key: string, label: string, options: [value: string | undefined, text: string][]}} choice
 * @param {() => unknown} changed
 */
export function menu(view, { key, label, options }, changed) {
  const chosen = view.values[key];
  const known = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  const onchange = () => {
    view.set({ [key]: known[select.selectedIndex]?.[0] });
    attempt(changed);
  };
  const items = known.map(([value, text]) => el("option", { value, selected: value === chosen }, text));
  const select = el("select", { "aria-label": label, onchange }, items);
  return select;
}
