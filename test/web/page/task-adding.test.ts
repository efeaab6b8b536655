import { expect } from "vitest";
import { expectAccessible, loseAnswer, shows, test, testEachLook } from "./browser.js";
import { confirm, dialogOf, field, planOf, press, sheetOf } from "./plans.js";

testEachLook(
  "a new task survives a reload and refusals, and is added as the person",
  async ({ page, fleet }) => {
    const plan = planOf(fleet);
    await plan.add({ id: "api" });
    await page.goto(plan.link);
    await press(page, "Add a task");
    await field(page, "Title").fill("Show the cart!");
    await field(page, "What is to be done").fill("All of it.");
    await page.reload();

    for (const [label, value, refusal] of [
      [
        "Depends on",
        "nope",
        /^Refused. Task "show-the-cart" depends on "nope", but the project has no such task.$/,
      ],
      ["Depends on", "show-the-cart", /^Refused.*show-the-cart/],
      ["Id", "api", /^Refused. The project already has a task "api"; choose another id.$/],
      ["Files", "web/cart.ts:10", /^Refused.*would protect nothing/],
      ["Id", "x".repeat(200), /^Refused.*128 bytes/],
      ["Files", "x/".repeat(9000), /^Refused.*bytes/],
    ]) {
      await field(page, label).fill(value);
      await press(dialogOf(page), "Add task");
      await shows(dialogOf(page).getByRole("alert"), refusal);
      await field(page, label).fill("");
    }
    await expectAccessible(page);
    await field(page, "Depends on").fill("api, ");
    await field(page, "Files").fill("./web/cart.ts\nweb/css");
    await confirm(page, "Add task");

    await shows(sheetOf(page), "Show the cart!");
    expect(await plan.get("show-the-cart")).toMatchObject({
      text: "All of it.",
      dependsOn: ["api"],
      files: ["web/cart.ts", "web/css"],
      leadPaneId: "person:operator",
    });
  },
);

test("a task whose answer is lost is added once, though its title's id is taken", async ({ page, fleet }) => {
  const plan = planOf(fleet);
  await plan.add({ id: "api" });
  await page.goto(plan.link);
  await press(page, "Add a task");
  await field(page, "Title").fill("API");
  await loseAnswer(page, "addTask");
  await press(dialogOf(page), "Add task");
  await shows(page, /^Not confirmed/);

  await page.reload();
  await shows(page, /^Not confirmed/);
  for (const part of await dialogOf(page).locator("input, textarea, select").all())
    expect(await part.isEditable()).toBe(false);
  await confirm(page, "Add task");

  expect((await plan.count()).ready).toBe(2);
});

test("a draft that was in doubt can be edited again once the board refuses it", async ({ page, fleet }) => {
  await page.goto(planOf(fleet).link);
  await press(page, "Add a task");
  await field(page, "Title").fill("API");
  await field(page, "Depends on").fill("nope");
  await loseAnswer(page, "addTask");
  await press(dialogOf(page), "Add task");
  await shows(page, /^Not confirmed/);
  await press(dialogOf(page), "Add task");
  await shows(page, /^Refused.*no such task.$/);

  await field(page, "Depends on").fill("");
  await confirm(page, "Add task");
  expect((await planOf(fleet, "").count()).ready).toBe(1);
});

test("a search, a title or files of any size get a refusal", async ({ page, fleet }) => {
  const marks = `a${"\u0301\u0316".repeat(200_000)}`;
  const task = { paneId: "person:x", persona: "x", key: "k", project: "", id: "", title: "t", text: "" };
  const add = { ...task, dependsOn: [], files: [] };
  await page.goto(fleet.link);
  for (const [name, request, refusal] of [
    ["plan", { search: marks, skip: 0, reaches: [] }, "at most 1024 characters"],
    ["addTask", { ...add, title: marks }, "field_bytes_max"],
    ["addTask", { ...add, title: "" }, "needs a title"],
    ["addTask", { ...add, id: marks }, "128 bytes"],
    ["addTask", { ...add, files: [`${" ".repeat(900_000)}x`] }, "files_bytes_max"],
    ["addTask", { ...add, files: Array(1001).fill("a") }, "name their folders"],
    ["addTask", { ...add, files: ["src/db.ts:open"] }, 'the path alone, "src/db.ts"'],
  ]) {
    const body = JSON.stringify({ session: fleet.session, ...request });
    const problem = await page.evaluate(
      ([url, body]) =>
        fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body }).then((answer) =>
          answer.json(),
        ),
      [`api/${name}`, body],
    );
    expect(problem).toMatchObject({ kind: "refused", message: expect.stringContaining(refusal) });
  }
});

test("Enter that confirms a word adds nothing, and a plain one does", async ({ page, fleet }) => {
  await page.goto(planOf(fleet).link);
  await press(page, "Add a task");
  await field(page, "Title").fill("日本語");
  const keys = await page.context().newCDPSession(page);

  await keys.send("Input.dispatchKeyEvent", {
    type: "keyDown",
    key: "Enter",
    text: "\r",
    windowsVirtualKeyCode: 229,
  });
  await page.keyboard.insertText("の文");
  await page.keyboard.press("Enter");

  await shows(sheetOf(page), "日本語の文");
  expect((await planOf(fleet, "").count()).ready).toBe(1);
});
