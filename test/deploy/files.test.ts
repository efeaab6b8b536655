import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Child } from "../support/child.js";
import { natsServerBin } from "../support/nats-binary.js";
import { repoRoot } from "../support/scope.js";
import { postroomBin, Service } from "../support/service.js";
import { test } from "../support/test.js";

const deployFile = (name) => join(repoRoot, "deploy", name);

/** The conf variables that a file sets, with a stand-in for each secret. */
function variablesOf(name) {
  const text = readFileSync(deployFile(name), "utf8").replace(/\$\{.*?\}/g, "secret");
  return Object.fromEntries(
    [...text.matchAll(/(POSTROOM_\w+)(?:=|: )(\S+)/g)].map((match) => match.slice(1)),
  );
}

test.for([
  ["the image", ["Dockerfile"]],
  ["the compose file", ["Dockerfile", "compose.yaml"]],
])("%s sets only rows that exist, and needs a token to start", async ([, files], { scope }) => {
  const options = { cwd: scope.tempDir(), env: Object.assign({}, ...files.map(variablesOf)) };
  const postroom = (...args) => new Child(scope, process.execPath, [postroomBin, ...args], options);

  const refused = postroom("conf", "check");
  expect(await refused.exited).toBe(1);
  expect(refused.stderr).toContain("conf/tokens");

  await postroom("token", "new", "admin", "--level", "admin").exited;
  const check = postroom("conf", "check");
  expect(await check.exited, check.stderr).toBe(0);
  for (const variable of Object.keys(options.env)) expect(check.stdout).toContain(variable);
});

test("the compose file's broker takes its conf, with a token that starts with a digit", async ({ scope }) => {
  const options = { cwd: scope.tempDir(), env: { NATS_TOKEN: '"12ab"' } };
  const check = new Child(scope, natsServerBin(), ["-t", "--config", deployFile("nats.conf")], options);

  expect(await check.exited, check.stderr).toBe(0);
});

test("a second container on the same volume is refused, though its process has the owner's id", async ({
  scope,
}) => {
  const container = { wrapper: ["unshare", "--map-root-user", "--pid", "--kill-child"] };
  const owner = await (await Service.create(scope, "board", {}, container)).start();

  // The one outside a container shows that the first refusal has left the lock in place.
  for (const options of [container, {}]) {
    const second = (
      await Service.create(scope, "board", { store_root: owner.rows.store_root }, options)
    ).spawn();
    expect(await second.exited).toBe(1);
    expect(second.stderr).toContain("is in use by process 1");
  }
});
