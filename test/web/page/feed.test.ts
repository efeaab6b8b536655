import { expect } from "vitest";
import { range } from "../../support/range.js";
import { startWeb } from "../support.js";
import { feedOf, fleetOf, postTexts, shared, shows, test, testEachLook } from "./browser.js";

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
  await page.getByRole("button", { name: "Fold earlier replies" }).click();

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
  await shows(page, /^\d+ replies shown/);
  await page.getByRole("button", { name: "To the newest" }).click();
  await expect.poll(async () => (await postTexts(page)).at(-1)).toBe("wave 5");
  expect(await elements()).toBeLessThan(5000);
});

test("the keyboard opens a thread, replies and goes back", async ({ page, fleet }) => {
  await fleet.post("lead", "older", { threadId: "lead/t" });
  await fleet.post("w", "newer");
  await page.goto(fleet.link);
  await shows(page, "older");

  for (const key of "jjo") await page.keyboard.press(key);
  await page.getByRole("heading", { name: "Thread" }).waitFor();
  await page.keyboard.press("r");
  await page.locator(".dock textarea:focus").waitFor();
  await page.keyboard.type("just so\n");

  await expect.poll(() => postTexts(page)).toEqual(["older", "just so"]);
  await page.keyboard.press("Escape");
  await page.keyboard.press("Escape");
  await expect.poll(() => postTexts(page)).toEqual(["older", "just so", "newer"]);
});

testEachLook(
  "a search finds words that are apart, a number and an author, and Esc ends it",
  async ({ page, fleet }) => {
    await fleet.post("lexer", "The registry token has expired");
    await fleet.post("parser", "A token is missing");
    await fleet.postMany(150, "hay");
    await page.goto(fleet.link);
    const box = page.getByLabel("Search posts");

    for (const [search, found] of [
      ["expired REGISTRY", ["The registry token has expired"]],
      ["#2", ["A token is missing"]],
      ["lexer", ["The registry token has expired"]],
      ["token", ["A token is missing", "The registry token has expired"]],
      ['"token is"', ["A token is missing"]],
    ]) {
      await box.fill(search);
      await expect.poll(() => postTexts(page)).toEqual(found);
    }
    await box.press("Escape");

    await expect.poll(async () => (await postTexts(page)).length).toBe(40);
    expect([await box.inputValue(), page.url()]).toEqual(["", fleet.link]);
  },
);

testEachLook(
  "a timeline has both sides of an exchange, and says what has been read",
  async ({ page, fleet }) => {
    await fleet.post("lexer", "Starting");
    await fleet.post("parser", "Not for the lexer");
    await fleet.post("parser", "For two", { toPaneIds: ["docs", "lexer"] });
    await page.goto(`${fleet.link}&agent=lexer`);

    await page.getByRole("textbox", { name: "Message lexer" }).fill("Stop soon");
    await feedOf(page).getByRole("button", { name: "Send" }).click();

    await expect.poll(() => postTexts(page)).toEqual(["Stop soon", "For two", "Starting"]);
    await shows(feedOf(page), "Sent");
    await fleet.call("markRead", { paneId: "lexer", ordinal: 4 });
    await shows(feedOf(page), "Read");
  },
);

test("a thread's box answers its open question, and a reply to a bystander leaves that open", async ({
  page,
  fleet,
}) => {
  await fleet.post("asker", "Which port?", { kind: "question", threadId: "asker/q" });
  await fleet.post("other", "I wonder too", { threadId: "asker/q" });
  const say = async (link, label, text) => {
    await page.goto(`${fleet.link}&${link}`);
    await feedOf(page).getByRole("textbox", { name: label }).fill(text);
    await page.keyboard.press("Enter");
    await shows(feedOf(page).locator(".prose"), text);
    return (await fleet.call("listQuestions").page()).items.length;
  };

  expect(await say("post=2", "Reply to other", "Wait")).toBe(1);
  expect(await say("thread=asker/q", "Reply to asker", "8080")).toBe(0);
});
