// Requests to the history.

const TOKEN = "toolsight-token";

/** Moves the token from the link into this origin's storage, so that it stays out of the address bar. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return;
  localStorage.setItem(TOKEN, location.hash.slice("#token=".length));
  history.replaceState(null, "", "#/");
}

/** A query string of the values that are set. */
export function query(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && value !== "")).toString();
}

export async function ask(route, values, signal) {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`api/${route}?${query(values)}`, { headers, signal }).catch((error) => {
    throw signal.aborted ? error : new Error("toolsight ui is not running. Start it again, and open its new link.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Runs `work`, and shows its failure above the page until some later work succeeds. */
export async function attempt(work) {
  const banner = document.getElementById("trouble");
  try {
    await work();
    banner.hidden = true;
  } catch (error) {
    if (error.name === "AbortError") return;
    banner.textContent = error.message;
    banner.hidden = false;
  }
}

/** Runs `work` again and again, for as long as the view is open and the tab can be seen. */
export async function follow(signal, seconds, work) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    if (signal.aborted) return;
    if (!document.hidden) await attempt(work);
  }
}
