import { exec } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect } from "vitest";
import { postroomBin } from "../../support/service.js";
import { postTexts, shows, test } from "./browser.js";

const ASK = { kind: "question", threadId: "asker/q" };

test("an empty board's first command works as it is shown", async ({ page, fleet }) => {
  await page.goto(fleet.link);
  const command = await page.locator(".welcome pre").first().innerText();

  await promisify(exec)(command.replace("npx postroom", `"${process.execPath}" "${postroomBin}"`));

  await expect.poll(() => postTexts(page)).toEqual(["hello"]);
});

test("a session is switched to, exported and deleted, and then shows how to connect an agent", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "worth keeping");
  await page.goto(`${fleet.link}-empty`);
  await shows(page, "Connect your first agent");
  await page.getByLabel("Session", { exact: true }).selectOption(fleet.session);
  await shows(page, "worth keeping");

  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByLabel("Export session").click(),
  ]);
  await page.getByLabel("Delete session").click();
  await page.getByRole("button", { name: "Delete", exact: true }).click();

  await shows(page, "Connect your first agent");
  await fleet.call("importSession", { chunks: readFileSync(await download.path()) });
  await shows(page, "worth keeping");
});

test("an open page empties when its session is deleted elsewhere, and follows the next of that name", async ({
  page,
  fleet,
}) => {
  await fleet.post("asker", "Old question", ASK);
  await page.goto(fleet.link);
  await shows(page.locator(".needs"), "Old question");

  await fleet.call("deleteSession");

  await shows(page, "Connect your first agent");
  await fleet.post("w", "afresh", { kind: "task-done" });
  await expect.poll(() => postTexts(page)).toEqual(["afresh"]);
  await shows(page, "Nothing needs you");
});
