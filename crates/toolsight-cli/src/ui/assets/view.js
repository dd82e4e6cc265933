// One entry of the browser's history: its address, its elements, and the work that keeps them current.

import { attempt, query } from "./api.js";
import { all, el } from "./dom.js";

/**
 * @param {string} name
 * @param {Values} values
 */
export function address(name, values = {}) {
  return [`#/${name}`, query(values)].filter(Boolean).join("?");
}

export class View {
  root = el("div.view");
  #controller = new AbortController();
  /** Aborted once the view is forgotten. */
  signal = this.#controller.signal;
  #isOpen = true;
  #restore = () => {};

  /**
   * @param {string} name
   * @param {Record<string, string | undefined>} values The keys of its address.
   */
  constructor(name, values) {
    this.name = name;
    this.values = values;
  }

  /**
   * Changes keys of the address, without a new entry in the history.
   * @param {Record<string, string | undefined>} changes
   */
  set(changes) {
    Object.assign(this.values, changes);
    if (this.#isOpen) history.replaceState(history.state, "", address(this.name, this.values));
  }

  /**
   * Runs `work` again and again, while this view is open and its tab can be seen.
   * @param {number} seconds
   * @param {() => unknown} work
   */
  async every(seconds, work, signal = this.signal) {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
      if (signal.aborted) return;
      if (this.#isOpen && !document.hidden) await attempt(work);
    }
  }

  /** Pauses it, and notes the focus and what is scrolled, which elements lose when they leave the document. */
  leave() {
    this.#isOpen = false;
    const [top, focused] = [scrollY, document.activeElement];
    const boxes = all("pre", this.root).map((box) => ({ box, scrollTop: box.scrollTop }));
    this.#restore = () => {
      for (const { box, scrollTop } of boxes) box.scrollTop = scrollTop;
      if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
      scrollTo(0, top);
    };
  }

  /** Call it once `root` is in the document again. */
  resume() {
    this.#isOpen = true;
    this.#restore();
  }

  forget() {
    this.#controller.abort();
  }
}

/**
 * For work that starts anew when a field changes. Each call of the result aborts the signal that the last one gave.
 * @param {AbortSignal} outer
 */
export function restarter(outer) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([outer, current.signal]);
  };
}
