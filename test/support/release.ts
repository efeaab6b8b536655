import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { cacheDir, repoRoot } from "./scope.js";

const COMMIT = "d572f7dc630f5d7444c1449d02f7c3cf8a4d0dfc";

/**
 * Release 0.1.0: its folder, and its client's exports. It is built from its commit once, into .cache/, unless
 * RELEASE_DIR names a build.
 */
export async function loadRelease() {
  const root = process.env.RELEASE_DIR ?? build();
  return { root, ...(await import(pathToFileURL(join(root, "index.js")).href)) };
}

function build() {
  const root = join(cacheDir, `release-${COMMIT.slice(0, 7)}`);
  const finished = join(root, ".built");
  if (existsSync(finished)) return root;
  rmSync(root, { recursive: true, force: true });
  mkdirSync(root, { recursive: true });
  const archive = join(root, "source.tar");
  execFileSync("git", ["archive", "--output", archive, COMMIT], { cwd: repoRoot });
  execFileSync("tar", ["-xf", archive], { cwd: root });
  execFileSync("npm", ["ci", "--no-audit", "--prefer-offline"], { cwd: root });
  writeFileSync(finished, "");
  return root;
}
