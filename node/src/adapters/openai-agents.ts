/**
 * toolsight for an agent of the OpenAI Agents SDK. It works through guardrails and leaves each tool's `invoke` alone,
 * since the SDK finds by that function the parser whose result an approval policy must see.
 */

import {
  type Agent,
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  type MCPServer,
  type RunContext,
  type Tool,
  type ToolGuardrailFunctionOutput,
  type ToolInputGuardrailData,
  type ToolOutputGuardrailData,
  tool,
} from "@openai/agents";
import { answer, answerOf, has } from "../answer.js";
import { dataOf } from "../json.js";
import type { Observation } from "../observation.js";
import { Toolbox } from "../toolbox.js";
import { answerOfBlocks, conversationOf, FrameworkCall, type OwnTool, split } from "./interception.js";

// biome-ignore lint/suspicious/noExplicitAny: an agent's type is invariant in its context and its output
type AnyAgent = Agent<any, any>;

export interface AgentOptions {
  /** Gives the id of a call's run. The default is the trace's `groupId`, or else one for each `run`. */
  conversation?: (context: RunContext) => string;
}

/** Changes an agent, and those that it hands off to, so that their tools' results become observations. */
export function withToolsight<A extends AnyAgent>(agent: A, toolbox?: Toolbox, options: AgentOptions = {}): A {
  const box = toolbox ?? new Toolbox({ keepHistory: false });
  attach(agent, (context) => {
    const id = context && (options.conversation?.(context) ?? getCurrentTrace()?.groupId);
    // All contexts of one `run` share its `usage`.
    return !context ? box : id ? box.forConversation(id, true) : conversationOf(box, [context.usage]);
  });
  return agent;
}

/** The toolbox of a context's conversation. */
type ToolboxFor = (context?: RunContext) => Toolbox;

interface Pending {
  call: FrameworkCall;
  output?: unknown;
  observation?: Observation;
}

/** What the SDK puts in place of an error, unless the tool has an `errorFunction`. */
const SDK_ERROR = /^(An error occurred while running the tool\.|Tool '.*' timed out after \d+ms\.$)/;
const ALLOW: ToolGuardrailFunctionOutput = { behavior: { type: "allow" } };

const attached = new WeakSet<object>();
/** The content of MCP results with `isError`, which the SDK drops. */
const flagged = new WeakSet<object>();
const pending = new WeakMap<object, Map<string, Pending>>();

function attach(agent: AnyAgent, toolboxFor: ToolboxFor): void {
  if (attached.has(agent)) return;
  attached.add(agent);
  const { getAllTools, clone } = agent;
  const own = toolboxFor()
    .tools<OwnTool>("anthropic")
    .map((it) => ownTool(it, toolboxFor));
  const attachToParts = () => {
    for (const target of agent.handoffs) attach("agent" in target ? target.agent : target, toolboxFor);
    agent.mcpServers.forEach(reportErrors);
  };
  attachToParts();

  const replacements: Pick<AnyAgent, "getAllTools" | "clone"> = {
    async getAllTools(...given) {
      attachToParts();
      const tools = await getAllTools.apply(agent, given);
      const observed = tools.map((it) => (it.type === "function" ? observedTool(it, agent, toolboxFor) : it));
      // An agent with no tools has nothing to read back.
      return tools.length > 0 || own.length > 1 ? [...observed, ...own] : [];
    },
    clone(config) {
      const cloned = clone.call(agent, config);
      attach(cloned, toolboxFor);
      return cloned;
    },
  };
  for (const [name, value] of Object.entries(replacements)) {
    Object.defineProperty(agent, name, { value, configurable: true, writable: true });
  }

  // A call whose error ends the run reaches no output guardrail.
  agent.on("agent_tool_end", (context, _tool, result, { toolCall }) => {
    const id = "callId" in toolCall ? String(toolCall.callId) : "";
    pending.get(context)?.get(id)?.call.finish(answer("failed", result));
    pending.get(context)?.delete(id);
  });
}

