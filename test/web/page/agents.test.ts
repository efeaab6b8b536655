import { expect } from "vitest";
import { postTexts, test } from "./browser.js";

const _ASK = { kind: "question", threadId: "asker/q" };

test("agents are grouped by state and silence, with their claims and their own timelines", async ({
  page,
  fleet,
}) => {
  await fleet.post("quiet", "from quiet");
  await fleet.post("finisher", "from finisher", { kind: "task-done" });
  await fleet.call("claim", { paneId: "quiet", name: "src/lexer.ts" });
  for (const paneId of ["%1", "%2"])
    await fleet.call("setStatus", { paneId, persona: "twin", state: "idle" });
  await page.goto(fleet.link);

  await expect
    .poll(() => page.locator(".agents h3").allTextContents())
    .toEqual(["Silent 1", "Idle 2", "Done 1"]);
  expect(await page.locator(".agent > .name").allInnerTexts()).toEqual([
    "quiet",
    "twin (%1)",
    "twin (%2)",
    "finisher",
  ]);
  expect(await page.locator(".lane .name").allInnerTexts()).toEqual(["quiet", "finisher"]);
  await page
    .locator(".agents")
    .getByRole("link", { name: /quiet.*src\/lexer\.ts/ })
    .click();
  await expect.poll(() => postTexts(page)).toEqual(["from quiet"]);
});
