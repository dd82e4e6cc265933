/** What the adapters share: a call that a framework makes, between toolsight's checks and its observation. */

import { randomUUID } from "node:crypto";
import { type Answer, answer, answerOf, has } from "../answer.js";
import { type Approver, drive, traceparent } from "../job.js";
import { argumentsOf } from "../json.js";
import { Observation } from "../observation.js";
import { Outcome } from "../outcome.js";
import { type Declared, entryOf, type StandardSchema } from "../tool.js";
import type { Toolbox } from "../toolbox.js";

/** One of a toolbox's own tools, such as the one that reads back. */
export interface OwnTool {
  name: string;
  description?: string;
  input_schema: Record<string, unknown>;
}

const marks = new WeakMap<object, string>();

/** The run of an unnamed conversation, known by the first of these objects that has been seen, or else by the last. */
export function conversationOf(toolbox: Toolbox, objects: object[]): Toolbox {
  const known = objects.find((it) => marks.has(it));
  const mark = (known && marks.get(known)) ?? randomUUID();
  marks.set(objects.at(-1) ?? {}, mark);
  return toolbox.forConversation(mark, false);
}

export interface CallDetails extends Declared {
  schema?: unknown;
  /** Asks in the framework's own way, if the toolbox has no approver. */
  approve?: Approver | undefined;
  signal?: AbortSignal | undefined;
}

/** What a framework's tool declares: MCP's annotations in its metadata, and a JSON Schema in any of the usual forms. */
export function declaredBy(metadata: unknown, schema: unknown): CallDetails {
  const hints = has(metadata) && has(metadata.annotations) ? metadata.annotations : {};
  const declared = { readOnly: hints.readOnlyHint, idempotent: hints.idempotentHint } as Declared;
  try {
    const standard = (schema as Partial<StandardSchema>)["~standard"];
    const plain = has(schema, "jsonSchema") ? schema.jsonSchema : schema;
    return { ...declared, schema: standard ? standard.jsonSchema?.input({ target: "draft-2020-12" }) : plain };
  } catch {
    // The framework checks the input itself, so a schema with no JSON form only makes our advice less exact.
    return declared;
  }
}

/** One call of a framework's tool. Once it is allowed, it must be finished or paused. */
export class FrameworkCall {
  /** Most often true as soon as the call is made. */
  isAllowed = false;
  /** The refusal, or `undefined` once the call is allowed. */
  readonly refusal: Promise<Observation | undefined>;
  readonly #observation: Promise<Observation>;
  #settle: (given: Answer | Promise<Answer>) => void = () => {};

  constructor(toolbox: Toolbox, name: string, input: unknown, details: CallDetails = {}) {
    const { native, approve = details.approve } = toolbox.parts;
    let allow = (_: undefined) => {};
    const allowed = new Promise<undefined>((resolve) => {
      allow = resolve;
    });
    const call = () => {
      this.isAllowed = true;
      allow(undefined);
      return new Promise<Answer>((resolve) => {
        this.#settle = resolve;
      });
    };
    const definition = entryOf(name, details, { inputSchema: details.schema });
    const job = native.intercept(definition, argumentsOf(input), traceparent());
    this.#observation = drive(job, { call, approve, signal: details.signal }).then((it) => new Observation(it));
    this.refusal = Promise.race([allowed, this.#observation]);
  }

  finish(given: Answer | Promise<Answer>): Promise<Observation> {
    this.#settle(given);
    return this.#observation;
  }

  /** Takes the call back, since the framework will make it again, and throws its reason. */
  async pause(reason: unknown): Promise<never> {
    await this.finish(Promise.reject(reason));
    throw reason;
  }
}

/** What is judged of content blocks. Images and the like follow the observation unchanged. */
export function answerOfBlocks(texts: string[], attachments: number, hasFailed: boolean): Answer | Promise<Answer> {
  if (hasFailed) return answer("failed", texts.join("\n"));
  return answerOf(
    attachments && !texts.some(Boolean) ? new Outcome("ok", "The result is attached.") : texts.join("\n"),
  );
}

/** The texts of content blocks, and the other blocks. */
export function split<Block extends { type?: unknown }>(blocks: readonly Block[]): [string[], Block[]] {
  const texts = blocks.filter((block) => block.type === "text").map((block) => String(Reflect.get(block, "text")));
  return [texts, blocks.filter((block) => block.type !== "text")];
}
