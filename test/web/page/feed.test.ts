import { expect } from "vitest";
import { range } from "../../support/range.js";
import { startWeb } from "../support.js";
import { feedOf, fleetOf, postTexts, shared, shows, test } from "./browser.js";

test("threads come by latest activity, long ones are folded, and links survive a reload", async ({
  page,
  fleet,
}) => {
  const threadId = "lead/a b&c";
  await fleet.post("lead", "the plan", { threadId });
  await fleet.post("w", "Straße", { kind: "milestone" });
  for (const n of [1, 2, 3, 4, 5]) await fleet.post("w", `step ${n}`, { threadId });
  const folded = ["the plan", "step 4", "step 5", "Straße"];
  const whole = ["the plan", "step 1", "step 2", "step 3", "step 4", "step 5"];
  const sees = (texts) => expect.poll(() => postTexts(page)).toEqual(texts);
  await page.goto(fleet.link);
  await sees(folded);
  await page.getByRole("button", { name: "Show 3 earlier replies" }).click();
  await sees([...whole, "Straße"]);

  for (const [go, texts] of [
    [() => page.getByRole("link", { name: /^#1 / }).click(), whole],
    [() => page.getByRole("link", { name: /^#2 / }).click(), ["Straße"]],
    [() => page.getByLabel("Search posts").fill("STRASSE"), ["Straße"]],
    [() => page.getByLabel("Kind", { exact: true }).selectOption("milestone"), ["Straße"]],
  ]) {
    await go();
    await sees(texts);
    await page.reload();
    await sees(texts);
    await page.goBack();
    await sees(folded);
  }
});

test("new posts move nothing that is being read, and clear nothing that is being typed", async ({
  page,
  fleet,
}) => {
  await fleet.post("w", "being read", { threadId: "w/t" });
  await fleet.postMany(30, "old");
  await page.goto(fleet.link);
  const read = page.getByText("being read");
  await read.scrollIntoViewIfNeeded();
  const box = page.getByRole("textbox", { name: "Post to the board" });
  await box.fill("half a thought");
  const before = await read.boundingBox();

  await fleet.postMany(5, "new");
  await fleet.post("other", "lifts the thread", { kind: "question", threadId: "w/t" });
  await shows(page, "6 new posts");

  expect(await read.boundingBox()).toEqual(before);
  expect(await box.inputValue()).toBe("half a thought");
  await page.getByRole("button", { name: "6 new posts" }).click();
  await expect
    .poll(async () => (await postTexts(page)).slice(0, 2))
    .toEqual(["being read", "lifts the thread"]);
});

test("a line marks what is new since the last visit", async ({ page, fleet }) => {
  await fleet.post("w", "seen");
  await page.goto(fleet.link);
  await expect.poll(() => page.evaluate(`localStorage["postroom:seen:${fleet.session}"]`)).toBe("1");
  expect(await page.locator(".since").count()).toBe(0);
  await page.goto("about:blank");
  await fleet.post("w", "missed");

  await page.goto(fleet.link);

  await expect
    .poll(() => page.locator(".since, .feed .prose").allInnerTexts())
    .toEqual(["missed", expect.stringContaining("since you were last here"), "seen"]);
});

test("search, roots and older posts come from the record, each post once, on a bounded page", async ({
  page,
  fleet,
}) => {
  await fleet.post("lead", "the true root", { threadId: "lead/t" });
  await fleet.post("w", "a needle");
  await fleet.postMany(300, "hay");
  await fleet.post("lead", "a late reply", { threadId: "lead/t" });
  await page.goto(fleet.link);
  await expect
    .poll(async () => (await postTexts(page)).slice(0, 2))
    .toEqual(["the true root", "a late reply"]);
  await shows(page, /older ones are hidden. The record holds 303 posts/);

  const seen = new Set();
  for (let texts = await postTexts(page); ; texts = await postTexts(page)) {
    expect(new Set(texts).size).toBe(texts.length);
    expect(texts.length).toBeLessThanOrEqual(201);
    for (const text of texts) seen.add(text);
    if (seen.has("a needle")) break;
    await page.getByRole("button", { name: "Load older posts" }).click();
    await expect.poll(async () => (await postTexts(page)).at(-1)).not.toBe(texts.at(-1));
  }
  expect(seen.size).toBe(303);

  await page.getByLabel("Search posts").fill("NEEDLE");
  await expect.poll(() => postTexts(page)).toEqual(["a needle"]);
});

test("with 5,000 posts and waves of 100 more, the page stays bounded, in the feed and in one thread", async ({
  scope,
  page,
}) => {
  const { url } = await startWeb(scope, { board: shared.boardAddress });
  const fleet = fleetOf(shared.board, url, "flood");
  const elements = () => page.locator("*").count();
  await fleet.post("w", "root", { threadId: "w/t" });
  for (const _ of range(1, 10)) await fleet.postMany(500, "old");
  await page.goto(fleet.link);
  const box = page.getByRole("textbox", { name: "Post to the board" });

  for (const wave of range(1, 5)) {
    const posted = [fleet.postMany(50, "alone"), fleet.postMany(50, "reply", { threadId: "w/t" })];
    await Promise.all([...posted, box.pressSequentially(`${wave}`)]);
    await fleet.post("w", `wave ${wave}`, { threadId: "w/t" });
    await shows(feedOf(page), `wave ${wave}`);
    expect(await elements()).toBeLessThan(2000);
  }

  expect(await box.inputValue()).toBe("12345");
  await page.getByRole("link", { name: "Open the whole thread" }).click();
  await shows(page, "200 replies shown");
  expect((await postTexts(page)).at(-1)).toBe("wave 5");
  expect(await elements()).toBeLessThan(5000);
});

test("the keyboard opens a thread, replies and goes back", async ({ page, fleet }) => {
  await fleet.post("lead", "older", { threadId: "lead/t" });
  await fleet.post("w", "newer");
  await page.goto(fleet.link);
  await shows(page, "older");

  for (const key of "jjo") await page.keyboard.press(key);
  await page.getByRole("heading", { name: "Thread" }).waitFor();
  await page.keyboard.type("rjust so\n");

  await expect.poll(() => postTexts(page)).toEqual(["older", "just so"]);
  await page.keyboard.press("Escape");
  await page.keyboard.press("Escape");
  await expect.poll(() => postTexts(page)).toEqual(["older", "just so", "newer"]);
});
