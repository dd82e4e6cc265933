/** Takes values and errors apart for the classifier. Other libraries' types are known by their shape. */

import { Buffer } from "node:buffer";
import { constants } from "node:os";
import { type Data, dataOf, isError } from "./json.js";
import { Outcome, ToolError } from "./outcome.js";

const MOST_CAUSES = 3;
const MOST_ITEMS = 1_000_000;

/** What the native side is told: a JSON object that says what kind of answer it is, and the data. */
export interface Answer {
  head: string;
  data: Data;
}

export function answer(kind: string, data: Data = "", details?: object): Answer {
  return { head: details ? JSON.stringify({ kind, ...details }) : `{"kind":"${kind}"}`, data };
}

/** A function's value. A stream is read to its end, which runs the tool's code and may throw. */
export function answerOf(value: unknown): Answer | Promise<Answer> {
  if (isError(value)) return answerOfError(value);
  if (value instanceof Outcome) return ofOutcome(value);
  if (isResponse(value)) return ofResponse(value);
  if (isStream(value)) return ofStream(value);
  if (has(value, "status", "signal", "output", "stdout")) {
    return isError(value.error) ? answerOfError(value.error) : ofProcess([], value.status, value);
  }
  if (has(value, "status", "statusText", "headers", "config", "data")) return ofAxios(value);
  return answer("text", dataOf(value));
}

export async function answerOfError(error: unknown): Promise<Answer> {
  if (error instanceof ToolError) return ofOutcome(error.outcome);
  if (!isError(error)) return answer("failed", dataOf(error));
  if (has(error, "stdout", "stderr", "signal")) {
    const code = [error.status, error.code].find((it) => typeof it === "number");
    if (code !== undefined || error.signal) return ofProcess(error.cmd ? ["sh", "-c", error.cmd] : [], code, error);
  }
  // An error beside a healthy response is about something else, such as its body.
  if (has(error, "response") && has(error.response, "status") && Number(error.response.status) >= 400) {
    const response: unknown = error.response;
    if (isResponse(response)) return ofResponse(response, describe(error));
    if (has(response, "headers", "data")) return ofAxios(response);
  }
  const classes = [String(error.name)];
  for (let base = Object.getPrototypeOf(error); base !== null; base = Object.getPrototypeOf(base)) {
    classes.push(base.constructor.name);
  }
  return answer("raised", withCauses(error).map(describe).join("\nCaused by "), { classes });
}

export function describe(error: unknown): string {
  if (!isError(error)) return String(error);
  const name = error.name === "Error" ? error.constructor.name : error.name;
  return error.message ? `${name}: ${error.message}` : name;
}

/** Whether a value is an object with these properties. */
export function has<Key extends string>(value: unknown, ...keys: Key[]): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && keys.every((key) => key in value);
}

export function isStream(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}

function ofOutcome({ status, message, details: { data, next, effect, retryAfter } }: Outcome): Answer {
  // Often a Retry-After header, passed on as it came.
  const wait = Number.parseFloat(String(retryAfter));
  const head = { status: String(status), message: wellFormed(message), has_data: data !== undefined, effect };
  return answer("stated", dataOf(data), { ...head, next: next && wellFormed(next), retry_after_s: wait });
}

async function ofStream(stream: AsyncIterable<unknown>): Promise<Answer> {
  const items: unknown[] = [];
  for await (const item of stream) {
    if (items.length === MOST_ITEMS) {
      return ofOutcome(new Outcome("partial", "Only the first 1,000,000 items were read.", { data: items }));
    }
    items.push(item);
  }
  const isBytes = items.length > 0 && items.every((item) => item instanceof Uint8Array);
  return answer("text", dataOf(isBytes ? Buffer.concat(items as Uint8Array[]) : items));
}

function isResponse(value: unknown): value is Response {
  return has(value, "status", "headers", "bodyUsed", "arrayBuffer");
}

async function ofResponse(response: Response, inPlaceOfBody = ""): Promise<Answer> {
  // A failure's status stands even if its body has been read.
  const isSpent = response.bodyUsed && !response.ok;
  const body = isSpent ? inPlaceOfBody : new Uint8Array(await response.arrayBuffer());
  return answer("http", body, {
    method: "",
    url: response.url,
    status: response.status,
    headers: [...response.headers],
  });
}

function ofAxios({ status, headers, config, data }: Record<string, unknown>): Answer {
  const { method = "", url = "" } = (config ?? {}) as { method?: string; url?: string };
  const pairs = Object.entries(headers ?? {}).map(([name, value]) => [name, String(value)]);
  return answer("http", dataOf(data ?? ""), { method: method.toUpperCase(), url, status, headers: pairs });
}

function ofProcess(argv: unknown[], code: unknown, { signal, stdout, stderr }: Record<string, unknown>): Answer {
  const [output, errors] = [bytesOf(stdout), bytesOf(stderr)];
  const ending = { exit_code: code, signal: constants.signals[signal as NodeJS.Signals] };
  return answer("command", Buffer.concat([output, errors]), { argv, ...ending, stderr_from: output.length });
}

function bytesOf(output: unknown): Uint8Array {
  return output instanceof Uint8Array ? output : Buffer.from(String(output ?? ""));
}

function withCauses(error: Error): unknown[] {
  const chain: unknown[] = [error];
  for (let last: unknown = error; isError(last) && chain.length <= MOST_CAUSES; ) {
    last = last instanceof AggregateError ? last.errors[0] : last.cause;
    if (last !== undefined) chain.push(last);
  }
  return chain;
}

/** A lone surrogate has no UTF-8 form. */
function wellFormed(text: string): string {
  return Buffer.from(String(text)).toString();
}
