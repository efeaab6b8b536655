import { expect } from "vitest";
import { expectAccessible, shows, test, testEachLook } from "./browser.js";
import { planOf, press } from "./plans.js";

const AWAY_MS = 20 * 60_000;
const cardOf = (page) => page.locator(".away");
const absenceOf = (page, { session }) =>
  page.evaluate((key) => JSON.parse(localStorage.getItem(key)), `postroom:absence ${session}`);

/** As if the tab had been closed some minutes ago. */
async function comeBack(page, { link, session }) {
  await page.goto(new URL("icon.svg", link).href);
  await page.evaluate(
    ([key, hereMs]) => localStorage.setItem(key, hereMs),
    [`postroom:here ${session}`, Date.now() - AWAY_MS],
  );
  await page.goto(link);
}

async function work(fleet) {
  const plan = planOf(fleet);
  await plan.add({ id: "api", title: "Add /cart" }, { id: "page" });
  await plan.take("builder", "api");
  await plan.update("builder", "api", "done");
  await fleet.report("crasher", ["start", "prompt", "died"]);
  await fleet.call("setStatus", {
    paneId: "packager",
    state: "blocked",
    note: "rm -rf build/*.o dist/*.map?",
  });
  return fleet.post("bench", "Twice as fast", { kind: "milestone" });
}

testEachLook(
  "a person who comes back gets a summary, which stays until it is closed",
  async ({ page, fleet }) => {
    await work(fleet);
    await comeBack(page, fleet);
    const card = cardOf(page);
    const summary = await card.locator("dl").textContent();
    expect(summary).toMatch(
      /Done1 task: apiDone1 report: benchCrashed.*crasherStuck.*packager.*1 task to finish/,
    );
    await expectAccessible(page);

    await fleet.post("late", "Also done", { kind: "done" });
    await page.reload();
    await shows(page, "Also done");
    expect(await card.locator("dl").textContent()).toBe(summary);

    await card.getByRole("link", { name: "See all that happened" }).click();
    await shows(page.getByRole("region", { name: "Done" }), "Also done");
    await shows(page.locator("[aria-current]"), "Since you left");
    await page.goBack();
    await press(card, "Close the summary");
    await page.reload();
    await shows(page, "Also done");
    expect(await card.count()).toBe(0);
  },
);

test("a machine that slept through nothing gets no summary", async ({ page, fleet }) => {
  await fleet.call("setStatus", { paneId: "w", state: "idle" });
  await page.clock.install({ time: Date.now() + 1 });
  await page.goto(fleet.link);
  await shows(page, "No posts yet");
  await page.clock.fastForward(AWAY_MS);
  await expect.poll(() => absenceOf(page, fleet)).toMatchObject({ due: false, headlines: [] });
  expect(await cardOf(page).count()).toBe(0);
});

test("a summary that comes late does not push down a feed that is being read", async ({ page, fleet }) => {
  await work(fleet);
  const held = new Promise((resolve) => void page.route("**/api/digest", resolve));
  await comeBack(page, fleet);
  const post = page.locator(".feed .post", { hasText: "Twice as fast" });
  await press(post, "Raw");
  const before = await post.boundingBox();
  await (await held).continue();
  await page.locator(".away-button").waitFor();
  expect(await post.boundingBox()).toEqual(before);

  await press(page, "While you were away");
  await shows(cardOf(page), "crasher");
});

testEachLook(
  "the whole digest links to each item, and reaches all of a long part",
  async ({ page, fleet }) => {
    await fleet.postMany(44, "Step", { kind: "done" });
    const { ordinal } = await work(fleet);
    await page.goto(`${fleet.link}&view=digest&since=soon`);
    await shows(page, "This link has no valid time");
    await page.getByRole("link", { name: "1 h" }).click();

    const done = page.getByRole("region", { name: "Done" });
    const trouble = page.getByRole("region", { name: "Crashed or stuck" });
    const target = (place, name) => place.getByRole("link", { name }).first().getAttribute("href");
    expect(await target(done, "api")).toMatch(/view=tasks&project=.*&task=api$/);
    expect(await target(done, `#${ordinal}`)).toContain(`post=${ordinal}`);
    expect(await target(trouble, "crasher")).toContain("agent=crasher");
    await shows(trouble, "rm -rf build/*.o dist/*.map?");

    await press(done, "Show more (37 left)");
    await press(done, "Show more (5 left)");
    await expect.poll(() => done.getByText(/^Step \d+$/).count()).toBe(44);
  },
);

test("a digest says what the record lacks, and can be asked for again", async ({ page, fleet }) => {
  await work(fleet);
  await page.route("**/api/digest", (route) => route.abort(), { times: 1 });
  await page.goto(`${fleet.link}&view=digest`);
  await page.locator(".digest").getByRole("alert").waitFor();
  await page.route("**/api/digest", async (route) => {
    const missing = [{ words: "The record no longer has the posts from before", beforeMs: Date.now() }];
    await route.fulfill({ json: { ...(await (await route.fetch()).json()), missing } });
  });
  await press(page, "Try again");
  await shows(page, /no longer has the posts from before .*\d\d:\d\d\./);
});
