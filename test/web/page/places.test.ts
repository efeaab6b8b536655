import { expect } from "vitest";
import { range } from "../../support/range.js";
import { feedOf, onScreen, postTexts, shows, test, testEachLook } from "./browser.js";

const postOf = (page, ordinal) => page.locator(`.feed [data-ordinal='${ordinal}']`);
const topOf = async (page, ordinal) => Math.round((await postOf(page, ordinal).boundingBox())?.y);
const toMiddle = (page, ordinal) =>
  postOf(page, ordinal).evaluate((post) => post.scrollIntoView({ block: "center" }));

/** A root, #1, and replies from #2 on. */
async function longThread(fleet, replies) {
  await fleet.post("lead", "the plan", { threadId: "lead/t" });
  await fleet.postMany(replies, "step", { threadId: "lead/t" });
}

testEachLook(
  "a place and a pause outlast a thread, an author's link, a reload and unfolding",
  async ({ page, fleet }) => {
    await fleet.postMany(100, "old");
    await longThread(fleet, 8);
    await fleet.post("w", range(1, 60).join("\n"));
    await fleet.postMany(35, "newer");
    await page.goto(fleet.link);
    await page.getByRole("button", { name: "Pause the feed" }).click();
    await page.getByRole("button", { name: "Show 6 earlier replies" }).click();
    await page.getByRole("button", { name: /^Show the rest/ }).click();
    await page.getByRole("button", { name: "Load older posts" }).click();
    await toMiddle(page, 70);
    const top = await topOf(page, 70);
    await fleet.postMany(150, "meanwhile");

    for (const leave of [
      () => postOf(page, 70).locator(".permalink").click(),
      () => postOf(page, 70).locator(".author").click(),
      () =>
        postOf(page, 70)
          .locator(".permalink")
          .click()
          .then(() => page.reload()),
    ]) {
      await leave();
      await page.getByRole("heading", { name: /Thread|Timeline/ }).waitFor({ state: "attached" });
      await page.goBack();
      await page.getByRole("button", { name: "Resume the feed" }).waitFor();
      await expect.poll(() => topOf(page, 70)).toBe(top);
    }
    await page.reload();

    await expect.poll(() => topOf(page, 70)).toBe(top);
    expect(await feedOf(page).locator("[aria-expanded=true]").count()).toBe(2);
  },
);

testEachLook(
  "a long thread opens at its start from far down the feed, and Back returns to the place in it",
  async ({ page, fleet }) => {
    await longThread(fleet, 300);
    await fleet.postMany(30, "newer");
    await page.goto(fleet.link);

    await page.getByRole("link", { name: "Open the whole thread" }).click();

    await expect.poll(async () => (await onScreen(page)).slice(0, 3)).toEqual([1, 2, 3]);
    await page.getByRole("button", { name: "Load later replies" }).click();
    await toMiddle(page, 150);
    const top = await topOf(page, 150);
    await postOf(page, 150).locator(".author").click();
    await page.getByRole("heading", { name: "Timeline" }).waitFor({ state: "attached" });
    await page.goBack();
    await expect.poll(() => topOf(page, 150)).toBe(top);
  },
);

testEachLook("a hit in a long thread lands on its post, with the match marked", async ({ page, fleet }) => {
  await longThread(fleet, 250);
  const { ordinal } = await fleet.post("w", `${range(1, 60).join("\n")}\nthe needle is here`, {
    threadId: "lead/t",
  });
  await fleet.postMany(250, "later", { threadId: "lead/t" });
  await page.goto(`${fleet.link}&q=needle`);

  await page.getByRole("link", { name: "in a thread" }).click();

  const mark = page.locator(`.landed[data-ordinal='${ordinal}'] mark`);
  expect(await mark.innerText()).toBe("needle");
  await expect.poll(async () => Math.abs((await mark.boundingBox()).y - 400)).toBeLessThan(300);
  expect((await postTexts(page))[0]).toBe("the plan");
});

test("a post's number is a link to it, in its thread, and loading earlier replies moves nothing", async ({
  page,
  fleet,
}) => {
  await longThread(fleet, 400);
  await page.goto(`${fleet.link}&post=200`);
  await expect.poll(() => onScreen(page)).toContain(200);
  await toMiddle(page, 150);
  const top = await topOf(page, 150);

  await page.getByRole("button", { name: "Load earlier replies" }).click();

  await postOf(page, 100).waitFor();
  await expect.poll(() => topOf(page, 150)).toBe(top);
});

testEachLook("a post that cannot be read is not said to be missing", async ({ page, fleet }) => {
  await longThread(fleet, 2);
  await fleet.postMany(150, "newer");
  const away = { status: 503, json: { kind: "away", message: "the board does not answer" } };
  await page.route("**/api/posts", (route) => route.fulfill(away));

  for (const [part, what] of [
    ["post=2", "post"],
    ["thread=lead/t", "thread"],
  ]) {
    await page.goto(`${fleet.link}&${part}`);
    await shows(page, `This ${what} cannot be read now`);
  }
  await page.unroute("**/api/posts");
  await page.getByRole("button", { name: "Try again" }).click();
  await shows(page, "the plan");

  for (const part of ["post=999", "post=nonsense"]) {
    await page.goto(`${fleet.link}&${part}`);
    await shows(page, "This post is not on the board");
  }
});
