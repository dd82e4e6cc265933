// Requests to the history.

import { fixture } from "./dom.js";

const TOKEN = "toolsight-token";

/** Moves the token from the link into this origin's storage, so that it stays out of the address bar. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem(TOKEN, location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
}

/**
 * A query string of the values that are set.
 * @param {Values} values
 */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => (value == null ? [] : [[key, String(value)]]));
  return new URLSearchParams(pairs).toString();
}

/**
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Values} values
 * @param {AbortSignal} signal
 * @returns {Promise<Routes[Route]>}
 */
export async function ask(route, values, signal) {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`api/${route}?${query(values)}`, { headers, signal }).catch((error) => {
    throw signal.aborted ? error : new Error("toolsight ui is not running. Start it again, and open its new link.");
  });
  // `response.text()` would drop a byte order mark, and so shift every position in a result.
  const text = new TextDecoder("utf-8", { ignoreBOM: true }).decode(await response.arrayBuffer());
  signal.throwIfAborted();
  if (!response.ok) throw new Error(text);
  return route === "text" ? /** @type {Routes[Route]} */ (text) : JSON.parse(text);
}

/**
 * What went wrong, unless the work was only called off.
 * @param {unknown} error
 */
export function reason(error) {
  if (!(error instanceof Error)) return String(error);
  return error.name === "AbortError" ? null : error.message;
}

/**
 * Runs `work`, and shows its failure above the page until some later work succeeds.
 * @param {() => unknown} work
 */
export async function attempt(work) {
  const banner = fixture("#trouble");
  try {
    await work();
    banner.hidden = true;
  } catch (error) {
    if (!reason(error)) return;
    banner.textContent = reason(error);
    banner.hidden = false;
  }
}
