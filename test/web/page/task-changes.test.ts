import { expect } from "vitest";
import { startGuarded } from "../../access/support.js";
import { boardClient, startWeb } from "../support.js";
import { expectAccessible, loseAnswer, shows, test, testEachLook } from "./browser.js";
import { confirm, dialogOf, field, planOf, press, rowOf, SHOP, sheetOf } from "./plans.js";

testEachLook("Accept shows the worker's latest word, and stops for a new one", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  const { task } = await plan.take("ash", "api");
  await plan.update("ash", "api", "review", { toPaneId: "human", note: "Ready" });
  await fleet.post("ash", "One test is flaky", { threadId: task.threadId });
  await page.goto(fleet.link);
  await press(page.locator(".needs"), "Accept");
  await shows(dialogOf(page), "One test is flaky");
  const accept = dialogOf(page).getByRole("button", { name: "Accept" });
  await expect.poll(() => accept.isEnabled()).toBe(true);

  await plan.update("ash", "api", "", { note: "STOP" });
  await shows(dialogOf(page), /STOP/);
  await page.reload();
  await shows(dialogOf(page), /An agent has written in its thread/);
  expect(await accept.isDisabled()).toBe(true);
  await expectAccessible(page);
  await press(dialogOf(page), "Go on with it as it is now");
  await confirm(page, "Accept");

  expect((await plan.get("api")).state).toBe("done");
});

test("Reassign lists the task's project first, and warns of another", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await fleet.report("ash", ["start"], { project: "/a/blog" });
  await fleet.report("birch", ["start"], { project: SHOP });
  await page.goto(plan.linkTo("api"));
  await press(sheetOf(page), "Reassign");
  const groups = dialogOf(page).locator("optgroup");
  await groups.last().waitFor({ state: "attached" });
  expect([await groups.first().getAttribute("label"), await groups.last().getAttribute("label")]).toEqual([
    "shop",
    "blog",
  ]);

  await field(page, "Hand it to").selectOption("=ash");
  await shows(dialogOf(page), /works in another project, blog/);
  await field(page, "Hand it to").selectOption("=birch");
  await dialogOf(page).getByRole("alert").waitFor({ state: "detached" });
});

test("a note outlasts any number of dialogs that are closed empty", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  const ids = Array.from({ length: 11 }, (_, index) => `t${index}`);
  await plan.add({ id: "api" }, ...ids.map((id) => ({ id })));
  await page.goto(plan.linkTo("api"));
  await press(sheetOf(page), "Cancel task");
  await field(page, "Note").fill("Not wanted.");
  await page.keyboard.press("Escape");

  for (const id of ids) {
    await rowOf(page, id).locator(".task-name").click();
    await sheetOf(page)
      .getByRole("heading", { name: `Task ${id}` })
      .waitFor();
    for (const label of ["Reassign", "Cancel task"]) {
      await press(sheetOf(page), label);
      await dialogOf(page).getByRole("button", { name: "Close" }).last().click();
    }
  }
  await page.goto(plan.linkTo("api"));
  await press(sheetOf(page), "Cancel task");

  expect(await field(page, "Note").inputValue()).toBe("Not wanted.");
});

testEachLook(
  "a task is reassigned, given back, and cancelled with what it holds back",
  async ({ page, fleet }) => {
    const plan = planOf(fleet);
    await plan.add(
      { id: "api", title: "Add /cart" },
      { id: "page", dependsOn: ["api"] },
      { id: "pay", dependsOn: ["page"] },
    );
    await plan.take("ash", "api");
    await fleet.call("setStatus", { paneId: "birch", persona: "birch", state: "idle" });
    await page.goto(plan.linkTo("api"));

    await press(sheetOf(page), "Reassign");
    await field(page, "Hand it to").selectOption({ label: "birch (idle)" });
    await confirm(page, "Reassign");
    await sheetOf(page).locator(".holder").getByText("birch").waitFor();
    await press(sheetOf(page), "Reassign");
    await field(page, "Hand it to").selectOption({ label: "The pool, for any worker" });
    await confirm(page, "Reassign");
    await shows(sheetOf(page), "ready");
    await press(sheetOf(page), "Cancel task");
    await shows(dialogOf(page), /holds back 2 tasks: page and 1 more/);
    await expectAccessible(page);
    await confirm(page, "Cancel task");

    expect((await plan.get("api")).state).toBe("cancelled");
  },
);

