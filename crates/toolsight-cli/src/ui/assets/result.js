// What a tool returned, in its parts: to read, copy and save.

import { ask, attempt } from "./api.js";
import { el } from "./dom.js";
import { PagedText } from "./paged_text.js";
import { card, copier } from "./parts.js";
import { reader } from "./reader.js";
import { restarter } from "./view.js";

const TITLE = "What the tool returned";
const UNMARKED = "The record does not say where the model's part came from, so nothing is marked.";

/**
 * @param {import("./view.js").View} view
 * @param {string} id
 * @param {Outcome} outcome
 */
export async function result(view, id, { parts, measures }) {
  if (parts.length === 0) return card("returned", [TITLE], el("p.faint.padded", "Nothing."));
  const [body, restart] = [el("div.reader"), restarter(view.signal)];
  let text = "";

  /** @param {number} part */
  const open = async (part) => {
    text = await ask("text", { id, part }, restart());
    for (const [index, tab] of tabs.entries()) tab.ariaPressed = String(index === part);
    reader(view, body, new PagedText(text), parts[part]?.shown ?? [], measures.dry_run);
  };
  const tabs = parts.map(({ title }, part) => {
    const onclick = () => {
      view.set({ part: part ? String(part) : undefined, line: undefined, column: undefined });
      attempt(() => open(part));
    };
    return el("button", { onclick }, title);
  });
  const save = () => {
    const href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
    el("a", { href, download: `${id}.txt` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60e3);
  };

  const wanted = Number(view.values.part);
  await open(parts[wanted] ? wanted : 0);
  return card(
    "returned",
    [
      TITLE,
      el(
        "span.buttons",
        copier(() => text),
        el("button", { onclick: save }, "Save"),
      ),
    ],
    tabs.length > 1 && el("div.toolbar", el("div.switch", { role: "group", "aria-label": "Part" }, tabs)),
    body,
    measures.cut && parts.every((part) => part.shown.length === 0) && el("div.foot", el("small", UNMARKED)),
  );
}
