import { expect } from "vitest";
import { postTexts, quietFleet, shows, test, testEachLook } from "./browser.js";
import { planOf, SHOP } from "./plans.js";

test("agents are grouped by state and silence, with their claims and their own timelines", async ({
  page,
  scope,
}) => {
  const fleet = await quietFleet(scope);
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
  await expect.poll(() => page.locator(".lane .name").allInnerTexts()).toEqual(["quiet", "finisher"]);
  await page
    .locator(".agents")
    .getByRole("link", { name: /quiet.*src\/lexer\.ts/ })
    .click();
  await expect.poll(() => postTexts(page)).toEqual(["from quiet"]);
});

testEachLook("agents are grouped by project, with whole names and their tasks", async ({ page, fleet }) => {
  const names = ["payments-service-3f9a2c", "payments-service-77b1e0"];
  const plan = planOf(fleet);
  await plan.add({ id: "api", title: "Add /cart" });
  for (const name of names) await fleet.report(name, ["start"], { project: SHOP });
  await fleet.report("writer", ["start"], { project: "/home/ann/old/shop" });
  for (const name of names) await fleet.post(name, "hello");
  await plan.take(names[0], "api");
  for (const paneId of names) await fleet.call("setStatus", { paneId, state: "blocked" });
  await page.goto(`${fleet.link}&view=agents`);

  await expect
    .poll(() => page.locator(".agents :is(h3, h4)").allTextContents())
    .toEqual(["work/shop 2", "Blocked 2", "old/shop 1", "Idle 1", "No project 1", expect.any(String)]);
  await shows(page.locator(".activity"), names[1]);
  const cut = await page
    .locator(".agent > .name, .lane > .name")
    .evaluateAll((all) => all.filter((name) => name.scrollWidth > name.clientWidth).length);
  expect(cut).toBe(0);
  await page.locator(".agent", { hasText: "Task api: Add /cart" }).click();
  await page.locator(".summary").getByRole("link", { name: "Task api: Add /cart" }).click();
  await shows(page.locator(".task-sheet"), names[0]);
  await page.goto(`${fleet.link}&view=agents`);
  await page.locator(".held").waitFor();
});

test("an agent that blocks with no note shows no old one", async ({ page, fleet }) => {
  await fleet.call("setStatus", { paneId: "w", state: "blocked", note: "The token has expired" });
  await page.goto(`${fleet.link}&agent=w`);
  const notes = page.locator(".agents, .summary").getByText("The token has expired");
  await expect.poll(() => notes.count()).toBe(2);

  await fleet.call("setStatus", { paneId: "w", state: "blocked" });

  await expect.poll(() => notes.count()).toBe(0);
});

test("the chart has no lane for the board's own posts", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await plan.take("w", "api");
  await fleet.call("setStatus", { paneId: "w", state: "left" });
  await page.goto(fleet.link);

  await shows(page.locator(".feed"), "postroom");
  await expect.poll(() => page.locator(".lane .name").allInnerTexts()).toEqual(["lead"]);
});

test("the chart and the rows are drawn only while they are on show", async ({ page, fleet }) => {
  await fleet.post("w", "hello");
  await page.setViewportSize({ width: 360, height: 800 });
  await page.goto(fleet.link);
  await shows(page, "hello");
  expect(await page.locator(".lane, .agent").count()).toBe(0);

  await page.getByRole("link", { name: "Agents" }).click();

  await expect.poll(() => page.locator(".lane, .agent").count()).toBe(2);
});
