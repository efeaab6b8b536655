import { expect } from "vitest";
import { feedOf, fleetOf, loseAnswer, shared, shows, test, testEachLook } from "./browser.js";
import { ask, block, boxOf, cable, cardOf, rest, said } from "./cards.js";

/** Holds back the page's posts until the function that it gives is called. */
async function holdPosts(page) {
  let resolve;
  const promise = new Promise((given) => {
    resolve = given;
  });
  await page.route("**/api/say", (route) => promise.then(() => route.continue()));
  return resolve;
}

testEachLook("what is typed after an answer goes to the same agent", async ({ page, fleet }) => {
  await ask(fleet, "first", "Which port?");
  await ask(fleet, "second", "May I drop the table?");
  await page.goto(fleet.link);
  await boxOf(page, "first").fill("8052");
  await page.keyboard.press("Enter");
  await page.keyboard.type("a");
  await cardOf(page, "first").waitFor({ state: "detached" });
  await page.keyboard.type("nd yes, go ahead\n");

  await expect
    .poll(() => said(fleet))
    .toMatchObject([
      { text: "8052", toPaneId: "first" },
      { text: "and yes, go ahead", toPaneId: "first", answered: [] },
    ]);
  await boxOf(page, "first").waitFor({ state: "detached" });
  await page.keyboard.type("a bit more\n");
  expect(await boxOf(page, "second").inputValue()).toBe("");
  expect(await said(fleet)).toHaveLength(2);
});

test("nothing is lost that is typed or sent while a post is on its way", async ({ page, fleet }) => {
  await ask(fleet, "asker", "Which port?");
  const letGo = await holdPosts(page);
  await page.goto(fleet.link);
  await boxOf(page, "asker").focus();
  await page.keyboard.type("one\ntwo\nthree");
  letGo();

  await expect.poll(() => said(fleet)).toMatchObject([{ text: "one" }, { text: "two" }]);
  expect(await boxOf(page, "asker").inputValue()).toBe("three");
});

test("a post that a reload cuts short is back in its box", async ({ page, fleet }) => {
  await ask(fleet, "asker", "Which port?");
  await holdPosts(page);
  await page.goto(fleet.link);
  await boxOf(page, "asker").focus();
  await page.keyboard.type("one\ntwo");
  await page.reload();

  await shows(page, /Not confirmed.*only once/);
  expect(await boxOf(page, "asker").inputValue()).toBe("one\ntwo");
});

test("a box keeps the focus while the page is cut off and someone else answers", async ({ page, fleet }) => {
  const line = await cable(page);
  await ask(fleet, "first", "Which port?");
  await ask(fleet, "second", "Which host?");
  await page.goto(fleet.link);
  await boxOf(page, "first").focus();
  await line.cut();
  await fleet.post("peer", "8052", { threadId: "first/q", answers: true });
  line.mend();
  await shows(page.locator(".needs"), "settled");

  await page.keyboard.type("any free one");
  expect(await boxOf(page, "first").inputValue()).toBe("any free one");
});

test("a letter is a shortcut only by itself, outside a box, and if the person wants that", async ({
  page,
  fleet,
}) => {
  await block(fleet, "first", "Waiting");
  await block(fleet, "second", "Waiting");
  await page.clock.install();
  await page.goto(fleet.link);
  const focused = () => page.evaluate(() => document.activeElement.ariaLabel);
  const typeAndPause = async (text) => {
    await page.keyboard.type(text);
    await page.clock.runFor(2000);
  };
  await boxOf(page, "first").waitFor();

  for (const prose of ["and then", "but do", "ok, a", "right"]) await typeAndPause(prose);
  expect([await focused(), page.url()]).toEqual([null, fleet.link]);
  await typeAndPause("a");
  expect(await focused()).toBe("Reply to first");

  await rest(fleet, "first");
  await shows(page.locator(".needs"), "settled");
  await typeAndPause("x");
  await page.keyboard.press("Enter");
  await boxOf(page, "first").waitFor({ state: "detached" });
  await typeAndPause("a");
  expect(await focused()).toBe(null);

  await page.keyboard.press("Escape");
  await typeAndPause("t");
  expect(page.url()).toMatch(/view=tasks/);
  await typeAndPause("?");
  await page.getByLabel("Use single keys as shortcuts").uncheck();
  await page.reload();
  await typeAndPause("d");
  expect(page.url()).toMatch(/view=tasks/);
});

test("a key that an input method has taken neither sends nor leaves the box", async ({ page, fleet }) => {
  await block(fleet, "builder", "Waiting");
  await page.goto(fleet.link);
  const box = boxOf(page, "builder");
  await box.fill("日本");
  for (const key of ["Enter", "Escape"])
    for (const taken of [{ keyCode: 229 }, { keyCode: 229, isComposing: true }, { isComposing: true }])
      await box.dispatchEvent("keydown", { key, ...taken });

  await page.keyboard.type("go\n");
  await expect.poll(() => said(fleet)).toMatchObject([{ text: "日本go" }]);
});