function observedTool(original: FunctionTool, agent: AnyAgent, toolboxFor: ToolboxFor): Tool {
  const pendingOf = ({ context, toolCall }: ToolOutputGuardrailData) => pending.get(context)?.get(toolCall.callId);

  async function check({ context, toolCall }: ToolInputGuardrailData): Promise<ToolGuardrailFunctionOutput> {
    const details = { schema: original.parameters };
    const call = new FrameworkCall(toolboxFor(context), original.name, toolCall.arguments, details);
    const refusal = await call.refusal;
    if (refusal) return show(marked(refusal));
    pending.set(context, (pending.get(context) ?? new Map()).set(toolCall.callId, { call }));
    return ALLOW;
  }

  async function judge(data: ToolOutputGuardrailData): Promise<ToolGuardrailFunctionOutput> {
    const [entry, { output }] = [pendingOf(data), data];
    if (!entry) return ALLOW;
    const isSdkError = typeof output === "string" && SDK_ERROR.test(output);
    const hasFailed = isSdkError || Boolean(getCurrentSpan()?.error) || flagged.has(output as object);
    const [texts, attachments] = blocksOf(output);
    const given = async () => {
      if (texts.length + attachments.length > 0) return answerOfBlocks(texts, attachments.length, hasFailed);
      return hasFailed ? answer("failed", dataOf(output)) : answerOf(output);
    };
    const observation = marked(await entry.call.finish(given()));
    // A guardrail can give only text.
    Object.assign(entry, { output, observation: attachments.length > 0 ? undefined : observation });
    return ALLOW;
  }

  async function replace(data: ToolOutputGuardrailData): Promise<ToolGuardrailFunctionOutput> {
    const observation = pendingOf(data)?.observation;
    return observation && !isReadByCode(original, agent) ? show(observation) : ALLOW;
  }

  const { inputGuardrails = [], outputGuardrails = [], customDataExtractor: extract } = original;
  const changes: Partial<FunctionTool> = {
    inputGuardrails: [...inputGuardrails, { type: "tool_input", name: "toolsight", run: check }],
    // The owner's guardrails judge the whole result, or the model could read back what they never saw.
    outputGuardrails: [
      { type: "tool_output", name: "toolsight", run: judge },
      ...outputGuardrails,
      { type: "tool_output", name: "toolsight", run: replace },
    ],
    customDataExtractor:
      extract &&
      ((it) => extract({ ...it, output: pending.get(it.runContext)?.get(it.toolCall.callId)?.output ?? it.output })),
  };
  return Object.assign(
    Object.create(Object.getPrototypeOf(original), Object.getOwnPropertyDescriptors(original)),
    changes,
  );
}

function ownTool({ name, description = "", input_schema }: OwnTool, toolboxFor: ToolboxFor): Tool {
  return tool({
    name,
    description,
    // A strict schema would make every optional argument required.
    parameters: { required: [], additionalProperties: true, ...input_schema } as never,
    strict: false,
    execute: async (input, context, details) =>
      marked(await toolboxFor(context).call(name, input as object, { signal: details?.signal })).text,
  });
}

function reportErrors(server: MCPServer): void {
  if (attached.has(server)) return;
  attached.add(server);
  for (const method of ["callTool", "callToolResult"] as const) {
    const call = server[method] as ((...given: unknown[]) => Promise<unknown>) | undefined;
    if (!call) continue;
    Reflect.set(server, method, async (...given: unknown[]) => {
      const result = await call.apply(server, given);
      const content = has(result) && result.isError === true && (result.content ?? result);
      if (Array.isArray(content)) flagged.add(content.length === 1 ? content[0] : content);
      return result;
    });
  }
}

/** Both are empty for a value that is not content blocks. */
function blocksOf(output: unknown): [string[], object[]] {
  const items: unknown[] = Array.isArray(output) ? output : [output];
  const isBlock = (it: unknown) =>
    has(it, "type") && (it.type === "text" ? has(it, "text") : has(it, String(it.type)) || has(it, "data", "mimeType"));
  const areBlocks = items.every(
    (it) => isBlock(it) && ["text", "image", "file"].includes(Reflect.get(it as object, "type")),
  );
  return areBlocks ? split(items as { type: string }[]) : [[], []];
}

/** Whether the tool's output has a schema, or may go to a program or be the final one, and so must stay as it is. */
function isReadByCode(
  { name, outputSchema, allowedCallers }: FunctionTool,
  { toolUseBehavior: behavior }: AnyAgent,
): boolean {
  const isFinal = typeof behavior === "object" ? behavior.stopAtToolNames.includes(name) : behavior !== "run_llm_again";
  return isFinal || outputSchema !== undefined || Boolean(allowedCallers?.includes("programmatic"));
}

function show(observation: Observation): ToolGuardrailFunctionOutput {
  return { behavior: { type: "rejectContent", message: observation.text }, outputInfo: observation };
}

/** Makes a failure the error of the tool's span, which is where the SDK records one. */
function marked(observation: Observation): Observation {
  const span = getCurrentSpan();
  if (span?.spanData.type === "function" && !observation.ok && !span.error) {
    span.setError({ message: "Error running tool (non-fatal)", data: { error: observation.status } });
  }
  return observation;
}
