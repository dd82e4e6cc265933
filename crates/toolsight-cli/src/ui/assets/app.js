// Chooses the view from the address, and handles the keyboard and the theme.

import { takeToken } from "./api.js";
import { call } from "./call.js";
import { calls } from "./calls.js";
import { overview } from "./overview.js";
import { el, notice } from "./parts.js";
import { run, runs } from "./runs.js";

/** Each view, and the place in the menu that it belongs to. */
const VIEWS = new Map([["", [overview, 0]], ["calls", [calls, 1]], ["call", [call, 1]], ["runs", [runs, 2]], ["run", [run, 2]]]);
const THEME = "toolsight-theme";

const main = document.querySelector("main");
const menu = [...document.querySelectorAll("header nav a")];
const help = document.querySelector("dialog");
let current;
let wantsSearch = false;
/** The list from which a call or a run was opened. */
let origin = "#/calls";

function place() {
  const [, name, query] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash);
  return [VIEWS.has(name) ? name : "", Object.fromEntries(new URLSearchParams(query))];
}

async function show(event) {
  takeToken();
  current?.abort();
  const { signal } = (current = new AbortController());
  const [name, values] = place();
  const [view, section] = VIEWS.get(name);
  const from = event && new URL(event.oldURL).hash;
  if (name === "call" && from && !from.startsWith("#/call?")) origin = from;
  menu.forEach((link, index) => link.setAttribute("aria-current", index === section && "page"));
  document.getElementById("trouble").hidden = true;
  try {
    await view(main, values, signal);
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(notice("This cannot be shown", el("p", error.message)));
  }
  if (signal.aborted) return;
  document.title = `${main.querySelector("h1, h2").textContent} · toolsight`;
  const openedRow = from && main.querySelector(`a[href="${CSS.escape(from)}"].row`);
  const target = (wantsSearch && main.querySelector("[type=search]")) || openedRow;
  wantsSearch = false;
  if (target) target.focus();
  else if (name !== "") scrollTo(0, 0);
}

function step(direction) {
  const rows = [...main.querySelectorAll("a.row, [data-row]")];
  rows[Math.max(0, rows.indexOf(document.activeElement) + direction)]?.focus();
}

function search() {
  const box = main.querySelector("[type=search]");
  wantsSearch = !box;
  if (box) box.select();
  else menu[1].click();
}

function back() {
  const list = { call: origin, run: "#/runs" }[place()[0]];
  if (list) location.hash = list;
}

const KEYS = new Map([
  ...menu.map((link, index) => [`${index + 1}`, () => link.click()]),
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["/", search],
  ["?", () => help.showModal()],
  ["Escape", back],
]);

addEventListener("keydown", (event) => {
  if (help.open || event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("[type=search], select");
  const leavesBox = event.key === "Escape" || (event.key === "Enter" && event.target.type === "search");
  const action = isTyping ? leavesBox && (() => main.focus()) : KEYS.get(event.key);
  if (!action) return;
  event.preventDefault();
  action();
});

const root = document.documentElement;
root.style.colorScheme = localStorage.getItem(THEME) ?? "";
document.getElementById("theme").addEventListener("click", () => {
  const now = root.style.colorScheme || (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  root.style.colorScheme = now === "dark" ? "light" : "dark";
  localStorage.setItem(THEME, root.style.colorScheme);
});
document.getElementById("help").addEventListener("click", () => help.showModal());
addEventListener("hashchange", show);
show();