testEachLook("a reply in a thread keeps its recipient, and says so", async ({ page, fleet }) => {
  const remark = await fleet.post("asker", "I am choosing a port", { threadId: "asker/q" });
  await page.goto(`${fleet.link}&thread=asker/q`);
  await boxOf(feedOf(page), "asker").fill("8052");
  const comment = await fleet.post("other", "I wonder too", { threadId: "asker/q" });
  await page.reload();
  await shows(feedOf(page), `Reply to other (#${comment.ordinal}) instead`);
  await boxOf(feedOf(page), "asker").press("Enter");
  await page.keyboard.type("As for you");
  await expect.poll(() => said(fleet)).toMatchObject([{ toPaneId: "asker", replyTo: remark.ordinal }]);

  await page.getByRole("button", { name: /instead/ }).click();
  expect(await boxOf(feedOf(page), "other").inputValue()).toBe("As for you");
});

testEachLook("a draft outlasts its card, a reload and another screen", async ({ page, fleet }) => {
  await block(fleet, "settled", "May I push?");
  await block(fleet, "hidden", "May I pull?");
  await page.goto(fleet.link);
  await boxOf(page, "settled").fill("Only to main");
  await boxOf(page, "hidden").fill("Not yet");
  await cardOf(page, "hidden").getByLabel("Dismiss").click();
  await rest(fleet, "settled");
  await page.getByRole("link", { name: "Rooms" }).click();
  await page.reload();
  await page.goBack();

  await shows(page.getByRole("article", { name: "settled no longer waits" }), "May I push?");
  await boxOf(page, "settled").press("Enter");
  await expect.poll(() => said(fleet)).toMatchObject([{ text: "Only to main", toPaneId: "settled" }]);
  expect(await boxOf(page, "hidden").inputValue()).toBe("Not yet");
  await page.getByRole("button", { name: "Discard" }).click();
  await boxOf(page, "hidden").waitFor({ state: "detached" });
});

test("a retry is posted once, after a reload, under a new name, and with a line added", async ({
  page,
  fleet,
}) => {
  await ask(fleet, "asker", "Which port?");
  await loseAnswer(page, "say");
  await page.goto(fleet.link);
  await boxOf(page, "asker").fill("8052");
  await page.keyboard.press("Enter");
  await shows(page, /Not confirmed.*only once/);
  await page.getByRole("button", { name: "operator" }).click();
  await page.getByLabel("Your name").fill("on-call");
  await page.keyboard.press("Enter");
  await page.reload();

  await boxOf(page, "asker").fill("8053");
  await shows(page, /may have been posted/);
  await boxOf(page, "asker").fill("8052\nplease");
  await page.keyboard.press("Enter");
  await expect
    .poll(() => said(fleet))
    .toMatchObject([
      { text: "8052", persona: "operator" },
      { text: "please", persona: "on-call" },
    ]);
});

test("a draft does not pass to the post that has its ordinal in a new session of that name", async ({
  page,
  fleet,
}) => {
  await fleet.post("asker", "May I read it?", { kind: "question" });
  await page.goto(`${fleet.link}&post=1`);
  await boxOf(feedOf(page), "asker").fill("Yes, from the thread");
  await boxOf(page.locator(".needs"), "asker").fill("Yes, from the card");
  await page.goto("about:blank");
  await fleet.call("deleteSession");
  const other = fleetOf(shared.board, shared.url, `${fleet.session}-other`);
  await other.post("asker", "May I wipe it?", { kind: "question" });
  await fleet.call("importSession", { chunks: other.call("exportSession") });
  await page.goto(`${fleet.link}&post=1`);

  const stray = boxOf(page.getByRole("article", { name: "Unsent draft" }), "asker");
  expect(await stray.inputValue()).toBe("Yes, from the thread");
  expect(await boxOf(feedOf(page), "asker").inputValue()).toBe("");
  await boxOf(page.getByRole("article", { name: "asker no longer waits" }), "asker").press("Enter");
  await shows(page, /Not sent. The post that it answers is no longer on the board/);
  expect(await said(fleet)).toEqual([]);
  await page.keyboard.press("Enter");
  await expect.poll(() => said(fleet)).toMatchObject([{ text: "Yes, from the card", answered: [] }]);
});

test("a reply is not for a question that has come below the screen", async ({ page, fleet }) => {
  await fleet.postMany(32, "step", { threadId: "w/t" });
  await page.goto(`${fleet.link}&thread=w/t`);
  await boxOf(feedOf(page), "w").click();
  await fleet.post("c", "Shall I force-push?", { kind: "question", threadId: "w/t" });
  await cardOf(page, "c").waitFor();

  await page.keyboard.type("yes\n");

  await expect.poll(() => said(fleet)).toMatchObject([{ text: "yes", toPaneId: "w", answered: [] }]);
});

test("a reply to a note that has been replaced quotes it", async ({ page, fleet }) => {
  await block(fleet, "a", "May I run the tests?");
  await page.goto(fleet.link);
  await boxOf(page, "a").fill("yes");
  await block(fleet, "a", "May I drop the table?");
  await shows(page, "Discard");

  await page.keyboard.press("Enter");

  await expect.poll(() => said(fleet)).toMatchObject([{ text: "> May I run the tests?\n\nyes" }]);
});

test("a double click dismisses one card", async ({ page, fleet }) => {
  for (const name of ["a", "b", "c"]) await ask(fleet, name, "Which port?");
  await page.goto(fleet.link);

  await cardOf(page, "a").getByRole("button", { name: "Dismiss" }).dblclick({ delay: 100 });

  await shows(page, "Show 1 dismissed");
  expect(await cardOf(page, "b").count()).toBe(1);
});
