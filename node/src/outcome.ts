/** The ways in which a function states its own status. */

import type { Effect, Status } from "./observation.js";

export interface OutcomeDetails {
  data?: unknown;
  /** What the model should do next. */
  next?: string;
  effect?: Effect;
  /** The seconds to wait before the next call. */
  retryAfter?: number;
}

/** A status for a function to return, with a sentence for the model and any data. */
export class Outcome {
  constructor(
    readonly status: Status,
    readonly message: string = "",
    readonly details: OutcomeDetails = {},
  ) {}
}

/** Throw this to state a failure. The message is for the model. */
export class ToolError extends Error {
  override readonly name: string = "ToolError";
  readonly outcome: Outcome;

  constructor(status: Status, message: string = "", details: OutcomeDetails = {}) {
    super(message);
    this.outcome = new Outcome(status, message, details);
  }
}
