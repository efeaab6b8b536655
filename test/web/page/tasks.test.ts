import { expect } from "vitest";
import { shows, test, testEachLook } from "./browser.js";
import { idsShown, planOf, press, rowOf } from "./plans.js";

const textOf = async (locator) => (await locator.textContent()).replace(/\s+/g, " ");

testEachLook("the plan is shown by state, with what calls for a look first", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add(
    ...["old", "dropped", "prices", "tax", "fine", "stuck", "lost"].map((id) => ({ id, title: `Do ${id}` })),
    { id: "cart", dependsOn: ["prices", "old"] },
    { id: "pay", dependsOn: ["cart"] },
    { id: "invoice", dependsOn: ["tax"] },
    { id: "style", files: ["web/a.css"] },
  );
  await fleet.report("mortal", ["start", "prompt"]);
  for (const [paneId, id] of [
    ["w", "old"],
    ["w", "prices"],
    ["w", "fine"],
    ["b", "stuck"],
    ["mortal", "lost"],
  ])
    await plan.take(paneId, id);
  await plan.update("w", "old", "done");
  await plan.update("w", "prices", "failed", { note: "rm build/*.o dist/*.map failed" });
  for (const id of ["dropped", "tax"]) await plan.update("lead", id, "cancelled");
  await fleet.call("setStatus", { paneId: "w", state: "idle" });
  await fleet.call("setStatus", { paneId: "b", state: "blocked" });
  await fleet.call("claim", {
    paneId: "painter",
    project: (await plan.get("style")).project,
    files: ["web"],
  });
  await fleet.report("mortal", ["died"]);
  await page.goto(plan.link);

  await expect
    .poll(() => page.locator(".project h4").allTextContents())
    .toEqual([
      "Failed 1",
      "Cancelled, but needed 1",
      "Active 2",
      "Ready 2",
      "Waiting 3",
      "Done 1",
      "Cancelled 1",
    ]);
  expect(await idsShown(page)).toEqual([
    "prices",
    "tax",
    "stuck",
    "fine",
    "style",
    "lost",
    "cart",
    "pay",
    "invoice",
  ]);
  expect(await textOf(page.locator(".tally"))).toMatch(/^1 of 10 done · 1 failed · 2 active/);
  expect(await textOf(rowOf(page, "prices"))).toMatch(/holds back cart.*rm build\/\*\.o dist\/\*\.map/);
  expect(await textOf(rowOf(page, "stuck"))).toContain("b blocked");
  expect(await textOf(rowOf(page, "lost"))).toContain("was with mortal died");
  expect(await textOf(rowOf(page, "style"))).toMatch(/waits for web.*, claimed by .*painter/);
  expect(await textOf(rowOf(page, "pay"))).toMatch(
    /waits for cart \(waiting\).*held back by prices \(failed\)/,
  );
  await press(page, "Done 1");
  await rowOf(page, "old").waitFor();
});

testEachLook(
  "a task has its own link, with its text, its neighbours and its thread",
  async ({ page, fleet }) => {
    const plan = planOf(fleet);
    const id = "a&b #1";
    await plan.add(
      { id, title: "Add /cart", text: "Keep it small.", files: ["src/api"] },
      { id: "page", dependsOn: [id] },
    );
    await plan.take("w", id);
    await plan.update("w", id, "", { note: "Half of it works." });
    await page.goto(plan.link);

    await rowOf(page, "page").getByRole("link", { name: id }).click();
    await page.reload();

    const sheet = page.locator(".task-sheet");
    for (const text of ["Add /cart", "Keep it small.", "src/api"]) await shows(sheet, text);
    await shows(page.locator(".feed"), /Half of it works/);
    await sheet.getByRole("link", { name: "page" }).click();
    await sheet.getByRole("heading", { name: "Task page" }).waitFor();
    await page.goBack();
    await shows(sheet, "Keep it small.");
  },
);

testEachLook("with no tasks, the screen says how a plan gets there", async ({ page, fleet }) => {
  await page.goto(planOf(fleet).linkTo("nothing"));
  await shows(page, "This task is not on the board");
  await press(page, "All tasks");
  await shows(page, "No tasks yet");
});

