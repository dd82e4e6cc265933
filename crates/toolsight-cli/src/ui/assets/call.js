// One call: what the tool returned beside what the model was shown, and why.

import { ask, attempt } from "./api.js";
import { address, badge, duration, el, notice, number, tags, time } from "./parts.js";

const BASES = { protocol: "the protocol said so", contract: "your config said so", inferred: "inferred from the result" };
const EFFECTS = { none: "changed nothing", applied: "took effect", unknown: "may or may not have taken effect" };
/** A shorter line may be in the shown text by chance. */
const SHORTEST_MARKED_LINE = 8;

export async function call(main, { id }, signal) {
  const record = await ask("call", { id }, signal);
  const { outcome } = record;
  const raw = outcome && (await returned(record, signal));
  const server = record.server && el("a", { href: address("calls", { server: record.server }) }, record.server);
  main.replaceChildren(
    el("div.heading", el("h1", record.tool), el("span.tags.lead", badge(outcome?.status), tags(outcome?.measures ?? {}, record.run))),
    el(
      "p.meta",
      time(record.timestamp),
      record.elapsed_ms != null && el("span", duration(record.elapsed_ms)),
      server,
      el("a", { href: address("run", { id: record.run }) }, "This run"),
      el("a", { href: address("calls", { tool: record.tool }) }, "All calls of this tool"),
      el("code", record.id),
    ),
    el("section.card", el("div.title", el("h2", "Arguments")), el("pre.short", { tabindex: 0 }, record.arguments)),
    ...(outcome
      ? [el("div.pair", raw, shown(outcome)), el("div.pair", verdict(outcome), overrules(outcome))]
      : [notice("No result was recorded", el("p", "This write was sent. It is still running, or its process ended first."))]),
  );
}

async function returned({ id, parts, outcome }, signal) {
  const [text, footer] = [el("pre.tall.numbered", { tabindex: 0 }), el("div.pager")];
  const tabs = parts.map((title, part) => el("button", { onclick: () => attempt(() => open(part, [0])) }, title));
  // The trail holds where each page up to this one starts.
  const open = async (part, trail) => {
    const page = await ask("text", { id, part, offset: trail.at(-1) }, signal);
    const line = (content, index) => {
      const isShown = outcome.measures.cut && content.trim().length >= SHORTEST_MARKED_LINE && outcome.text.includes(content.trim());
      return el(isShown ? "span.kept" : "span", { "data-line": page.first_line + index }, content);
    };
    text.replaceChildren(...page.text.replace(/\n$/, "").split("\n").map(line));
    text.scrollTop = 0;
    tabs.forEach((tab, index) => tab.setAttribute("aria-current", index === part));
    const turn = (label, to) => el("button", { disabled: !to, onclick: () => attempt(() => open(part, to)) }, label);
    footer.hidden = page.offset === 0 && !page.next;
    footer.replaceChildren(
      el("small", `Bytes ${number(page.offset + 1)}–${number(page.next ?? page.size)} of ${number(page.size)}`),
      turn("Previous", trail.length > 1 && trail.slice(0, -1)),
      turn("Next", page.next && [...trail, page.next]),
    );
  };
  if (parts.length) await open(0, [0]);
  return el(
    "section.card",
    { id: "returned" },
    el("div.title", el("h2", "What the tool returned"), tabs.length > 1 && el("div.switch", tabs)),
    parts.length ? [text, footer] : el("p.faint.padded", "Nothing."),
  );
}

function shown({ text, measures }) {
  const title = measures.dry_run ? "What the model would have been shown" : "What the model was shown";
  return el("section.card", { id: "shown" }, el("div.title", el("h2", title), copier(text)), el("pre.tall", { tabindex: 0 }, text));
}

function verdict({ status, rule, basis, explanation, evidence, signals, effect, retryable, warnings, counts, measures }) {
  const amounts = ["total", "returned", "shown"].filter((key) => counts?.[key] != null).map((key) => `${number(counts[key])} ${key}`);
  const withCode = (markdown) => markdown.split("`").map((piece, index) => (index % 2 ? el("code", piece) : piece));
  const facts = [
    ["Status", [badge(status), ` ${BASES[basis]}`]],
    ["Rule", [el("code", rule), explanation && el("p.faint", withCode(explanation))]],
    ["Evidence", evidence && el("code", evidence)],
    ...signals.map(({ rule, kind, strong, quote }) => ["Signal", [`${strong ? "strong" : "weak"} ${kind} from ${rule}`, quote && [": ", el("code", quote)]]]),
    ["Effect", `${EFFECTS[effect]}${retryable ? "; safe to call again" : ""}`],
    ["Amount", amounts.length > 0 && `${counts.unit}: ${amounts.join(", ")}`],
    ["Cut", measures.cut && "The model saw a part. Lines that it saw whole are marked."],
    ["Tokens", `about ${number(measures.tokens_before)} returned, ${number(measures.tokens_after)} shown`],
    ...warnings.map((warning) => ["Warning", warning]),
  ];
  const fact = ([label, value]) => value && [el("dt", label), el("dd", value)];
  return el("section.card", { id: "verdict" }, el("div.title", el("h2", "Why")), el("dl.facts.padded", facts.map(fact)));
}

function overrules({ overrules, basis }) {
  const offer = ({ when, lines }) => el("div.padded", el("div.offer", when, copier(lines)), el("pre.inset", lines));
  const none = basis === "contract" ? "Your config or the tool itself decided this." : "No setting changes this verdict.";
  return el(
    "section.card",
    { id: "overrules" },
    el("div.title", el("h2", "Overrule it"), el("small", "in ", el("code", "toolsight.toml"))),
    overrules.length ? overrules.map(offer) : el("p.faint.padded", none),
  );
}

function copier(text) {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  const button = el("button", { onclick: () => attempt(copy) }, "Copy");
  return button;
}
