// One text of a result, with the ways to move about in it. The address keeps the place and the search.

import { afterTyping, all, el, fill } from "./dom.js";
import { counted, number } from "./format.js";
import { MOST_MATCHES } from "./paged_text.js";

/** A text within these fits its box, and needs no ways to move about. */
const [FEW_LINES, FEW_CHARACTERS] = [20, 1500];

/**
 * @param {import("./view.js").View} view
 * @param {HTMLElement} body What to fill.
 * @param {import("./paged_text.js").PagedText} text
 * @param {Span[]} seen What a cut left for the model.
 * @param {boolean} isDryRun Whether the model got the raw result all the same.
 */
export function reader(view, body, text, seen, isDryRun) {
  const box = el("pre.tall.numbered", { tabindex: 0, "aria-label": "The result" });
  const [count, extent] = [el("small", { role: "status" }), el("small")];
  let matches = text.find(view.values.find ?? "");
  /** Where the reader has been taken. It is before the start until then. */
  let here = view.values.line ? text.offsetOf(Number(view.values.line) || 1, Number(view.values.column) || 1) : -1;

  const draw = () => {
    const [page, match] = [text.pageAt(here), matches.findIndex(([start]) => start === here)];
    fill(box, text.draw(page, { seen, match: matches, here: [matches[match] ?? [here, here + 1]] }));
    const total = `${number(matches.length)}${matches.length === MOST_MATCHES ? "+" : ""}`;
    fill(count, finder.value && (match < 0 ? `${total} found` : `${number(match + 1)} of ${total}`));
    const lines = `Lines ${number(page.line)}–${number(page.line + box.childElementCount - 1)} of ${number(text.lines)}`;
    const pages = `page ${number(text.pages.indexOf(page) + 1)} of ${number(text.pages.length)}`;
    fill(extent, text.pages.length > 1 ? `${lines}, ${pages}` : counted(text.lines, "line"));
    for (const button of [first, previous]) button.ariaDisabled = page.start === 0 ? "true" : null;
    for (const button of [next, last]) button.ariaDisabled = page.end === text.text.length ? "true" : null;
    scroll();
  };
  const scroll = () => {
    const target = all(".here", box).at(-1);
    box.scrollTop = target ? target.offsetTop - box.clientHeight / 3 : 0;
  };
  /** @param {number | undefined} offset */
  const go = (offset) => {
    if (offset !== undefined && offset >= 0 && offset < text.text.length) {
      const { line, column } = text.placeOf(offset);
      here = offset;
      view.set({ line: String(line), column: column > 1 ? String(column) : undefined });
    }
    draw();
  };
  /** @param {Span[]} spans */
  const goToNext = (spans) => go((spans.find(([start]) => start > here) ?? spans[0])?.[0]);
  /** @param {Span[]} spans */
  const goToPrevious = (spans) => go((spans.findLast(([start]) => start < here) ?? spans.at(-1))?.[0]);

  /** Searches anew if the words have changed, and says whether they have. */
  const search = () => {
    if (finder.value === (view.values.find ?? "")) return false;
    view.set({ find: finder.value || undefined });
    matches = text.find(finder.value);
    go((matches.find(([start]) => start >= here) ?? matches[0])?.[0]);
    return true;
  };
  const finder = el("input", {
    type: "search",
    value: view.values.find,
    placeholder: "Find",
    "aria-label": "Find in the result",
    "aria-keyshortcuts": "/",
    oninput: afterTyping(search),
    onkeydown: (/** @type {KeyboardEvent} */ { key, shiftKey }) =>
      key === "Enter" && !search() && (shiftKey ? goToPrevious : goToNext)(matches),
  });
  /** @type {HTMLInputElement} */
  const lineField = el("input.line-number", {
    inputmode: "numeric",
    placeholder: "Line",
    "aria-label": "Go to line",
    "aria-keyshortcuts": "g",
    onkeydown: (/** @type {KeyboardEvent} */ { key }) =>
      key === "Enter" && go(text.offsetOf(Number(lineField.value.replace(/\D/g, "")) || 1)),
  });
  /** @type {(sign: string, label: string, key: string | null, onclick: () => void) => HTMLElement} */
  const button = (sign, label, key, onclick) =>
    el("button", { title: label, "aria-label": label, "aria-keyshortcuts": key, onclick }, sign);
  const first = button("«", "First page", null, () => go(0));
  const previous = button("‹", "Previous page", "[", () => go(text.pageAt(text.pageAt(here).start - 1).start));
  const next = button("›", "Next page", "]", () => go(text.pageAt(here).end));
  const last = button("»", "Last page", null, () => go(text.pages.at(-1)?.start));

  const isLarge = text.lines > FEW_LINES || text.text.length > FEW_CHARACTERS;
  const toolbar = el(
    "div.toolbar",
    finder,
    count,
    button("↑", "Previous match", "p", () => goToPrevious(matches)),
    button("↓", "Next match", "n", () => goToNext(matches)),
    lineField,
  );
  const marks = el(
    "div.foot",
    el(
      "small",
      el("mark.seen", "Marked"),
      ` is what the model ${isDryRun ? "would have seen" : "saw"}, in ${counted(seen.length, "place")}. Long lines may have been shortened.`,
    ),
    el("button", { "aria-keyshortcuts": "m", onclick: () => goToNext(seen) }, "Next mark"),
  );
  fill(
    body,
    isLarge && toolbar,
    box,
    isLarge && el("div.foot", extent, text.pages.length > 1 && el("span.buttons", first, previous, next, last)),
    seen.length > 0 && marks,
  );
  draw();
  // Nothing scrolls before it is in the document.
  view.root.addEventListener("shown", scroll, { once: true });
}
