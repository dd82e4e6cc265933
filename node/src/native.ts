/** The addon, which is `crates/toolsight-node`. Structured values cross as JSON text. */

import { createRequire } from "node:module";
import { nativeFiles } from "./platform.js";

export interface Job {
  poll(): [result: string | null, events: string | null];
  write(piece: string | Uint8Array): void;
  discard(): void;
  reply(id: number, head: string): void;
  onWake(callback: () => void): void;
  pause(): void;
  close(): void;
}

export interface NativeToolbox {
  forRun(id: string): NativeToolbox;
  forConversation(key: string, isLasting: boolean): NativeToolbox;
  forgetful(): NativeToolbox;
  runId(): string;
  addFunction(definition: string, contract: string): void;
  addServer(server: string): Job;
  startServers(): Job;
  close(): Job;
  tools(api: string): string;
  looseEnds(): string;
  call(name: string, input: string, traceparent?: string): Job;
  intercept(definition: string, input: string, traceparent?: string): Job;
  observe(definition: string, input: string): Job;
}

interface Addon {
  Toolbox: new (options: string) => NativeToolbox;
  readConfig(file: string, bytes: Uint8Array): string;
  load(observation: string): string;
  toolResult(observation: string, api: string, callId: string): string;
  render(observations: string[], budget: string): string;
  check(text: string, task: string, observations: string[]): string;
  instructions(notes: boolean): string;
  setOwnCommand(program: string): void;
  flush(): void;
}

const files = nativeFiles();
export const native: Addon = createRequire(import.meta.url)(files.addon);

native.setOwnCommand(files.command);
process.on("exit", () => native.flush());