testEachLook("a card in Needs you retries, sends back and accepts its task", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await plan.take("ash", "api");
  await plan.update("ash", "api", "failed");
  await page.goto(fleet.link);
  const askForReview = () => plan.update("ash", "api", "review", { toPaneId: "human" });
  const cards = page.locator(".needs");

  await press(cards, "Retry");
  await confirm(page, "Retry");
  await plan.take("ash", "api");
  await askForReview();
  await press(cards, "Send back");
  await field(page, "What is to be changed").fill("Add a test.");
  await confirm(page, "Send back");
  expect(await plan.get("api")).toMatchObject({ state: "active", paneId: "ash", note: "Add a test." });
  await cards.getByRole("button", { name: "Accept" }).waitFor({ state: "detached" });
  await askForReview();
  await press(cards, "Accept");
  await confirm(page, "Accept");

  expect((await plan.get("api")).state).toBe("done");
});

testEachLook("a dialog outlives its card, and says that its task has changed", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await plan.update("person:x", "api", "failed");
  await page.goto(fleet.link);
  await press(page.locator(".needs"), "Cancel task");
  await field(page, "Note").fill("Not wanted.");

  await plan.update("person:x", "api", "active", { toPaneId: "birch" });
  await shows(dialogOf(page), /Now it is active with .*birch/);
  await page.reload();
  await shows(dialogOf(page), /Now it is active with .*birch/);
  expect(await dialogOf(page).getByRole("button", { name: "Cancel task" }).isDisabled()).toBe(true);
  await expectAccessible(page);
  await press(dialogOf(page), "Go on with it as it is now");
  await confirm(page, "Cancel task");

  expect(await plan.get("api")).toMatchObject({ state: "cancelled", note: "Not wanted." });
});

test("a task that changes hands while the call is on its way is left alone", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await page.goto(plan.linkTo("api"));
  await page.route("**/api/changeTask", (route) => plan.take("ash", "api").then(() => route.continue()));

  await press(sheetOf(page), "Cancel task");
  await press(dialogOf(page), "Cancel task");

  await shows(dialogOf(page), /Now it is active with ash. You have done nothing/);
  expect((await plan.get("api")).state).toBe("active");
});

test("a dialog stays with its task, project and session on Back", async ({ page, fleet }) => {
  const [shop, blog] = [planOf(fleet), planOf(fleet, "blog")];
  const session = `${fleet.session}-other`;
  await fleet.call("addTasks", { session, project: SHOP, paneId: "lead", tasks: [{ id: "api" }] });
  for (const plan of [shop, blog]) await plan.add({ id: "api" });
  await page.goto(shop.linkTo("api").replace(fleet.session, session));
  await page.getByLabel("Session", { exact: true }).selectOption(fleet.session);
  await page.getByRole("link", { name: "Tasks" }).click();
  for (const name of ["blog", "shop"])
    await page.locator(".project", { hasText: name }).locator(".task-name").click();
  await shows(sheetOf(page), SHOP);
  await press(sheetOf(page), "Cancel task");

  await page.evaluate(() => history.go(-4));
  await page.waitForURL(/-other/);
  await sheetOf(page).waitFor();
  await dialogOf(page).waitFor({ state: "detached" });
  await page.evaluate(() => history.go(3));
  await shows(sheetOf(page), "blog");
  await confirm(page, "Cancel task");

  expect([(await shop.get("api")).state, (await blog.get("api")).state]).toEqual(["cancelled", "ready"]);
  expect((await fleet.call("countTasks", { session, project: SHOP })).ready).toBe(1);
});

test("a change that gets no answer is not confirmed, until the task shows it", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await page.goto(plan.linkTo("api"));
  const keys = [];
  page.on(
    "request",
    (request) => request.url().endsWith("changeTask") && keys.push(request.postDataJSON().key),
  );
  await press(sheetOf(page), "Cancel task");

  await page.route("**/api/changeTask", (route) => route.abort(), { times: 1 });
  await press(dialogOf(page), "Cancel task");
  await shows(dialogOf(page), /^Not confirmed/);
  await loseAnswer(page, "changeTask");
  await press(dialogOf(page), "Cancel task");

  await shows(dialogOf(page), /the task is cancelled now, as you asked/);
  expect(keys).toEqual([keys[0], keys[0]]);
});

test("a token that may only look is offered no actions", async ({ page, scope }) => {
  const { address, tokens } = await startGuarded(scope, "board", { root: ["admin"], viewer: ["look"] });
  const board = boardClient(scope, address, { token: tokens.root });
  await board.addTasks({ paneId: "lead", tasks: [{ id: "api", title: "Add /cart" }] });
  await page.goto(`${(await startWeb(scope, { board: address })).url}?view=tasks&task=api`);
  await page.getByLabel("Token", { exact: true }).fill(tokens.viewer);
  await page.keyboard.press("Enter");

  await shows(sheetOf(page), "Add /cart");
  await page.locator(".task").waitFor();
  expect(await page.getByRole("button", { name: /Add a task|Reassign|Cancel/ }).count()).toBe(0);
});
