import { expect } from "vitest";
import { startGuarded } from "../../access/support.js";
import { boardClient, startWeb } from "../support.js";
import { expectAccessible, quietFleet, ROWS, shared, shows, test, testEachLook } from "./browser.js";
import { all, block, boxOf, cable, cardOf, rest, said } from "./cards.js";

const ASK = { kind: "question", threadId: "asker/q" };

test("a person answers a question, and sees when the agent has read it", async ({ page, fleet }) => {
  const question = await fleet.post("asker", "Which port?", ASK);
  await fleet.call("setStatus", {
    paneId: "asker",
    state: "blocked",
    note: "Which port?",
    questionOrdinal: question.ordinal,
  });
  await page.goto(fleet.link);
  await expect.poll(() => page.title()).toMatch(/^\(1\) /);
  await page.getByRole("button", { name: "operator" }).click();
  await page.getByLabel("Your name").fill("on-call");
  await page.keyboard.press("Enter");

  await page.getByRole("textbox", { name: "Reply to asker" }).fill("8052");
  await page.keyboard.press("Enter");

  const { posts } = await fleet.call("getInbox", { paneId: "asker", waitMs: 60_000 });
  expect(posts).toMatchObject([
    { text: "8052", persona: "on-call", threadId: "asker/q", toPaneId: "asker", replyTo: question.ordinal },
  ]);
  expect(posts[0]).toMatchObject({ person: true, answers: true, answered: [question.ordinal] });
  await shows(page.locator(".needs"), "Sent");
  await expect.poll(() => page.title()).not.toMatch(/^\(/);
  await fleet.call("markRead", { paneId: "asker", ordinal: posts[0].ordinal });
  await shows(page.locator(".needs"), "Read");
  expect(await page.locator(".agent > .name").allInnerTexts()).toEqual(["asker"]);
  const agents = [];
  for await (const agent of fleet.call("listAgents")) agents.push([agent.paneId, agent.state]);
  expect(agents).toContainEqual(["person:on-call", "idle"]);
});

test("an agent that is blocked without a question gets a reply box, which outlasts the block", async ({
  page,
  fleet,
}) => {
  await fleet.call("setStatus", {
    paneId: "p1",
    persona: "builder",
    state: "blocked",
    note: "May I run Bash?",
  });
  await page.goto(fleet.link);
  await shows(page.locator(".needs"), "May I run Bash?");
  const box = page.getByRole("textbox", { name: "Reply to builder" });
  await box.fill("Yes, but");

  await fleet.call("setStatus", { paneId: "p1", state: "working" });
  await fleet.post("asker", "Another question", ASK);
  await shows(page.locator(".needs"), "settled");
  await shows(page.locator(".needs"), "Another question");
  await page.keyboard.type(" only once");
  await page.keyboard.press("Enter");

  const { posts } = await fleet.call("getInbox", { paneId: "p1", waitMs: 60_000 });
  expect(posts).toMatchObject([{ text: "Yes, but only once" }]);
  await shows(page.locator(".needs"), "Sent");
});

test("a question outlasts comments and any number of posts, until it is answered", async ({
  page,
  fleet,
}) => {
  await fleet.post("asker", "Still open", ASK);
  await fleet.post("other", "I need to know this too", { threadId: "asker/q" });
  await fleet.post("other", "Settled", { kind: "question", threadId: "other/q" });
  await fleet.post("asker", "So it is", { threadId: "other/q", answers: true });
  await fleet.post("stuck", "Got past this", { kind: "blocked" });
  await fleet.post("stuck", "Going on");
  await fleet.postMany(ROWS.tab_posts_max + 1, "noise");
  await page.goto(fleet.link);
  await expect.poll(() => page.locator(".need .prose").allInnerTexts()).toEqual(["Still open"]);

  await fleet.post("other", "An answer", { threadId: "asker/q", answers: true });

  await expect.poll(() => page.locator(".need .prose").allInnerTexts()).toEqual([]);
  await shows(page.locator(".feed .tag"), "answer");
});

test("a prompt, a death and a silence each say what to do, and a post names all its recipients", async ({
  page,
  scope,
}) => {
  const fleet = await quietFleet(scope);
  await fleet.report("waiter", ["start", "permission"], { note: "Bash: rm build/*.o dist/*.map" });
  await fleet.report("crasher", ["start", "prompt", "died"]);
  await fleet.post("quiet", "for several", { toPaneIds: ["waiter", "human"] });
  await page.goto(fleet.link);
  const card = (name) => page.getByRole("article", { name: `${name} is waiting` });

  await shows(card("quiet"), /Look at its terminal/);
  await shows(card("crasher"), /Start it again/);
  await shows(card("waiter"), "Bash: rm build/*.o dist/*.map");
  await shows(card("waiter"), /Answer it in its terminal/);
  expect(await card("waiter").getByRole("textbox").count()).toBe(0);
  expect(await page.locator(".agents h3").allTextContents()).toEqual(["Blocked 1", "Died 1", "Silent 1"]);
  await shows(page.locator(".feed .to"), "waiter, human");

  await card("crasher").getByLabel("Dismiss").click();
  await expect.poll(() => page.title()).toMatch(/^\(2\) /);
});

test("a task that needs a person leads to its thread, and the board's own posts invite no reply", async ({
  page,
  fleet,
}) => {
  const call = (method, paneId, request) => fleet.call(method, { project: "shop", paneId, ...request });
  const tasks = [
    { id: "a", title: "<b>Totals</b>" },
    { id: "b", dependsOn: ["a"] },
    { id: "c", files: ["src/c.ts"] },
  ];
  await call("addTasks", "lead", { tasks });
  await call("takeTask", "gone", { id: "a", unseenMs: 0 });
  await call("updateTask", "gone", { id: "a", state: "failed", note: "no rates" });
  await call("takeTask", "gone", { id: "c", unseenMs: 0 });
  await fleet.call("setStatus", { paneId: "gone", state: "left" });
  await call("takeTask", "w", { id: "c", unseenMs: 0 });
  await page.goto(fleet.link);
  const card = page.getByRole("article", { name: "Task a is waiting" });

  await shows(card, "Task a: <b>Totals</b>");
  await shows(card, "shop · needed directly by 1 task");
  expect(await card.getByTitle("Open the task").getAttribute("href")).toMatch(
    /view=tasks&project=shop&task=a$/,
  );
  expect(await card.getByRole("textbox").count()).toBe(0);
  expect(await page.locator(".agents .claim").getAttribute("title")).toBe(
    "Claimed in shop with task c, for as long as its holder is seen",
  );
  await expectAccessible(page);
  await shows(page.locator(".feed span.author"), "postroom");
  await page.locator(".feed .post", { hasText: "has lost task c" }).locator(".permalink").click();
  await page.getByRole("textbox", { name: "Reply to lead" }).last().waitFor();
  await card.getByTitle("Open the thread").click();
  await shows(page.locator(".feed"), /Task a has failed/);
});

testEachLook("the cards and the title follow the board's list", async ({ page, fleet }) => {
  const expectListed = async (texts) => {
    const needs = await all(fleet.call("listNeeds"));
    expect(needs.map(({ text }) => text)).toEqual(texts);
    const cards = page.locator("[data-standing=waiting]");
    await expect.poll(() => cards.locator(".prose").allInnerTexts()).toEqual(texts.filter(Boolean));
    await expect.poll(() => cards.count()).toBe(texts.length);
    expect(/^\((\d+)\)/.exec(await page.title())?.[1] ?? "0").toBe(String(texts.length));
  };
  await fleet.post("builder", "May I push?", { kind: "blocked", threadId: "builder/b" });
  await page.goto(`${fleet.link}&agent=builder`);
  await page.getByRole("textbox", { name: "Message builder" }).fill("By the way, lunch is at noon");
  await page.keyboard.press("Enter");
  await expect.poll(() => said(fleet)).toHaveLength(1);
  await page.goto(fleet.link);
  await expectListed(["May I push?"]);

  await boxOf(page, "builder").fill("Yes");
  await page.keyboard.press("Enter");
  await expect.poll(() => said(fleet)).toHaveLength(2);
  await block(fleet, "builder", "May I run rm *.o __x__?");
  await expectListed(["May I run rm *.o __x__?"]);
  await block(fleet, "builder", "");
  await expectListed([""]);
  await fleet.call("setStatus", { paneId: "builder", state: "left" });
  await expectListed([]);
  await shows(page, "Nothing needs you");
});

test("a dismissal hides one reason in one session, and the page does not then say that nothing waits", async ({
  page,
  fleet,
}) => {
  await block(fleet, "builder", "First reason");
  await page.goto(fleet.link);
  await cardOf(page, "builder").getByLabel("Dismiss").click();
  await shows(page, "Show 1 dismissed");
  expect(await page.getByText("Nothing needs you").count()).toBe(0);

  const copy = `${fleet.session}-copy`;
  await shared.board.importSession({ session: copy, chunks: fleet.call("exportSession") });
  const other = await page.context().newPage();
  await other.goto(`${shared.url}?session=${copy}`);
  await cardOf(other, "builder").waitFor();
  await other.close();

  for (const reason of ["Second reason", "First reason"]) {
    await block(fleet, "builder", reason);
    await shows(cardOf(page, "builder"), reason);
  }
});

test("a page that is cut off says that it cannot tell who waits", async ({ page, fleet }) => {
  const line = await cable(page);
  await rest(fleet, "builder");
  await page.goto(fleet.link);
  await shows(page, "Nothing needs you");

  await line.cut();
  await block(fleet, "builder", "Unseen");
  await shows(page.locator(".needs"), /cannot tell who needs you/);
  expect(await page.getByText("Nothing needs you").count()).toBe(0);

  line.mend();
  await cardOf(page, "builder").waitFor();
});

testEachLook("the card in use stays still while others come and go", async ({ page, fleet }) => {
  const names = Array.from({ length: 9 }, (_, index) => `a${index + 1}`);
  for (const name of names) await block(fleet, name, "Waiting");
  await page.goto(fleet.link);
  const expectStill = async (place, changes) => {
    const { y } = await place.boundingBox();
    for (const change of changes) {
      const before = await page.locator(".needs-list").innerText();
      await change();
      await expect.poll(() => page.locator(".needs-list").innerText()).not.toBe(before);
      expect((await place.boundingBox()).y).toBeCloseTo(y, 1);
    }
  };
  const settle = (name) => () => rest(fleet, name);
  const grow = (name) => () => block(fleet, name, "A longer reason\n".repeat(6));

  await boxOf(page, "a4").fill("At the top");
  await expectStill(boxOf(page, "a4"), [settle("a1"), settle("a2"), grow("a3"), settle("a4")]);
  await page.keyboard.type(", still");
  expect(await boxOf(page, "a4").inputValue()).toBe("At the top, still");

  await boxOf(page, "a8").fill("At the end");
  await page.locator(".need").last().scrollIntoViewIfNeeded();
  await expectStill(boxOf(page, "a8"), [settle("a9"), settle("a3"), grow("a5")]);

  await cardOf(page, "a7").getByLabel("Dismiss").hover();
  await expectStill(cardOf(page, "a7"), [settle("a5"), grow("a6"), settle("a6")]);
});

test("every need and every recent answer can be reached", async ({ page, fleet }) => {
  for (let index = 1; index <= 53; index++) await block(fleet, `a${index}`, "Waiting");
  await page.goto(fleet.link);
  await page.getByRole("button", { name: "Show 3 more" }).click();
  await boxOf(page, "a53").fill("Far down");
  for (let index = 1; index <= 7; index++) {
    await boxOf(page, `a${index}`).fill("Go on");
    await page.keyboard.press("Enter");
  }
  await expect.poll(() => said(fleet)).toHaveLength(7);
  await fleet.postMany(ROWS.tab_posts_max + 1, "noise");

  await page.reload();
  await page.getByRole("button", { name: "Show 2 more answers" }).click();
  await expect.poll(() => page.locator(".need.answered").count()).toBe(7);
  expect(await boxOf(page, "a53").inputValue()).toBe("Far down");
});

test("a token that may only look gets a card with no box", async ({ page, scope }) => {
  const { address, tokens } = await startGuarded(scope, "board", { root: ["admin"], viewer: ["look"] });
  const board = boardClient(scope, address, { token: tokens.root });
  await board.post({ paneId: "asker", persona: "asker", text: "Which port?", ...ASK });
  await page.goto((await startWeb(scope, { board: address })).url);
  await page.getByLabel("Token", { exact: true }).fill(tokens.viewer);
  await page.keyboard.press("Enter");

  await shows(cardOf(page, "asker"), "Which port?");
  expect(await cardOf(page, "asker").getByRole("textbox").count()).toBe(0);
});
