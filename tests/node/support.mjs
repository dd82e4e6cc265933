import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

/** The script that `npx toolsight` runs. */
export const script = join(
  dirname(createRequire(import.meta.url).resolve("toolsight/package.json")),
  "bin/toolsight.js",
);
export const demoServer = [process.execPath, script, "demo-server"];

/** An empty home and working folder. */
export const home = mkdtempSync(join(tmpdir(), "toolsight-"));
process.chdir(home);
process.on("exit", () => rmSync(home, { recursive: true, force: true }));

for (const name of Object.keys(process.env)) {
  if (/^(TOOLSIGHT_(STORE|RUN)|OTEL_|OPENAI_|LANGSMITH_|LANGCHAIN_|AI_GATEWAY_)/.test(name)) delete process.env[name];
}
Object.assign(process.env, { HOME: home, XDG_DATA_HOME: home, XDG_CONFIG_HOME: home, LANGSMITH_TRACING: "false" });

export const rows = Array.from({ length: 5000 }, (_, id) => ({ id, amount: 2 }));
