// Makes the tarballs of a release: one for each platform, and the package itself, which depends on them all.
//
//   node scripts/pack.js OUT [PLATFORM=FOLDER…]
//
// Each FOLDER is the native/ of a build, and each PLATFORM a name such as linux-x64-gnu or darwin-arm64.
// With none, it takes this machine's build.

import { execSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { platformName } from "../dist/platform.js";

const root = join(import.meta.dirname, "..");
const [out, ...named] = process.argv.slice(2);
const builds = named.length ? named.map((it) => it.split(/=(.*)/s)) : [[platformName(), join(root, "native")]];
if (!out || builds.some(([, folder]) => !folder || !existsSync(join(folder, "toolsight.node")))) {
  console.error("usage: node scripts/pack.js OUT [PLATFORM=FOLDER…], where each FOLDER has a toolsight.node");
  process.exit(2);
}

function pack(manifest, fill) {
  const folder = mkdtempSync(join(tmpdir(), "toolsight-"));
  for (const name of ["LICENSE-APACHE", "LICENSE-MIT"]) cpSync(join(root, name), join(folder, name));
  fill(folder);
  writeFileSync(join(folder, "package.json"), JSON.stringify(manifest, null, 2));
  const env = { ...process.env, npm_config_pack_destination: resolve(out) };
  execSync("npm pack --silent", { cwd: folder, env, stdio: "inherit" });
  rmSync(folder, { recursive: true });
}

const { scripts: _, devDependencies: __, ...main } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const { version, license } = main;
const optionalDependencies = {};
mkdirSync(out, { recursive: true });

for (const [platform, build] of builds) {
  const [os, cpu, abi] = platform.split("-");
  const name = `toolsight-${platform}`;
  const libc = abi && [abi === "gnu" ? "glibc" : abi];
  const description = `toolsight's addon and command for ${platform}`;
  pack({ name, version, description, license, os: [os], cpu: [cpu], libc, preferUnplugged: true }, (folder) => {
    cpSync(build, folder, { recursive: true });
    // An upload of a build may have lost this.
    if (os !== "win32") chmodSync(join(folder, "toolsight"), 0o755);
  });
  optionalDependencies[name] = version;
}

pack({ ...main, optionalDependencies }, (folder) => {
  for (const name of ["bin", "dist", "README.md"]) cpSync(join(root, name), join(folder, name), { recursive: true });
});
