/** What a call gives, and functions over a list of those. */

import { native } from "./native.js";

export type Status =
  | "ok"
  | "partial"
  | "empty"
  | "not_found"
  | "invalid_input"
  | "unauthorized"
  | "denied"
  | "rate_limited"
  | "timeout"
  | "unavailable"
  | "bad_output"
  | "error";
export type Effect = "none" | "applied" | "unknown";
export type ModelApi = "anthropic" | "openai_chat" | "openai_responses" | "gemini";
/** A number of tokens, a number of bytes such as `"8000b"`, or `"none"`. */
export type Budget = number | `${number}b` | "none";

/** What happened in one call. The fields are those of the JSON form, and `String()` gives the text form. */
export class Observation {
  declare readonly version: number;
  declare readonly id: string;
  declare readonly tool: string;
  declare readonly arguments: unknown;
  declare readonly status: Status;
  declare readonly ok: boolean;
  declare readonly message: string | null;
  declare readonly next: string | null;
  declare readonly retryable: boolean;
  declare readonly retry_after_s: number | null;
  declare readonly effect: Effect;
  declare readonly basis: "protocol" | "contract" | "inferred";
  declare readonly rule: string | null;
  declare readonly error: { code: string; message: string; details: unknown } | null;
  declare readonly counts: { unit: string; total: number | null; returned: number | null; shown: number | null } | null;
  declare readonly cursor: string | null;
  declare readonly warnings: string[];
  /** The data that is shown, which may be a part of the tool's. */
  declare readonly data: unknown;
  /** What the model reads. */
  declare readonly text: string;
  declare readonly elapsed_ms: number | null;
  declare readonly timestamp: string;
  readonly #source: string;

  /** @internal */
  constructor(source: string) {
    this.#source = source;
    Object.assign(this, JSON.parse(source));
  }

  /** Loads the JSON form, or throws. */
  static parse(json: string): Observation {
    return new Observation(native.load(json));
  }

  /** The JSON form on one line, with the tool's numbers as it wrote them. */
  stringify(): string {
    return this.#source;
  }

  /** The answer to the model's call `callId`, in the shape that this API takes. */
  toMessage<Message = Record<string, unknown>>(api: ModelApi, callId: string = ""): Message {
    return JSON.parse(native.toolResult(this.#source, api, callId));
  }

  toString(): string {
    return this.text;
  }
}

/** Something that a text states and the observations do not bear out. */
export interface Finding {
  kind: "unsupported_value" | "total_from_partial" | "unconfirmed_action";
  value: string;
  message: string;
  /** An observation's id. */
  observation: string | null;
}

/** Something that a run has left open. */
export interface LooseEnd {
  kind: "unrepaired_write" | "write_in_doubt" | "unread_rest" | "repeated_failure" | "ignored_argument";
  tool: string;
  message: string;
  /** The tool's own words. */
  error?: string | null;
  /** An observation's id. */
  observation: string;
}

/** The text for a system prompt. With `notes`, it asks for a note after each result. */
export function instructions(options: { notes?: boolean } = {}): string {
  return native.instructions(options.notes ?? false);
}

/** Checks an answer against the task and the observations, oldest first. */
export function check(text: string, task: string, observations: Iterable<Observation>): Finding[] {
  return JSON.parse(native.check(text, task, sources(observations)));
}

/** One text of several observations within a budget. The oldest data goes first. */
export function render(observations: Iterable<Observation>, budget: Budget = 6000): string {
  return native.render(sources(observations), String(budget));
}

function sources(observations: Iterable<Observation>): string[] {
  return Array.from(observations, (observation) => observation.stringify());
}
