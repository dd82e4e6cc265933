/** Honest tool results for agents: any function becomes a tool that says what really happened. */

export type { Approver, Question } from "./job.js";
export type { Budget, Effect, Finding, LooseEnd, ModelApi, Status } from "./observation.js";
export { check, instructions, Observation, render } from "./observation.js";
export { Outcome, type OutcomeDetails, ToolError } from "./outcome.js";
export {
  type CallOptions,
  type Declared,
  observe,
  type StandardSchema,
  type Tool,
  type ToolDefinition,
  tool,
} from "./tool.js";
export { type Call, type Server, Toolbox, type ToolboxOptions } from "./toolbox.js";
