/** toolsight as LangChain middleware. */

import { randomUUID } from "node:crypto";
import {
  type AgentMiddleware,
  createMiddleware,
  type ToolCallRequest,
  ToolInvocationError,
  ToolMessage,
  tool,
} from "langchain";
import { answer, answerOf, answerOfError, has } from "../answer.js";
import type { Question } from "../job.js";
import type { Observation } from "../observation.js";
import { Outcome } from "../outcome.js";
import { Toolbox } from "../toolbox.js";
import { answerOfBlocks, declaredBy, FrameworkCall, type OwnTool, split } from "./interception.js";

export interface MiddlewareOptions {
  /** Gives the id of a call's run. The default is the `thread_id`. */
  conversation?: (request: ToolCallRequest) => string;
}

/** Turns each tool's result into an observation. Put it first, so that other middleware sees the tool's own. */
export function toolsightMiddleware(toolbox?: Toolbox, options: MiddlewareOptions = {}): AgentMiddleware {
  const box = toolbox ?? new Toolbox({ keepHistory: false });
  const own = box.tools<OwnTool>("anthropic").map(({ name, description = "", input_schema }) => {
    const call = async (input: unknown) => (await box.call(name, input as object)).text;
    return tool(call, { name, description, schema: input_schema });
  });

  return createMiddleware({
    name: "Toolsight",
    tools: own,
    async wrapToolCall(request, handler) {
      const { toolCall, runtime } = request;
      const { signal, interrupt } = runtime;
      const thread: unknown = runtime.configurable?.thread_id;
      const id = options.conversation?.(request) ?? thread;
      // LangGraph gives each message a random id.
      const key = id ?? request.state.messages[0]?.id ?? randomUUID();
      const conversation = box.forConversation(String(key), id != null);
      if (own.some(({ name }) => name === toolCall.name)) {
        return messageOf(request, await conversation.call(toolCall.name, toolCall.args, { signal }));
      }

      // An interrupt can be answered only in a thread.
      const approve = thread != null && interrupt ? (question: Question) => interrupt(question) === true : undefined;
      const declared = has(request.tool) ? declaredBy(request.tool.metadata, request.tool.schema) : {};
      const call = new FrameworkCall(conversation, toolCall.name, toolCall.args, { ...declared, approve, signal });
      const refusal = await call.refusal;
      if (refusal) return messageOf(request, refusal);
      let result: Awaited<ReturnType<typeof handler>>;
      try {
        result = await handler(request);
      } catch (error) {
        if (has(error) && error.is_bubble_up === true) return call.pause(error);
        const isMistyped = ToolInvocationError.isInstance(error);
        return messageOf(
          request,
          await call.finish(isMistyped ? answer("mistyped", error.toolError.message) : answerOfError(error)),
        );
      }

      const message = ownMessage(result, toolCall.id);
      if (!message) {
        await call.finish(answerOf(new Outcome("ok")));
        return result;
      }
      const [texts, attachments] =
        typeof message.content === "string" ? [[message.content], []] : split(message.content);
      const { ok, text } = await call.finish(answerOfBlocks(texts, attachments.length, message.status === "error"));
      const { name, tool_call_id, artifact, metadata, additional_kwargs, response_metadata } = message;
      const kept = { id: message.id, name, tool_call_id, artifact, metadata, additional_kwargs, response_metadata };
      // With `returnDirect`, the text is the agent's answer, and no model reads it.
      const isAnswer = has(request.tool) && request.tool.returnDirect === true;
      const content = isAnswer ? message.content : attachments.length ? [{ type: "text", text }, ...attachments] : text;
      const status = ok && message.status !== "error" ? "success" : "error";
      const observed = new ToolMessage({ ...kept, content: content as string, status });
      if (ToolMessage.isInstance(result)) return observed;
      const messages = messagesOf(result).map((it) => (it === message ? observed : it));
      return Object.assign(result, { update: { ...result.update, messages } });
    },
  });
}

/** The call's own message, which may be inside a `Command`. */
function ownMessage(result: object, id: string | undefined): ToolMessage | undefined {
  if (ToolMessage.isInstance(result)) return result;
  return messagesOf(result).find((it): it is ToolMessage => ToolMessage.isInstance(it) && it.tool_call_id === id);
}

function messagesOf(command: object): unknown[] {
  const messages: unknown = Reflect.get(command, "update")?.messages;
  return Array.isArray(messages) ? messages : [];
}

function messageOf({ toolCall: { name, id = "" } }: ToolCallRequest, { text, ok }: Observation): ToolMessage {
  return new ToolMessage({ content: text, name, tool_call_id: id, status: ok ? "success" : "error" });
}
