// Chooses the view from the address. The last few stay in memory, so that Back returns to the same place.

import { reason, takeToken } from "./api.js";
import { call } from "./call.js";
import { calls } from "./calls.js";
import { all, el, fill, fixture } from "./dom.js";
import { listenForKeys } from "./keys.js";
import { overview } from "./overview.js";
import { notice } from "./parts.js";
import { run } from "./run.js";
import { runs } from "./runs.js";
import { View } from "./view.js";

/** What fills each view, and the link in the menu that it belongs to. */
const VIEWS = new Map([
  ["", { render: overview, section: "#/" }],
  ["calls", { render: calls, section: "#/calls" }],
  ["call", { render: call, section: "#/calls" }],
  ["runs", { render: runs, section: "#/runs" }],
  ["run", { render: run, section: "#/runs" }],
]);
const KEPT_VIEWS = 8;
const THEME = "toolsight-theme";

const main = fixture("main");
/** @type {Map<number, View>} By the key of their entry in the history, with the latest last. */
const kept = new Map();
/** @type {View | undefined} */
let current;

async function show() {
  takeToken();
  if (!history.state) history.replaceState({ key: Math.random(), followsOurs: current !== undefined }, "");
  if (current?.root.isConnected) current.leave();
  else current?.forget();

  const { key, scroll = 0 } = history.state;
  const [, name = "", query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  const known = kept.get(key);
  const view = known && !known.signal.aborted ? known : new View(name, Object.fromEntries(new URLSearchParams(query)));
  current = view;
  for (const link of all("header nav a")) {
    link.ariaCurrent = link.getAttribute("href") === VIEWS.get(name)?.section ? "page" : null;
  }
  fixture("#trouble").hidden = true;
  const isRendered = view === known || (await render(view));
  if (view !== current) return;

  if (isRendered) keep(key, view);
  else view.forget();
  main.replaceChildren(view.root);
  document.title = `${view.root.querySelector("h1, h2")?.textContent} · toolsight`;
  main.focus({ preventScroll: true });
  if (view === known) return view.resume();
  scrollTo(0, scroll);
  view.root.dispatchEvent(new Event("shown", { bubbles: true }));
}

/** @param {View} view */
async function render(view) {
  try {
    const entry = VIEWS.get(view.name);
    if (!entry) throw new Error("The page has no view at this address.");
    await entry.render(view);
    return true;
  } catch (error) {
    fill(view.root, notice("This cannot be shown", el("p", reason(error))));
    return false;
  }
}

/**
 * @param {number} key
 * @param {View} view
 */
function keep(key, view) {
  kept.delete(key);
  kept.set(key, view);
  for (const [oldKey, old] of [...kept].slice(0, -KEPT_VIEWS)) {
    old.forget();
    kept.delete(oldKey);
  }
}

/** Leaves a call, a run or a tool for where it was opened from, or else for its list. */
function back() {
  const section = VIEWS.get(current?.name ?? "")?.section;
  const isDetail = current?.values.id !== undefined || (current?.name === "" && current.values.tool !== undefined);
  if (!section || !isDetail) return;
  if (history.state.followsOurs) history.back();
  else location.hash = section;
}

function offerThemes() {
  const { style } = document.documentElement;
  style.colorScheme = localStorage.getItem(THEME) ?? "";
  fixture("#theme").addEventListener("click", () => {
    const now = style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    style.colorScheme = now === "dark" ? "light" : "dark";
    localStorage.setItem(THEME, style.colorScheme);
  });
}

/**
 * The second click of a double click would land on whatever the first one has loaded.
 * @param {MouseEvent} event
 */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element) || !event.target.closest("a, .more")) return;
  event.preventDefault();
  event.stopPropagation();
}

history.scrollRestoration = "manual";
addEventListener("popstate", show);
// This is for a reload, after which no view is kept.
addEventListener("scrollend", () => history.replaceState({ ...history.state, scroll: scrollY }, ""));
addEventListener("click", ignoreSecondClick, { capture: true });
offerThemes();
listenForKeys(back);
show();
