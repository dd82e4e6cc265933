// Builds the addon and the command into native/. TOOLSIGHT_PROFILE names a Cargo profile other than `release`.

import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { filesIn } from "../dist/platform.js";

const root = join(import.meta.dirname, "..");
const options = ["--locked", "--message-format=json-render-diagnostics", "-p", "toolsight-cli", "-p", "toolsight-node"];

let output;
try {
  output = execFileSync("cargo", ["build", `--profile=${process.env.TOOLSIGHT_PROFILE || "release"}`, ...options], {
    cwd: root,
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
    stdio: ["ignore", "pipe", "inherit"],
  });
} catch (error) {
  console.error(
    error.code === "ENOENT" ? "Building toolsight needs Rust 1.95; `cargo` is not on the PATH." : error.message,
  );
  process.exit(1);
}

const artifacts = output.trim().split("\n").map(JSON.parse);
const library = artifacts.find(({ target }) => target?.name === "toolsight_node");
const program = artifacts.find(({ executable }) => executable);

const folder = join(root, "native");
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
copyFileSync(library.filenames[0], filesIn(folder).addon);
copyFileSync(program.executable, filesIn(folder).command);