test("any two projects are told apart, and one with a failure is never on a later page", async ({
  page,
  fleet,
}) => {
  const many = Array.from({ length: 12 }, (_, index) => `/x/p${index}`);
  for (const project of ["/a/shop", "/b/shop", "shop", "", "C:\\code\\api", ...many, "/z/last"])
    await planOf(fleet, project).add({ id: "t" });
  await planOf(fleet, "/z/last").update("person:x", "t", "failed");
  await page.goto(planOf(fleet).link);
  const names = () => page.locator(".project h3").allTextContents();

  await shows(page, /Projects 1 to 12 of 18/);
  expect((await names()).slice(0, 4)).toEqual(["last", "No project", "a/shop", "b/shop"]);
  await page.getByRole("link", { name: "Next projects" }).click();
  await expect.poll(names).toEqual(["p8", "p9", "p10", "p11", "api", "shop"]);
});

test("a link to a task brings its own row into view", async ({ page, fleet }) => {
  for (const project of ["a", "b", "c", "d", "e"])
    await planOf(fleet, project).add(...["t", "u", "v", "w", "x", "y"].map((id) => ({ id })));
  await page.goto(planOf(fleet, "d").linkTo("t"));

  const row = page.locator(".task-name[aria-current]");
  await expect.poll(async () => (await row.boundingBox()).y).toBeLessThan(page.viewportSize().height - 100);
});

test("only what is done is green", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "a" }, { id: "b" }, { id: "c" }, { id: "d" });
  await plan.update("person:x", "a", "done");
  await plan.take("w", "b");
  await plan.update("person:x", "c", "review", { toPaneId: "human" });
  const isGreen = (selector, property) =>
    page.locator(selector).evaluate((element, property) => {
      const [red, green, blue] = getComputedStyle(element)
        [property].match(/[\d.]+/g)
        .map(Number);
      return green > red && green > blue;
    }, property);

  for (const [id, state] of [
    ["a", "done"],
    ["b", "active"],
    ["c", "review"],
  ]) {
    await page.goto(plan.linkTo(id));
    expect(await isGreen(`.progress .${state}`, "backgroundColor")).toBe(state === "done");
    expect(await isGreen(".task-sheet .pane-head .tag", "color")).toBe(state === "done");
  }
});

test("a plan of thousands is counted whole, drawn in part, and searched whole", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add(
    ...Array.from({ length: 2500 }, (_, index) => ({ id: `t${index}`, title: `Port file ${index}` })),
  );
  await page.goto(plan.link);

  await shows(page, "0 of 2,500 done · 2,500 ready");
  for (const left of ["2,480", "2,380", "2,280"]) await press(page, `Show more of ${left}`);
  await shows(page, "Show earlier, of 20 left out");
  expect(await idsShown(page)).toHaveLength(300);
  await page.getByLabel("Search tasks").fill('"FILE 2499" port');
  await expect.poll(() => idsShown(page)).toEqual(["t2499"]);
  await shows(page, "1 of 2,500 tasks matches.");
});

test("rows stand still under a moving pointer, and catch up when it leaves", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "a" }, { id: "b" });
  await page.clock.install();
  await page.goto(plan.link);
  await rowOf(page, "a").waitFor();
  await page.clock.pauseAt(Date.now() + 1000);
  await rowOf(page, "a").hover();
  await plan.take("w", "b");

  const answer = page.waitForResponse("**/api/plan");
  await page.clock.runFor(2100);
  await (await answer).finished();
  await page.clock.runFor(100);
  expect(await idsShown(page)).toEqual(["a", "b"]);
  await page.clock.resume();
  await page.mouse.move(0, 0);
  await expect.poll(() => idsShown(page)).toEqual(["b", "a"]);
});

test("a message in a task's thread reaches its holder, who has not posted there", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await plan.take("w", "api");
  await page.goto(plan.linkTo("api"));

  await page.getByRole("textbox", { name: "Message w" }).fill("Keep it small");
  await page.keyboard.press("Enter");

  const { posts } = await fleet.call("getInbox", { paneId: "w", waitMs: 30_000 });
  expect(posts.map(({ text }) => text)).toEqual(["Keep it small"]);
});
