/** toolsight for the tools of the Vercel AI SDK. It imports nothing of the SDK. */

import { createHash } from "node:crypto";
import { type Answer, answer, answerOf, answerOfError, has, isStream } from "../answer.js";
import { drive } from "../job.js";
import { argumentsOf, dataOf, writeAll } from "../json.js";
import { Observation } from "../observation.js";
import { entryOf } from "../tool.js";
import { Toolbox } from "../toolbox.js";
import { answerOfBlocks, conversationOf, declaredBy, FrameworkCall, type OwnTool, split } from "./interception.js";

interface Options {
  toolCallId: string;
  messages?: { role: string }[];
  abortSignal?: AbortSignal;
}

interface Result {
  toolCallId: string;
  input: unknown;
  output: unknown;
}

interface ModelOutput {
  type: string;
  value?: unknown;
}

interface SdkTool {
  type?: string;
  inputSchema?: unknown;
  metadata?: unknown;
  execute?: (input: unknown, options: Options) => unknown;
  toModelOutput?: (result: Result) => ModelOutput | PromiseLike<ModelOutput>;
}

/** The `error` of a `tool-error` part. Its `cause` is what the tool threw, and its `output` what it returned. */
export class ToolFailure extends Error {
  override readonly name: string = "ToolFailure";

  constructor(
    readonly observation: Observation,
    readonly output?: unknown,
    options?: ErrorOptions,
  ) {
    super(observation.text, options);
  }

  /** The SDK shows the model this. */
  override toString(): string {
    return this.message;
  }
}

/**
 * The same tools, and the toolbox's own. The model reads observations, and your code still gets each tool's output.
 * Pass `toolbox.forRun(chatId)` to keep a conversation in one run across requests.
 */
export function withToolsight<Tools extends Record<string, object>>(tools: Tools, toolbox?: Toolbox): Tools {
  const box = toolbox ?? defaultToolbox();
  const own = box.tools<OwnTool>("anthropic").map((it) => [it.name, ownTool(it, box)]);
  const observed = Object.entries(tools).map(([name, tool]) => [name, observedTool(name, tool, box)]);
  return Object.fromEntries([...observed, ...own]);
}

let shared: Toolbox | undefined;

/** Tools are often wrapped anew for each request, whose history must still find what the model was shown. */
function defaultToolbox(): Toolbox {
  shared ??= new Toolbox({ keepHistory: false });
  return shared;
}

/** What the model is shown of each call that this process has made, by the call's input. */
const shownByInput = new WeakMap<object, ModelOutput>();
/** The same by a digest of the call, for a later turn whose messages have been through JSON. Oldest first. */
const shownByDigest = new Map<string, ModelOutput>();
const MOST_DIGESTS = 2000;

function observedTool(name: string, tool: SdkTool, toolbox: Toolbox): SdkTool {
  const { execute } = tool;
  // A provider's tool has results of a fixed form.
  if (!execute || tool.type === "provider") return tool;
  const declared = declaredBy(tool.metadata, tool.inputSchema);

  async function finish(call: FrameworkCall, result: Result): Promise<unknown> {
    const reading = read(tool, result);
    const observation = await call.finish(reading.then((it) => it.given).catch(answerOfError));
    if (!observation.ok) throw new ToolFailure(observation, result.output);
    const shown = modelOutput(observation, (await reading).attachments);
    if (has(result.input)) shownByInput.set(result.input, shown);
    remember(await digestOf(toolbox, name, result), shown);
    return result.output;
  }

  async function fail(call: FrameworkCall, cause: unknown): Promise<never> {
    throw new ToolFailure(await call.finish(answerOfError(cause)), undefined, { cause });
  }

  async function* stream(call: FrameworkCall, result: Result, start: () => unknown): AsyncGenerator<unknown> {
    const refusal = await call.refusal;
    if (refusal) throw new ToolFailure(refusal);
    let output: unknown;
    try {
      const returned = start();
      if (isStream(returned)) for await (output of returned) yield output;
      else {
        output = await returned;
        yield output;
      }
    } catch (error) {
      await fail(call, error);
    }
    await finish(call, { ...result, output });
  }

  return {
    ...tool,
    execute(input, options) {
      const details = { ...declared, signal: options.abortSignal };
      const call = new FrameworkCall(conversation(toolbox, options), name, input, details);
      let start = () => execute.call(tool, input, options);
      let streams = Reflect.get(execute, Symbol.toStringTag) === "AsyncGeneratorFunction";
      // The SDK must know at once whether a tool streams, and only its first answer can tell.
      if (call.isAllowed) {
        const returned = attempt(start);
        [start, streams] = [() => returned, isStream(returned)];
      }
      const outputs = stream(call, { toolCallId: options.toolCallId, input, output: undefined }, start);
      return streams ? outputs : last(outputs);
    },
    async toModelOutput(result) {
      const known = has(result.input) && shownByInput.get(result.input);
      if (known) return known;
      const digest = await digestOf(toolbox, name, result);
      return shownByDigest.get(digest) ?? remember(digest, await observeAgain(toolbox, name, tool, result));
    },
  };
}

