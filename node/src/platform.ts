/** Finds the addon and the command: in a build from source, or else in this platform's package. */

import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export interface NativeFiles {
  addon: string;
  command: string;
}

export function filesIn(folder: string): NativeFiles {
  const command = process.platform === "win32" ? "toolsight.exe" : "toolsight";
  return { addon: join(folder, "toolsight.node"), command: join(folder, command) };
}

/** Such as `linux-x64-gnu` or `darwin-arm64`. */
export function platformName(): string {
  const name = `${process.platform}-${process.arch}`;
  if (process.platform !== "linux") return name;
  const { header } = process.report.getReport() as { header: { glibcVersionRuntime?: string } };
  return `${name}-${header.glibcVersionRuntime ? "gnu" : "musl"}`;
}

export function nativeFiles(): NativeFiles {
  const built = filesIn(join(dirname(fileURLToPath(import.meta.url)), "..", "native"));
  if (existsSync(built.addon)) return built;
  // A report can take seconds in a process with open sockets, and npm has most often installed only one package.
  const name = `toolsight-${process.platform}-${process.arch}`;
  const found = [name, `${name}-gnu`, `${name}-musl`].flatMap((it) => folderOf(it) ?? []);
  const folder = found.length > 1 ? folderOf(`toolsight-${platformName()}`) : found[0];
  if (!folder) {
    throw new Error(
      `The package toolsight-${platformName()} is not installed. ` +
        "Install toolsight with its optional dependencies, or build it from source.",
    );
  }
  return filesIn(folder);
}

function folderOf(name: string): string | undefined {
  try {
    return dirname(createRequire(import.meta.url).resolve(`${name}/package.json`));
  } catch {
    return undefined;
  }
}
