// The list of runs, and one run as a timeline.

import { ask, attempt, follow } from "./api.js";
import { address, counted, el, placeRow, shares, time } from "./parts.js";

const EVENTS = { task: "Task", note: "Note", answer: "Answer", failed_check: "Failed check" };

const caught = (run) => run.hidden_failures > 0 && el("span.tag.caught", counted(run.hidden_failures, "hidden failure"));

export async function runs(main, _, signal) {
  const rows = el("div.card.rows", { "data-empty": "No runs yet. Each start of a wrapped server or an agent is one." });
  const row = (run) =>
    el(
      "a.row",
      { href: address("run", { id: run.run }) },
      time(run.started),
      shares(run),
      el("span.what", el("span.line", el("b", run.task ?? run.server ?? "Run"), el("code", run.run))),
      el("span.tags", caught(run)),
      el("span.faint.figure", counted(run.calls, "call")),
    );
  let after;
  const load = async () => {
    const page = await ask("runs", { after }, signal);
    rows.append(...page.runs.map(row));
    after = page.next;
    more.hidden = !after;
  };
  const more = el("button.more", { onclick: () => attempt(load) }, "Show older runs");
  await load();
  main.replaceChildren(el("div.heading", el("h1", "Runs")), rows, more);
}

export async function run(main, { id }, signal) {
  const [title, meta, steps] = [el("div.heading"), el("p.meta"), el("div.card.rows.timeline")];
  const event = (step) =>
    el(`div.row.event.${step.event}`, time(step.timestamp), el("b", EVENTS[step.event]), el("p", step.text));
  let position, summary;
  const load = async () => {
    const from = position;
    const page = await ask("run", { id, position }, signal);
    if (from !== position) return;
    position = page.position;
    more.hidden = !page.has_more;
    for (const step of page.steps) {
      if (step.event) steps.append(event(step));
      else placeRow(steps, step, (row) => steps.append(row));
    }
    if (summary === JSON.stringify(page.run)) return;
    summary = JSON.stringify(page.run);
    title.replaceChildren(el("h1", page.run.server ? `Run on ${page.run.server}` : "Run"), el("span.tags.lead", caught(page.run)));
    const link = el("a", { href: address("calls", { run: id }) }, counted(page.run.calls, "call"));
    meta.replaceChildren(el("span", time(page.run.started), " to ", time(page.run.ended)), link, el("code", id));
  };
  const more = el("button.more", { onclick: () => attempt(load) }, "Show later steps");
  await load();
  main.replaceChildren(title, meta, steps, more);
  follow(signal, 1, () => more.hidden && load());
}