function ownTool({ name, description, input_schema }: OwnTool, toolbox: Toolbox): object {
  const jsonSchema = { input: () => structuredClone(input_schema), output: () => ({}) };
  return {
    type: "dynamic",
    description,
    inputSchema: {
      "~standard": { version: 1, vendor: "toolsight", validate: (value: unknown) => ({ value }), jsonSchema },
    },
    async execute(input: object, options: Options) {
      const observation = await conversation(toolbox, options).call(name, input, { signal: options.abortSignal });
      if (!observation.ok) throw new ToolFailure(observation);
      return observation.text;
    },
  };
}

function conversation(toolbox: Toolbox, { messages = [] }: Options): Toolbox {
  return conversationOf(
    toolbox,
    messages.filter((message) => message.role === "user"),
  );
}

/** What the model would have been shown without toolsight. */
async function read(tool: SdkTool, result: Result): Promise<{ given: Answer; attachments: object[] }> {
  if (!tool.toModelOutput) return { given: await answerOf(result.output), attachments: [] };
  const { type, value } = await tool.toModelOutput(result);
  // The SDK's MCP client leaves `isError` in the output.
  const hasFailed = type.startsWith("error") || (has(result.output) && result.output.isError === true);
  if (type !== "content") return { given: answer(hasFailed ? "failed" : "text", dataOf(value)), attachments: [] };
  const [texts, attachments] = split(value as { type: string }[]);
  return { given: await answerOfBlocks(texts, attachments.length, hasFailed), attachments };
}

/** For a result of another process. It is no new call, so no run counts it. */
async function observeAgain(toolbox: Toolbox, name: string, tool: SdkTool, result: Result): Promise<ModelOutput> {
  const { given, attachments } = await read(tool, result);
  const job = toolbox.parts.native.forgetful().observe(entryOf(name, {}), argumentsOf(result.input));
  return modelOutput(new Observation(await drive(job, { call: () => given })), attachments);
}

function modelOutput({ text }: Observation, attachments: object[]): ModelOutput {
  return attachments.length
    ? { type: "content", value: [{ type: "text", text }, ...attachments] }
    : { type: "text", value: text };
}

async function digestOf(toolbox: Toolbox, name: string, { toolCallId, input, output }: Result): Promise<string> {
  const hash = createHash("sha256");
  await writeAll(dataOf([toolbox.runId, name, toolCallId, input, output]), (piece) => hash.update(piece));
  return hash.digest("base64");
}

function remember(digest: string, shown: ModelOutput): ModelOutput {
  shownByDigest.set(digest, shown);
  if (shownByDigest.size > MOST_DIGESTS) shownByDigest.delete(shownByDigest.keys().next().value as string);
  return shown;
}

function attempt(start: () => unknown): unknown {
  try {
    return start();
  } catch (error) {
    return Promise.reject(error);
  }
}

async function last(outputs: AsyncIterable<unknown>): Promise<unknown> {
  let output: unknown;
  for await (output of outputs);
  return output;
}
