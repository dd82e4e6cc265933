// Keyboard shortcuts. A button or a field gets one by its `aria-keyshortcuts`.

import { all, fixture } from "./dom.js";

/** @param {number} direction */
function stepThroughRows(direction) {
  const rows = all("main a.row, main [data-row]").filter((row) => row.checkVisibility());
  const focused = rows.findIndex((row) => row.matches(":focus"));
  const firstInView = () => rows.find((row) => row.getBoundingClientRect().top > fixture("header").offsetHeight);
  (focused < 0 ? firstInView() : rows[focused + direction])?.focus();
}

/** @param {string} key */
function controlFor(key) {
  return all("[aria-keyshortcuts]").find((control) => control.getAttribute("aria-keyshortcuts") === key);
}

/** @param {HTMLElement | undefined} control */
function use(control) {
  if (!(control instanceof HTMLInputElement)) return control?.click();
  control.focus();
  control.select();
}

/** For a view that has no search of its own. */
function searchCalls() {
  addEventListener("shown", () => use(controlFor("/")), { once: true });
  location.hash = "#/calls";
}

/** @param {() => void} back */
export function listenForKeys(back) {
  const help = fixture("dialog");
  const others = new Map([
    ["j", () => stepThroughRows(1)],
    ["k", () => stepThroughRows(-1)],
    ["/", searchCalls],
    ["Escape", back],
  ]);
  /** @param {KeyboardEvent} event */
  const actionFor = ({ key, target }) => {
    if (target instanceof Element && target.matches("input:not([type=checkbox]), select, textarea")) {
      return key === "Escape" ? () => fixture("main").focus({ preventScroll: true }) : undefined;
    }
    const control = controlFor(key);
    return control ? () => use(control) : others.get(key);
  };
  fixture("#help").addEventListener("click", () => help.showModal());
  addEventListener("keydown", (event) => {
    const action = !(help.open || event.ctrlKey || event.metaKey || event.altKey) && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
