/** Drives the native call path, and runs the functions that it asks for. */

import { type Answer, answer, describe } from "./answer.js";
import { writeAll } from "./json.js";
import type { Job } from "./native.js";

/** A call that has been checked and allowed. */
export interface Request {
  kind: "call" | "approval";
  id: number;
  tool: string;
  arguments: string;
  seconds: number;
}

/** A call that a rule allows only if a person does. */
export interface Question {
  tool: string;
  arguments: unknown;
  /** The rule's message. */
  message: string;
  /** The whole question, safe to show in a terminal. */
  text: string;
}

/** Only `true` approves. The signal is aborted when the time to answer is over. */
export type Approver = (question: Question, options: { signal: AbortSignal }) => boolean | PromiseLike<boolean>;

export interface Driver {
  call?: (request: Request) => Answer | Promise<Answer>;
  approve?: Approver | undefined;
  signal?: AbortSignal | undefined;
}

/** `setTimeout` fires at once when it is given more. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** The job's result. If a function of the driver throws, its call is taken back; after an abort, it is in doubt. */
export async function drive(job: Job, { call, approve, signal }: Driver = {}): Promise<string> {
  try {
    for (;;) {
      signal?.throwIfAborted();
      const [result, events] = job.poll();
      if (typeof result === "string") return result;
      if (!events) {
        await abortable(new Promise<void>((resolve) => job.onWake(resolve)), signal);
        continue;
      }
      for (const request of JSON.parse(events) as (Request & Question)[]) {
        const given = request.kind === "call" && call ? call(request) : ask(approve, request, signal);
        const sending = send(job, request.id, given instanceof Promise ? await abortable(given, signal) : given);
        if (sending) await sending;
      }
    }
  } catch (error) {
    if (signal?.aborted) job.close();
    else job.pause();
    throw error;
  }
}

/** What `work` gives, or after `seconds` what `late` does. */
export function withDeadline<T>(work: Promise<T>, seconds: number, late: () => T, signal?: AbortSignal): Promise<T> {
  let timer: NodeJS.Timeout;
  const limited = new Promise<T>((resolve, reject) => {
    timer = setTimeout(() => resolve(late()), Math.min(seconds * 1000, LONGEST_TIMER_MS));
    work.then(resolve, reject);
  });
  return abortable(limited, signal).finally(() => clearTimeout(timer));
}

/** The application's active OpenTelemetry span, found where every copy of `@opentelemetry/api` keeps it. */
export function traceparent(): string | undefined {
  const context = Reflect.get(globalThis, Symbol.for("opentelemetry.js.api.1"))?.context?.active();
  const span = context?.getValue(Symbol.for("OpenTelemetry Context Key SPAN"))?.spanContext();
  return span && `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, "0")}`;
}

function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

function send(job: Job, id: number, { head, data }: Answer): Promise<void> | undefined {
  const writing = writeAll(data, (piece) => job.write(piece));
  if (!writing) return void job.reply(id, head);
  return writing.then(
    () => job.reply(id, head),
    (error) => {
      job.discard();
      return send(job, id, answer("unreadable", `The result cannot be written as JSON: ${describe(error)}`));
    },
  );
}

async function ask(approve: Approver | undefined, request: Request & Question, signal?: AbortSignal): Promise<Answer> {
  const { tool, message, text, seconds } = request;
  const over = new AbortController();
  try {
    const question = { tool, arguments: JSON.parse(request.arguments), message, text };
    const given = Promise.resolve(approve?.(question, { signal: over.signal }));
    const answered = given.then((it) => answer("approval", "", { is_given: approve ? it === true : null }));
    return await withDeadline(answered, seconds, () => answer("paused"), signal);
  } finally {
    over.abort();
  }
}
