// A text of any size, as pages that a browser lays out at once. Offsets count UTF-16 units from 0.

import { el } from "./dom.js";

const [PAGE_LENGTH, PAGE_LINES] = [32_000, 500];
export const MOST_MATCHES = 200_000;

/** @typedef {{start: number, end: number, line: number}} Page `line` is the number of the line that it starts in. */

export class PagedText {
  /** @type {Page[]} */
  pages = [];

  /** @param {string} text */
  constructor(text) {
    this.text = text;
    let [start, line] = [0, 1];
    while (start < text.length) {
      const window = text.slice(start, start + PAGE_LENGTH).replace(/[\ud800-\udbff]$/, "");
      const lines = window.split("\n", PAGE_LINES + 1);
      // A page ends with a line, unless one line fills it or the text ends.
      const isWhole = lines.length === 1 || (lines.length <= PAGE_LINES && start + window.length === text.length);
      const length = isWhole ? window.length : lines.slice(0, -1).join("\n").length + 1;
      this.pages.push({ start, end: start + length, line });
      [start, line] = [start + length, line + lines.length - 1];
    }
    this.lines = text.endsWith("\n") ? line - 1 : line;
  }

  /** @param {number} offset */
  pageAt(offset) {
    return this.pages.findLast((page) => page.start <= Math.max(offset, 0)) ?? { start: 0, end: 0, line: 1 };
  }

  /**
   * The offset of a line and a column, which count from 1.
   * @param {number} line
   */
  offsetOf(line, column = 1) {
    const wanted = Math.min(line, this.lines);
    let { start, line: reached } = this.pages.findLast((page) => page.line < wanted) ?? { start: 0, line: 1 };
    for (; reached < wanted; reached++) start = this.text.indexOf("\n", start) + 1;
    return Math.min(start + Math.max(column, 1) - 1, this.text.length - 1);
  }

  /** @param {number} offset */
  placeOf(offset) {
    const page = this.pageAt(offset);
    const line = page.line + this.text.slice(page.start, offset).split("\n").length - 1;
    return { line, column: offset - this.offsetOf(line) + 1 };
  }

  /**
   * Where some words are, in any case.
   * @param {string} words
   */
  find(words) {
    /** @type {Span[]} */
    const matches = [];
    if (words === "") return matches;
    for (const { index } of this.text.matchAll(new RegExp(words.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi"))) {
      if (matches.push([index, index + words.length]) === MOST_MATCHES) break;
    }
    return matches;
  }

  /**
   * A page's lines as elements.
   * @param {Page} page
   * @param {Record<string, Span[]>} marks Stretches of the text, by the class that they get.
   */
  draw({ start, end, line }, marks) {
    const [names, flags] = [Object.keys(marks), new Uint8Array(end - start)];
    for (const [bit, spans] of Object.values(marks).entries()) {
      for (const [from, to] of spans) {
        for (let at = Math.max(from, start); at < Math.min(to, end); at++) {
          flags[at - start] = (flags[at - start] ?? 0) | (1 << bit);
        }
      }
    }
    const classes = (/** @type {number} */ flag) => names.filter((_, bit) => flag & (1 << bit));
    let offset = 0;
    const lines = this.text.slice(start, end).replace(/\n$/, "").split("\n");
    return lines.map((content, index) => {
      const own = flags.subarray(offset, offset + content.length + 1);
      offset += content.length + 1;
      const pieces = [];
      for (let from = 0, to = 1; from < content.length; to++) {
        if (to < content.length && own[to] === own[from]) continue;
        const [piece, flag] = [content.slice(from, to), own[from]];
        pieces.push(flag ? el(["mark", ...classes(flag)].join("."), piece) : piece);
        from = to;
      }
      const inLine = classes(own.reduce((all, flag) => all | flag, 0));
      return el(["span", ...inLine].join("."), { "data-line": line + index }, pieces);
    });
  }
}
