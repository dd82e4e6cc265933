// The config that would overrule a verdict. No lines can be copied before they have been replayed on the history.

import { ask, reason } from "./api.js";
import { afterTyping, el, fill } from "./dom.js";
import { counted, number, time } from "./format.js";
import { badge, card, copier, loader } from "./parts.js";
import { address, restarter } from "./view.js";

/** So many calls are replayed unasked, and so many of those that change are listed. */
const [REPLAYED_AT_ONCE, LISTED] = [1000, 50];

/**
 * A card that fills once the offers have come.
 * @param {CallRecord} record
 * @param {AbortSignal} signal
 */
export function fixes({ id }, signal) {
  const [body, place] = [el("div", el("p.faint.padded", "Replaying…")), el("small")];
  const load = async () => {
    const { file, fixes } = await ask("fixes", { id }, signal);
    const offers = await Promise.all(fixes.offers.map((it) => offer(id, it, signal)));
    fill(place, "in ", el("code", file));
    fill(
      body,
      fixes.today &&
        el(
          "p.padded",
          ["With today's detectors and config, this call comes to ", outcome(fixes.today), ". "],
          el(
            "span.faint",
            "If it was made under another config, name that with ",
            el("code", "toolsight ui --config"),
            ".",
          ),
        ),
      fixes.obstacle && el("p.faint.padded", fixes.obstacle),
      offers,
      offers.length > 0 &&
        el(
          "div.foot",
          el("small", "Hosts read a project's file once you have run ", el("code", "toolsight trust"), "."),
        ),
    );
  };
  load().catch((error) => fill(body, el("pre.mistake", reason(error))));
  return card("fixes", ["Overrule it", place], body);
}

/** @param {Replayed} replayed */
function outcome({ status, cut }) {
  if (status === null) return el("span.tag", "the tool's own answer");
  return [badge(status), cut && [" ", el("span.tag", "cut")]];
}

/**
 * Lines to paste, which are replayed again whenever they are edited.
 * @param {string} id
 * @param {{when: string, lines: string}} offered
 * @param {AbortSignal} outer
 */
async function offer(id, { when, lines }, outer) {
  const [effect, restart] = [el("div.effect", { role: "status" }), restarter(outer)];
  let hasTable = false;
  // A file that has the table would be spoilt by a second heading.
  const copy = copier(() => `${hasTable ? field.value.replace(/^\[.*\n/, "") : field.value}\n`);
  const check = async () => {
    try {
      hasTable = await replay(effect, { id, lines: field.value }, restart());
      copy.disabled = false;
    } catch (error) {
      if (reason(error)) fill(effect, el("pre.mistake", reason(error)));
    }
  };
  const checkSoon = afterTyping(check, 400);
  const oninput = () => {
    restart();
    copy.disabled = true;
    checkSoon();
  };
  const field = el("textarea", { "aria-label": when, spellcheck: "false", rows: lines.split("\n").length, oninput });
  field.value = lines;
  copy.disabled = true;
  await check();
  return el("div.offer.padded", el("div.heading", el("b", when), copy), field, effect);
}

/**
 * Shows what some lines do to a call and to its tool's others. It says whether the file has their table already.
 * @param {HTMLElement} effect
 * @param {{id: string, lines: string}} question
 * @param {AbortSignal} signal
 */
async function replay(effect, question, signal) {
  const total = await ask("replay", question, signal);
  const more = loader("Replay older calls", () => replayUpTo(total.replayed + REPLAYED_AT_ONCE * 5));
  /** @param {number} goal */
  const replayUpTo = async (goal) => {
    while (total.next && total.replayed < goal) {
      const page = await ask("replay", { ...question, after: total.next }, signal);
      total.next = page.next;
      total.replayed += page.replayed;
      total.too_large += page.too_large;
      total.changes.push(...page.changes);
    }
    fill(effect, report(total), total.next && more);
  };
  await replayUpTo(REPLAYED_AT_ONCE);
  return total.has_table;
}

/** @param {Routes["replay"]} total */
function report({ own, has_table, replayed, too_large, changes, next }) {
  const others = `the tool's ${next ? "latest " : ""}${counted(replayed, "other call")}`;
  const row = (/** @type {Change} */ { call, before, after }) =>
    el(
      "a.change",
      { href: address("call", { id: call.id }), "data-row": true },
      el("span", outcome(before), " → ", outcome(after)),
      el("span.line", time(call.timestamp), el("code", call.arguments_preview)),
    );
  const unchanged = replayed > 0 ? `It changes none of ${others}.` : "The tool has no other calls to replay.";
  const changed = el(
    "details",
    { open: changes.length <= 3 },
    el("summary", `It also changes ${number(changes.length)} of ${others}.`),
    changes.slice(0, LISTED).map(row),
    changes.length > LISTED && el("small", `These are the latest ${LISTED}.`),
  );
  return [
    own && el("p", "This call becomes ", outcome(own), "."),
    changes.length > 0 ? changed : el("p.harmless", unchanged),
    too_large > 0 && el("p.faint", `${counted(too_large, "result")} of over a megabyte could not be replayed.`),
    has_table &&
      el(
        "p.faint",
        "The file has this table. Copy takes the setting alone: paste it there, in place of any of that name.",
      ),
  ];
}
