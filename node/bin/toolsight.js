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
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
