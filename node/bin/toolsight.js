#!/usr/bin/env node
// Runs the native command.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { nativeFiles } from "../dist/platform.js";

const { command } = nativeFiles();
const words = process.argv.slice(2);

if (process.execve && process.platform !== "win32") {
  process.execve(command, [command, ...words], process.env);
}

const child = spawn(command, words, { stdio: "inherit" });
// On Windows the console tells the child itself, and `kill` would leave it no time to finish.
const forward = (signal) => process.platform === "win32" || child.kill(signal);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"]) process.on(signal, forward);
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
