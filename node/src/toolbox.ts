/** An agent's tools behind one `call`. */

import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { type Approver, drive, type Request, traceparent } from "./job.js";
import { argumentsOf } from "./json.js";
import { type NativeToolbox, native } from "./native.js";
import { type Budget, type LooseEnd, type ModelApi, Observation } from "./observation.js";
import { type AnyDefinition, type CallOptions, invoke, listed } from "./tool.js";

export interface ToolboxOptions {
  /** What `tool` gives. */
  tools?: Iterable<{ definition: AnyDefinition }>;
  /** The path of a `toolsight.toml`, or the same settings as an object. */
  config?: string | URL | Record<string, unknown>;
  /**
   * Where calls are kept: a file, a `postgres://` URL, or `true` for the usual file. The default is `TOOLSIGHT_STORE`,
   * or else to hold only what was cut, in memory. `false` keeps nothing to read back.
   */
  store?: string | boolean;
  /** The most that one observation may take. */
  budget?: Budget;
  /** The seconds that a call may take. */
  timeout?: number;
  /** The run's id, by default `TOOLSIGHT_RUN`. Processes that share it and the store are one run to the rules. */
  run?: string;
  /** Asks a person about a call that a rule with `ask` does not allow. Without it, the call is denied. */
  approve?: Approver;
  /** Whether observations are added to `history`, which grows for as long as the toolbox lives. The default is true. */
  keepHistory?: boolean;
}

/** An MCP server, as a table of the config's `[servers]` has it. */
export type Server = { prefix?: string } & (
  | { command: string[]; env?: Record<string, string>; directory?: string }
  | { url: string | URL; headers?: Record<string, string> }
);

/** A model's call: the tool's name, and the arguments as an object or as the model's own JSON. */
export type Call = readonly [name: string, input?: object | string | null];

interface Parts {
  native: NativeToolbox;
  functions: Map<string, AnyDefinition>;
  approve: Approver | undefined;
  keepHistory: boolean;
  ownsServers: boolean;
}

/** Stands in options for parts that are already made. */
const PARTS = Symbol("parts");

/** Functions, MCP servers and a config's declared tools, with that config's contracts and rules. */
export class Toolbox {
  /** Every observation so far. Empty it when you like: the rules and the store keep their own. */
  readonly history: Observation[] = [];
  /** @internal */
  readonly parts: Parts;

  /** Use `Toolbox.open` for a config that has `[servers]`. */
  constructor(options: ToolboxOptions = {}) {
    this.parts = Reflect.get(options, PARTS) ?? partsOf(options, { startsServers: false });
    for (const tool of options.tools ?? []) this.add(tool);
  }

  /** Makes a toolbox and starts its config's servers. One that fails gives a warning, and leaves the others in use. */
  static async open(options: ToolboxOptions = {}): Promise<Toolbox> {
    const toolbox = withParts(partsOf(options, { startsServers: true }), options);
    for (const problem of JSON.parse(await drive(toolbox.parts.native.startServers()))) {
      process.emitWarning(problem, "ToolsightWarning");
    }
    return toolbox;
  }

  get runId(): string {
    return this.parts.native.runId();
  }

  /** The same tools for one conversation, with its own rules' memory, loose ends, read-back and `history`. */
  forRun(runId: string): Toolbox {
    return withParts({ ...this.parts, native: this.parts.native.forRun(runId), ownsServers: false });
  }

  /** @internal `isLasting` says that the key is the same in every turn. A toolbox with a run of its own stays in it. */
  forConversation(key: string, isLasting: boolean): Toolbox {
    return withParts({ ...this.parts, native: this.parts.native.forConversation(key, isLasting), ownsServers: false });
  }

  /** Adds what `tool` gives. */
  add({ definition }: { definition: AnyDefinition }): this {
    if (!definition) throw new TypeError("a toolbox takes what `tool` gives; a framework's tools take its adapter");
    this.parts.native.addFunction(listed(definition), JSON.stringify(definition.contract ?? {}));
    this.parts.functions.set(definition.name, definition);
    return this;
  }

  /** Adds the tools of an MCP server. It is rejected if the server cannot be started or reached. */
  async addServer(server: Server, { signal }: CallOptions = {}): Promise<void> {
    const env = Object.entries(("env" in server && server.env) || {});
    const headers = Object.entries(("headers" in server && server.headers) || {});
    await drive(this.parts.native.addServer(JSON.stringify({ prefix: "", ...server, env, headers })), { signal });
  }

  /** The tools as a model should see them: the value of `tools` in a request to this API. */
  tools<Definition = Record<string, unknown>>(api: ModelApi | "mcp" = "mcp"): Definition[] {
    return JSON.parse(this.parts.native.tools(api));
  }

  /** Makes one call, with an object or the model's own JSON. An unknown name gives an observation too. */
  async call(name: string, input?: Call[1], options: CallOptions = {}): Promise<Observation> {
    return this.#remember(new Observation(await this.#call(name, input, options.signal)));
  }

  /** Makes several calls at once. Their observations keep their order, also in the history. */
  async callMany(calls: Iterable<Call>, options: CallOptions = {}): Promise<Observation[]> {
    const sources = await Promise.all(Array.from(calls, ([name, input]) => this.#call(name, input, options.signal)));
    return sources.map((source) => this.#remember(new Observation(source)));
  }

  /** What the run has left open so far, such as a write that failed and was not made good. */
  looseEnds(): LooseEnd[] {
    return JSON.parse(this.parts.native.looseEnds());
  }

  /** Stops the MCP servers, and waits until they are gone. What `forRun` gives leaves them running. */
  async close(): Promise<void> {
    if (this.parts.ownsServers) await drive(this.parts.native.close());
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #call(name: string, input: unknown, signal: AbortSignal | undefined): Promise<string> {
    const { native, functions, approve } = this.parts;
    const call = (request: Request) => invoke(functions.get(request.tool) as AnyDefinition, request, signal);
    return drive(native.call(String(name), argumentsOf(input), traceparent()), { call, approve, signal });
  }

  #remember(observation: Observation): Observation {
    if (this.parts.keepHistory) this.history.push(observation);
    return observation;
  }
}

function withParts(parts: Parts, options: ToolboxOptions = {}): Toolbox {
  return new Toolbox({ ...options, [PARTS]: parts } as ToolboxOptions);
}

function partsOf(options: ToolboxOptions, { startsServers }: { startsServers: boolean }): Parts {
  const { config = {}, store, budget, timeout, run, approve, keepHistory = true, tools: _, ...unknown } = options;
  // A misspelt `config` would turn the rules off.
  for (const name of Object.keys(unknown)) throw new TypeError(`${name} is not an option of a toolbox`);
  const path = config instanceof URL ? fileURLToPath(config) : config;
  const file = typeof path === "string" ? JSON.parse(native.readConfig(path, readFileSync(path))) : path;
  const settings = { ...file, budget: budget ?? file.budget, timeout: timeout ?? file.timeout };
  if (!startsServers && Object.keys(settings.servers ?? {}).length > 0) {
    throw new TypeError("this config has servers to start, so use `await Toolbox.open(…)`");
  }
  const toolbox = new native.Toolbox(JSON.stringify({ settings, store, run }));
  return { native: toolbox, functions: new Map(), approve, keepHistory, ownsServers: true };
}
