import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { cacheDir } from "../support/scope.js";

export const VERSIONS = { claude: "2.1.358", codex: "0.177.4" };

const FOLDER = join(cacheDir, `claude-${VERSIONS.claude}-codex-${VERSIONS.codex}`);
const MODULES = join(FOLDER, "node_modules");

/** Claude Code's launcher is made by an install script, which is not run, so this names its native program. */
export const BINS = {
  claude: join(MODULES, `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`),
  codex: join(MODULES, "@openai/codex/bin/codex.js"),
};

/** vitest's globalSetup: installs both programs from npm, once. They take about 750 MB. */
export function setup() {
  if (existsSync(FOLDER)) return;
  mkdirSync(cacheDir, { recursive: true });
  const draft = mkdtempSync(join(cacheDir, "npm-"));
  const packages = [`@anthropic-ai/claude-code@${VERSIONS.claude}`, `@openai/codex@${VERSIONS.codex}`];
  try {
    execFileSync("npm", ["install", "--prefix", draft, "--ignore-scripts", "--no-audit", ...packages]);
    renameSync(draft, FOLDER);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}
