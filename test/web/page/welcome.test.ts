import { expect } from "vitest";
import { makeCertificates, startGuarded } from "../../access/support.js";
import { OUTSIDE_AGENTS, spawnPostroom } from "../../cli/support.js";
import { Child } from "../../support/child.js";
import { freePort } from "../../support/scope.js";
import { postroomBin, startService } from "../../support/service.js";
import { serveOptions, startWeb } from "../support.js";
import { expectAccessible, postTexts, shared, shows, test, testEachLook } from "./browser.js";

/** Runs the welcome's commands that match in one shell, in a folder of its own. `typed` answers their prompts. */
async function runShown(scope, page, { only = /./, typed = [] } = {}) {
  await shows(page.locator(".welcome pre"), /Shall I go on|chat send/);
  const shown = (await page.locator(".welcome pre").allInnerTexts()).filter((text) => only.test(text));
  const npx = `npx() { shift; "${process.execPath}" "${postroomBin}" "$@"; }`;
  const home = scope.tempDir();
  const shell = new Child(scope, "bash", ["-ec", [npx, ...shown].join("\n")], {
    cwd: home,
    env: { ...OUTSIDE_AGENTS, HOME: home },
  });
  shell.process.stdin.end(typed.map((line) => `${line}\n`).join(""));
  expect(await shell.exited, shell.stderr).toBe(0);
}

async function expectAllWork(scope, page, typed) {
  await runShown(scope, page, { typed });
  await shows(page.locator(".feed"), "hello");
  await shows(page.locator(".needs"), "Shall I go on?");
}

testEachLook("the steps stay beside the feed until each is done", async ({ scope, page, fleet }) => {
  await page.goto(fleet.link);
  await shows(page, `There is no session “${fleet.session}”`);
  await runShown(scope, page, { only: /hello/ });
  await expect.poll(() => postTexts(page)).toEqual(["hello"]);
  await page.reload();
  await shows(page, "1 of 3 done");

  await runShown(scope, page, { only: /Shall/ });
  await page.locator(".need textarea").fill("Yes");
  await expectAccessible(page);
  await page.locator(".need textarea").press("Enter");
  await shows(page, "2 of 3 done");

  await fleet.report("coder", ["start"]);
  await page.locator(".welcome").waitFor({ state: "detached" });
});

test("the steps can be closed, and a busy board has none", async ({ page, fleet }) => {
  await page.goto(fleet.link);
  await shows(page, "Connect your first agent");
  await fleet.post("w", "one");
  await page.getByLabel("Close the first steps").click();

  for (const stored of ["kept", "cleared"]) {
    if (stored === "cleared") await page.evaluate(() => localStorage.clear());
    await page.reload();
    await shows(page, "one");
    expect(await page.locator(".welcome").count()).toBe(0);
  }
});

test("the commands work with tokens, a private authority, replicas and a named board", async ({
  scope,
  page,
}) => {
  const { ca, cert, key } = makeCertificates(scope).files;
  const { address, tokens } = await startGuarded(
    scope,
    "board",
    { ann: ["write"] },
    { tls_cert: cert, tls_key: key },
  );
  const replicas = `127.0.0.1:${await freePort()}, ${address}`;
  const { url } = await startWeb(scope, { board: replicas, args: ["--tls-ca", ca] });
  await page.goto(`${url}?session=-team.a:review`);
  await page.getByLabel("Token").fill(tokens.ann);
  await page.keyboard.press("Enter");
  await shows(page, /read -rs POSTROOM_TOKEN/);
  expect(await page.content()).not.toContain(tokens.ann);

  await expectAllWork(scope, page, [tokens.ann]);
});

testEachLook(
  "the commands for a first room work with an address, TLS and a token",
  async ({ scope, page }) => {
    const { ca, cert, key } = makeCertificates(scope).files;
    const rows = { tls_cert: cert, tls_key: key };
    const { address, tokens } = await startGuarded(scope, "chat-store", { ann: ["write"] }, rows);
    const { url } = await startWeb(scope, { chat: address, args: ["--tls-ca", ca] });
    await page.goto(`${url}?view=rooms`);
    await page.getByLabel("Token").fill(tokens.ann);
    await page.keyboard.press("Enter");
    await shows(page, /--address/);
    await expectAccessible(page);

    await runShown(scope, page, { typed: [tokens.ann] });

    await page.getByRole("link", { name: /lobby/ }).click();
    await shows(page, "hello");
  },
);

test("the commands work beside a board that listens on every address, with mutual TLS", async ({ scope }) => {
  const { files, pem } = makeCertificates(scope);
  const options = serveOptions(scope, {
    POSTROOM_BOARD_LISTEN: "0.0.0.0:0",
    POSTROOM_BOARD_TLS_CERT: files.cert,
    POSTROOM_BOARD_TLS_KEY: files.key,
    POSTROOM_BOARD_TLS_CLIENT_CA: files.ca,
  });
  const [, url] = await spawnPostroom(scope, ["serve", "board", "--web"], options).printed(/"url":"(.*?)"/);
  const page = await shared.browser.newPage({
    ignoreHTTPSErrors: true,
    clientCertificates: [{ origin: new URL(url).origin, cert: pem.cert, key: pem.key }],
  });
  scope.defer(() => page.close());
  await page.goto(url);

  await expectAllWork(scope, page, [files.cert, files.key]);
});

test("a bare link to a new board welcomes, and blames no link", async ({ scope, page }) => {
  const { address } = await startService(scope, "board");
  await page.goto((await startWeb(scope, { board: address })).url);
  await shows(page, /Shall I go on/);

  expect(await page.locator(".why-empty").count()).toBe(0);
  await expectAllWork(scope, page);
});
