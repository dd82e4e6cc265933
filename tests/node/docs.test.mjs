import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import "./support.mjs";

const pages = [
  new URL("../../docs/node.md", import.meta.url),
  createRequire(import.meta.url)
    .resolve("toolsight/package.json")
    .replace(/package\.json$/, "README.md"),
];

test("the manual's examples pass the type checker, and run", (t) => {
  // An example that imports begins a new program, and any other continues the one before.
  const examples = pages.flatMap((page) => [...readFileSync(page, "utf8").matchAll(/^```[jt]s\n(.*?)^```/gms)]);
  const programs = examples
    .map((match) => (match[1].startsWith("import") ? "\f" : "") + match[1])
    .join("")
    .split("\f")
    .slice(1);
  assert.ok(programs.length >= 5);
  const folder = mkdtempSync(join(import.meta.dirname, "examples-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const write = (name, text) => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const files = programs.map((program, index) => write(`${index}.mts`, program));
  const commonJs = write("required.cts", 'import toolsight = require("toolsight");\nvoid toolsight.observe("a", 1);\n');
  const options = ["--noEmit", "--strict", "--skipLibCheck", "--module", "nodenext", "--types", "node"];
  execFileSync("tsc", [...options, ...files, commonJs], { cwd: folder, stdio: "inherit" });
  for (const file of files) execFileSync(process.execPath, [file], { stdio: ["ignore", "ignore", "inherit"] });
});
