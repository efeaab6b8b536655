// Runs every JavaScript sample of the README and the docs, as it stands in the Markdown. A whole program says in
// "// prints:" comments what it prints. A fragment needs a stage here, which gives what it takes for granted.

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { repoRoot } from "../support/scope.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { STAGES } from "./doc-stages.js";

const AsyncFunction = (async () => {}).constructor;
const PAGES = ["README.md", ...readdirSync(join(repoRoot, "docs")).map((name) => `docs/${name}`)];

const samples = PAGES.filter((page) => page.endsWith(".md")).flatMap((page) =>
  new MarkdownIt()
    .parse(readFileSync(join(repoRoot, page), "utf8"), {})
    .filter(({ type, info }) => type === "fence" && /^(m?[jt]s|javascript|typescript)\b/.test(info))
    .map(({ content, map }) => ({ page, place: `${page}:${map[0] + 1}`, code: content })),
);
const isProgram = ({ code }) => code.includes("// prints: ") && code.includes('from "postroom"');
const fits = (stage, { page, code }) => stage.page === page && code.includes(stage.having);

/** No sample may reach any server but the test's own. */
const aimedAt = (address, code) => code.replaceAll(/"[\w.-]+:\d{2,5}"/g, JSON.stringify(address));

/** Runs a fragment with the names in `given`, which its own may shadow. Gives the value of `result` at its end. */
async function runFragment(code, { address = "", ...given }, result = "undefined") {
  const body = aimedAt(address, code).replaceAll(
    /^import (\{.*?\}) from (".*?");/gms,
    "const $1 = await importOf($2);",
  );
  const run = new AsyncFunction("importOf", ...Object.keys(given), `{ ${body}\nreturn ${result}; }`);
  return run(
    (name) => import(name === "postroom" ? join(repoRoot, "index.js") : name),
    ...Object.values(given),
  );
}

test.for(samples.filter(isProgram))(
  "the program at $place prints what it says",
  async ({ code }, { scope }) => {
    const { address } = await startService(scope, code.includes("new BoardClient") ? "board" : "chat-store");
    const args = ["--input-type=module", "-e", aimedAt(address, code)];

    const child = new Child(scope, process.execPath, args, { cwd: repoRoot });

    expect(await child.exited, child.stderr).toBe(0);
    expect(child.stdout).toBe([...code.matchAll(/\/\/ prints: (.*\n)/g)].map(([, line]) => line).join(""));
  },
);

test.for(samples.filter((sample) => !isProgram(sample)))(
  "the fragment at $place works",
  async (sample, { scope }) => {
    const stage = STAGES.find((each) => fits(each, sample));
    expect(stage, "it has no stage in doc-stages.ts").toBeDefined();

    await stage.play(scope, (given, result) => runFragment(sample.code, given, result));
  },
);

test("each stage is for exactly one sample", () => {
  expect(STAGES.filter((stage) => samples.filter((sample) => fits(stage, sample)).length !== 1)).toEqual([]);
});
