// One call: what the tool returned beside what the model was shown, why, and how to change that.

import { ask } from "./api.js";
import { el, fill } from "./dom.js";
import { fixes } from "./fixes.js";
import { duration, number, time } from "./format.js";
import { badge, card, copier, notice, tags } from "./parts.js";
import { result } from "./result.js";
import { address } from "./view.js";

const BASES = {
  protocol: "by the protocol",
  contract: "by your config, or as the tool stated",
  inferred: "inferred from the result",
};
const EFFECTS = { none: "changed nothing", applied: "took effect", unknown: "may or may not have taken effect" };
/** A browser takes seconds to lay out much more. */
const LONGEST_BOX = 200_000;

/** @param {import("./view.js").View} view */
export async function call(view) {
  let record = await ask("call", { id: view.values.id }, view.signal);
  await draw(view, record);
  // A write gets its result when it ends, and a call that timed out may be answered late.
  view.every(1, async () => {
    if (record.outcome && (record.outcome.status !== "timeout" || Date.now() - Date.parse(record.timestamp) > 3600e3))
      return;
    const latest = await ask("call", { id: record.id }, view.signal);
    if (latest.outcome?.text === record.outcome?.text) return;
    record = latest;
    await draw(view, record);
  });
}

/**
 * @param {import("./view.js").View} view
 * @param {CallRecord} record
 */
async function draw(view, record) {
  const { id, tool, server, run, outcome } = record;
  const body = outcome
    ? [
        el("div.pair", await result(view, id, outcome), shown(outcome)),
        el("div.pair", verdict(outcome), fixes(record, view.signal)),
      ]
    : notice("No result yet", el("p", "This call was sent. It is still running, or its process ended first."));
  fill(
    view.root,
    el(
      "div.heading",
      el("h1", tool),
      el(
        "span.tags.lead",
        badge(outcome?.status),
        outcome && tags(outcome.measures, run),
        outcome?.approval && el("span.tag", "approved"),
      ),
    ),
    el(
      "p.meta",
      time(record.timestamp),
      record.elapsed_ms != null && el("span", duration(record.elapsed_ms)),
      server && el("a", { href: address("calls", { server }) }, server),
      el("a", { href: address("run", { id: run }) }, "This run"),
      el("a", { href: address("", { tool, server: server ?? "" }) }, "This tool's failures"),
      el("a", { href: address("calls", { tool }) }, "All its calls"),
      el("code", id),
    ),
    card("arguments", ["Arguments", copier(() => record.arguments)], box("pre.short", record.arguments)),
    body,
  );
}

/**
 * @param {string} name
 * @param {string} text
 */
function box(name, text) {
  const rest = text.length - LONGEST_BOX;
  return [
    el(name, { tabindex: 0 }, text.slice(0, LONGEST_BOX)),
    rest > 0 && el("div.foot", el("small", `${number(rest)} more characters follow. Copy takes all of them.`)),
  ];
}

/** @param {Outcome} outcome */
function shown({ text, measures }) {
  const title = measures.dry_run ? "What toolsight would have shown" : "What the model was shown";
  return card("shown", [title, copier(() => text)], box("pre.tall", text));
}

/** @param {Child[]} items */
const list = (items) =>
  items.length > 0 &&
  el(
    "ul",
    items.map((item) => el("li", item)),
  );

/** @param {Outcome} outcome */
function verdict(outcome) {
  const { status, rule, explanation, evidence, counts, measures } = outcome;
  const withCode = (/** @type {string} */ markdown) =>
    markdown.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));
  const amounts = Object.entries({ "in all": counts?.total, returned: counts?.returned, shown: counts?.shown }).flatMap(
    ([label, count]) => (count == null ? [] : [`${number(count)} ${label}`]),
  );
  const signals = outcome.signals.map(({ rule, kind, strong, quote }) =>
    el("span", el("b", kind), ` from ${rule}, ${strong ? "strong" : "weak"}`, quote && el("code.quote", quote)),
  );
  const cause = outcome.is_partial_by_budget ? "because toolsight cut it to fit the budget" : BASES[outcome.basis];
  /** @type {[string, Child][]} */
  const facts = [
    ["Status", [badge(status), " ", cause]],
    ["Approval", outcome.approval],
    ["Detector", rule !== "success" && [el("code", rule), explanation && el("p.faint", withCode(explanation))]],
    ["Evidence", evidence && el("code.quote", evidence)],
    ["Signals", list(signals)],
    ["Warnings", list(outcome.warnings)],
    ["Notes", list(outcome.notes)],
    ["Effect", `${EFFECTS[outcome.effect]}${outcome.retryable ? "; safe to call again" : ""}`],
    ["Amount", amounts.length > 0 && `${counts?.unit}: ${amounts.join(", ")}`],
    ["Tokens", `about ${number(measures.tokens_before)} returned, ${number(measures.tokens_after)} shown`],
  ];
  const rows = facts.map(([label, value]) => value && [el("dt", label), el("dd", value)]);
  return card("verdict", ["Why"], el("dl.facts.padded", rows));
}
