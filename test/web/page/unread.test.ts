import { expect } from "vitest";
import { range } from "../../support/range.js";
import { feedOf, onScreen, postTexts, shows, test, testEachLook } from "./browser.js";

const jumpOf = (page) => page.getByRole("button", { name: /unread: jump/ });
const unreadOf = async (page) =>
  (await jumpOf(page).count()) === 0 ? 0 : Number.parseInt(await jumpOf(page).innerText(), 10);

/** A first visit, with one post on the board. What comes after it can be unread. */
async function visitOnce(page, fleet) {
  await fleet.post("w", "old");
  await page.goto(fleet.link);
  await shows(page, "old");
}

const WAYS_TO_LEAVE = {
  "the feed scrolled": (page) => page.getByText("old 1", { exact: true }).scrollIntoViewIfNeeded(),
  "the feed paused": (page) => page.getByRole("button", { name: "Pause the feed" }).click(),
  "a thread open": (page) => page.locator(".feed .permalink").first().click(),
};

for (const [way, leave] of Object.entries(WAYS_TO_LEAVE)) {
  testEachLook(
    `with ${way}, what comes is counted through a reload, and a jump leads to its first post`,
    async ({ page, fleet }) => {
      await fleet.postMany(30, "old");
      await page.goto(fleet.link);
      await shows(page, "old 30");
      await leave(page);

      await fleet.postMany(200, "new");
      await expect.poll(() => unreadOf(page)).toBe(200);
      await page.reload();
      await expect.poll(() => unreadOf(page)).toBe(200);
      await jumpOf(page).click();

      await expect.poll(async () => (await onScreen(page))[0]).toBe(31);
      const shown = (await onScreen(page)).length;
      await expect.poll(async () => Math.abs(200 - shown - (await unreadOf(page)))).toBeLessThanOrEqual(1);
      expect(await page.locator("[data-ordinal='31'] .new").count()).toBe(1);
    },
  );
}

test("what comes while the rooms are on show is unread, but for what the feed then shows", async ({
  page,
  fleet,
}) => {
  await visitOnce(page, fleet);
  await page.getByRole("link", { name: "Rooms" }).click();
  await fleet.postMany(60, "new");

  await page.getByRole("link", { name: "Board" }).click();

  await expect.poll(async () => (await onScreen(page))[0]).toBe(61);
  await expect.poll(() => unreadOf(page)).toBeGreaterThan(45);
  expect(await unreadOf(page)).toBeLessThan(60);
  await page.getByRole("button", { name: "Mark all as read" }).click();
  await page.reload();
  await expect.poll(async () => (await onScreen(page))[0]).toBe(61);
  expect([await unreadOf(page), await feedOf(page).locator(".new").count()]).toEqual([0, 0]);
});

test("reading down from the first unread post misses none, though the tab holds fewer", async ({
  page,
  fleet,
}) => {
  await visitOnce(page, fleet);
  await page.goto("about:blank");
  await fleet.postMany(260, "new");
  await page.goto(fleet.link);
  await jumpOf(page).click();
  const [later, end] = [
    page.getByRole("button", { name: "Load later posts" }),
    page.getByText("There are no later posts."),
  ];

  await expect.poll(async () => (await onScreen(page))[0]).toBe(2);

  const read = new Set();
  await expect
    .poll(async () => {
      const shown = await onScreen(page);
      for (const ordinal of shown) read.add(ordinal);
      const last = await feedOf(page).locator(".post").last().getAttribute("data-ordinal");
      if (shown.includes(Number(last)) && (await end.count()) === 0) await later.click();
      else
        await feedOf(page)
          .locator(".pane-body")
          .evaluate((body) => body.scrollBy(0, 500));
      return shown.at(-1);
    })
    .toBe(261);

  expect([...read]).toEqual(range(2, 261));
  await expect.poll(() => unreadOf(page)).toBe(0);
});

testEachLook(
  "new replies are marked, those that are folded away too, above a line",
  async ({ page, fleet }) => {
    await fleet.post("lead", "the plan", { threadId: "lead/t" });
    await fleet.post("w", "seen");
    await page.goto(fleet.link);
    await shows(page, "seen");
    expect(await page.locator(".since, .feed .new").count()).toBe(0);
    await page.goto("about:blank");
    for (const n of range(1, 5)) await fleet.post("w", `step ${n}`, { threadId: "lead/t" });

    await page.goto(fleet.link);

    await expect
      .poll(() => page.locator(".since, .feed .prose, .feed .new").allInnerTexts())
      .toEqual([
        "the plan",
        "3 new",
        "new",
        "step 4",
        "new",
        "step 5",
        "↑ New since you last looked",
        "seen",
      ]);
    await expect.poll(() => unreadOf(page)).toBe(3);
    await page.getByRole("link", { name: "3 new" }).click();
    await expect.poll(() => unreadOf(page)).toBe(0);
  },
);

test("a hidden tab sees nothing, and what another tab has seen is not unread", async ({ page, fleet }) => {
  await visitOnce(page, fleet);
  await page.getByRole("button", { name: "Pause the feed" }).click();
  const other = await page.context().newPage();
  await other.addInitScript(() => Object.defineProperty(document, "hidden", { get: () => !window.shown }));
  await fleet.postMany(3, "new");
  await other.goto(fleet.link);
  await expect.poll(() => postTexts(other)).toHaveLength(4);
  await page.reload();
  await expect.poll(() => unreadOf(page)).toBe(3);

  await other.evaluate("window.shown = true");

  await expect.poll(() => unreadOf(page)).toBe(0);
});

test("the posts of a deleted session are not unread", async ({ page, fleet }) => {
  await visitOnce(page, fleet);
  await page.goto("about:blank");
  await fleet.postMany(5, "missed");
  await fleet.call("deleteSession");
  await fleet.post("w", "afresh");

  await page.goto(fleet.link);

  await shows(feedOf(page), "new");
  expect(await unreadOf(page)).toBe(0);
});
