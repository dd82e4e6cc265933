/** `observe` and `tool`, which need no toolbox and remember nothing between calls. */

import { type Answer, answer, answerOf, answerOfError } from "./answer.js";
import { drive, type Request, traceparent, withDeadline } from "./job.js";
import { argumentsOf } from "./json.js";
import { type NativeToolbox, native } from "./native.js";
import { Observation } from "./observation.js";

type JsonSchema = Record<string, unknown>;
type Path = ReadonlyArray<PropertyKey | { readonly key: PropertyKey }>;
type Validated<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: ReadonlyArray<{ readonly message: string; readonly path?: Path | undefined }> };

/** What toolsight uses of a Standard Schema, such as one of Zod, Valibot or ArkType. */
export interface StandardSchema<Input = unknown, Output = Input> {
  readonly "~standard": {
    readonly validate: (value: unknown) => Validated<Output> | Promise<Validated<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
    readonly jsonSchema?: { readonly input: (options: { target: "draft-2020-12" }) => JsonSchema };
  };
}

/** What is declared about a tool. */
export interface Declared {
  /** It changes nothing, so a failed call may be retried. */
  readOnly?: boolean | undefined;
  /** A second identical call has no further effect, so a failed one may be retried. */
  idempotent?: boolean | undefined;
  /** The keys of a tool's table in `toolsight.toml`, such as `timeout` and `empty_means`. */
  contract?: Record<string, unknown>;
}

export interface ToolDefinition<Input, Output> extends Declared {
  name: string;
  description?: string;
  /** Checks the arguments, and gives their types and their JSON Schema. */
  input?: StandardSchema<Input, Output>;
  /** The JSON Schema of the arguments, where `input` has none or is left out. */
  inputSchema?: JsonSchema;
  /** `signal` is aborted at the deadline, or when the caller gives up. */
  execute(input: Output, context: { readonly signal: AbortSignal }): unknown;
}

export interface CallOptions {
  /** Gives up on the call, whose promise is then rejected with the signal's reason. */
  signal?: AbortSignal | undefined;
}

/** A function whose calls give an observation, also for bad arguments and for errors. */
export interface Tool<Input = never> {
  (
    ...call: object extends Input ? [input?: Input, options?: CallOptions] : [Input, CallOptions?]
  ): Promise<Observation>;
  readonly name: string;
  readonly definition: AnyDefinition;
}

export type AnyDefinition = ToolDefinition<unknown, unknown>;

/** Makes a function a tool. */
export function tool<Input = Record<string, unknown>, Output = Input>(
  definition: ToolDefinition<Input, Output>,
): Tool<Input> {
  if (typeof definition.execute !== "function") throw new TypeError("a tool needs an `execute` function");
  const toolbox = alone(definition.name, definition.contract);
  toolbox.addFunction(listed(definition), "{}");
  const call = async (input?: unknown, { signal }: CallOptions = {}) => {
    const job = toolbox.call(definition.name, argumentsOf(input), traceparent());
    return new Observation(await drive(job, { call: (request) => invoke(definition, request, signal), signal }));
  };
  return Object.defineProperties(call, {
    name: { value: definition.name },
    definition: { value: definition },
  }) as never;
}

const plain = alone("");

/** Judges a value, an error, an HTTP response or a finished process. A promise stands for how it settles. */
export async function observe(
  name: string,
  result: unknown,
  options: Declared & { arguments?: unknown } = {},
): Promise<Observation> {
  const given = await Promise.resolve(result).then(answerOf).catch(answerOfError);
  const toolbox = options.contract ? alone(name, options.contract) : plain;
  const job = toolbox.observe(entryOf(name, options), argumentsOf(options.arguments));
  return new Observation(await drive(job, { call: () => given }));
}

/** An entry of an MCP `tools/list`. */
export function entryOf(name: string, { readOnly, idempotent }: Declared, more?: object): string {
  return JSON.stringify({ name, annotations: { readOnlyHint: readOnly, idempotentHint: idempotent }, ...more });
}

export function listed(definition: AnyDefinition): string {
  const { name, description, input } = definition;
  const inputSchema = definition.inputSchema ?? input?.["~standard"].jsonSchema?.input({ target: "draft-2020-12" });
  if (input && !inputSchema) {
    throw new TypeError(`the schema of ${name} has no JSON Schema for the model; give one as \`inputSchema\``);
  }
  return entryOf(name, definition, { description, inputSchema });
}

/** Runs a tool's function once, within its deadline. */
export function invoke(definition: AnyDefinition, request: Request, signal?: AbortSignal): Answer | Promise<Answer> {
  const context = new Context(signal);
  const execute = (input: unknown) => then(definition.execute(input, context), answerOf);
  const check = (result: Validated<unknown>) => (result.issues ? mistyped(result.issues) : execute(result.value));
  let given: Answer | Promise<Answer>;
  try {
    const input: unknown = JSON.parse(request.arguments);
    given = definition.input ? then(definition.input["~standard"].validate(input), check) : execute(input);
  } catch (error) {
    given = Promise.reject(error);
  }
  if (!(given instanceof Promise)) return given;
  const late = () => {
    context.timeOut();
    return answer("timeout", "", { seconds: request.seconds });
  };
  return withDeadline(given.catch(answerOfError), request.seconds, late, signal);
}

/** Most functions never look at their signal, and making one costs as much as the rest of a call's JavaScript. */
class Context {
  #deadline: AbortController | undefined;
  #signal: AbortSignal | undefined;
  readonly #caller: AbortSignal | undefined;

  constructor(caller: AbortSignal | undefined) {
    this.#caller = caller;
  }

  get signal(): AbortSignal {
    this.#deadline ??= new AbortController();
    this.#signal ??= this.#caller ? AbortSignal.any([this.#deadline.signal, this.#caller]) : this.#deadline.signal;
    return this.#signal;
  }

  timeOut(): void {
    this.#deadline ??= new AbortController();
    this.#deadline.abort(new DOMException("The tool's deadline has passed.", "TimeoutError"));
  }
}

/** Goes on at once with a value that is no promise. */
function then<T>(value: T | PromiseLike<T>, next: (value: T) => Answer | Promise<Answer>): Answer | Promise<Answer> {
  const isPromise = typeof (value as PromiseLike<T> | undefined)?.then === "function";
  return isPromise ? Promise.resolve(value).then(next) : next(value as T);
}

function mistyped(issues: ReadonlyArray<{ message: string; path?: Path | undefined }>): Answer {
  const place = (path: Path) => path.map((part) => String(typeof part === "object" ? part.key : part)).join(".");
  return answer(
    "mistyped",
    issues.map(({ message, path }) => (path?.length ? `${place(path)}: ${message}` : message)).join("\n"),
  );
}

/** A toolbox for one tool, which keeps nothing. */
function alone(name: string, contract?: object): NativeToolbox {
  const settings = contract ? { tools: { [name]: contract } } : {};
  return new native.Toolbox(JSON.stringify({ settings, store: false })).forgetful();
}
