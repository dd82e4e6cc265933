// What runs left undone, unconfirmed or unread.

import { ask, attempt } from "./api.js";
import { el, fill } from "./dom.js";
import { counted, number } from "./format.js";
import { card, loader } from "./parts.js";
import { address } from "./view.js";

/** The gravest first. */
const KINDS = new Map([
  ["unrepaired_write", "Failed write"],
  ["write_in_doubt", "Write in doubt"],
  ["unread_rest", "Unread rest"],
  ["repeated_failure", "Repeated failure"],
  ["ignored_argument", "Ignored argument"],
]);
/** How many are listed at first, and how many more on each request. */
const LISTED = 6;
/** So many runs are read unasked. */
const FIRST_RUNS = 200;

/**
 * A card that fills when it is refreshed.
 * @param {Values} filter One run, or else a tool and a range of time.
 * @param {AbortSignal} signal
 */
export function looseEnds(filter, signal) {
  const [list, extent] = [el("div"), el("small", "Reading the calls…")];
  const more = loader("Show more", () => {
    room += LISTED * 2;
    return found().length < room && next ? read(runs.length + FIRST_RUNS) : draw();
  });
  const element = card("loose-ends", ["Loose ends"], list, el("div.foot", extent, more));
  more.hidden = true;
  /** @type {Routes["loose_ends"]["runs"]} */
  let runs = [];
  /** @type {string | null} */
  let next = null;
  let [room, mostCalls, isStale, isRefreshing] = [LISTED, 0, false, false];

  const found = () => runs.flatMap(({ run, task, ends }) => ends.map((end) => ({ ...end, run, task })));

  /**
   * Reads on until it has this many runs.
   * @param {number} goal
   */
  const read = async (goal, known = runs, after = next) => {
    do {
      const page = await ask("loose_ends", { ...filter, after }, signal);
      [known, after, mostCalls] = [[...known, ...page.runs], page.next, page.most_calls];
      // Reading anew must not shorten the list meanwhile.
      if (known.length < runs.length && after && known.length < goal) continue;
      [runs, next] = [known, after];
      draw();
    } while (after && known.length < goal);
  };

  const draw = () => {
    const order = [...KINDS.keys()];
    const ends = found().sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind));
    const rows = ends.slice(0, room).map((end) => row(end, !filter.run && (end.task ?? end.run)));
    fill(list, rows, ends.length === 0 && el("p.faint.padded", "These runs left nothing undone, in doubt or unread."));
    const place = filter.run ? "this run" : `${next ? "the latest " : ""}${counted(runs.length, "run")}`;
    const isPartial = runs.some((run) => run.calls > mostCalls);
    const limit = isPartial && ` Of a long run, the latest ${number(mostCalls)} calls were read.`;
    fill(extent, `${counted(ends.length, "loose end")} in ${place}.`, limit);
    more.hidden = ends.length <= room && !next;
    element.hidden = Boolean(filter.run) && ends.length === 0 && !isPartial;
  };

  element.hidden = Boolean(filter.run);
  const refresh = async () => {
    isStale = true;
    if (isRefreshing) return;
    isRefreshing = true;
    // A list that the reader has extended is left as it is.
    while (isStale && room === LISTED) {
      isStale = false;
      const began = performance.now();
      await attempt(() => read(FIRST_RUNS, [], null));
      // Under steady traffic this would otherwise keep the history busy.
      await new Promise((resolve) => setTimeout(resolve, 5 * (performance.now() - began)));
    }
    isRefreshing = false;
  };
  return { card: element, refresh };
}

/**
 * @param {LooseEnd} end
 * @param {string | false} run What to call its run.
 */
function row(end, run) {
  return el(
    "a.end",
    { href: address("call", { id: end.observation }), "data-row": true },
    el("span.line", el("b", KINDS.get(end.kind) ?? end.kind), run && el("span", run)),
    el("span.clamped", end.message),
    end.error && el("code.line.faint", end.error),
  );
}
