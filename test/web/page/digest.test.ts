import { expect } from "vitest";
import { expectAccessible, fleetOf, shared, shows, test, testEachLook } from "./browser.js";
import { planOf, press } from "./plans.js";

const AWAY_MS = 20 * 60_000;
const DAY_MS = 86_400_000;
const cardOf = (page) => page.locator(".away");
const absenceOf = (page, { session }) =>
  page.evaluate((key) => JSON.parse(localStorage.getItem(key)), `postroom:absence ${session}`);

/** As if the tab had been closed some minutes ago. */
async function comeBack(page, { link, session }, awayMs = AWAY_MS, view = "") {
  await page.goto(new URL("icon.svg", link).href);
  await page.evaluate(
    ([key, hereMs]) => localStorage.setItem(key, hereMs),
    [`postroom:here ${session}`, Date.now() - awayMs],
  );
  await page.goto(`${link}&view=${view}`);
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
      /^Needs you\d things, with \d agents crashed or stuck: .*Done1 task: apiDone1 report: benchOpen1 task to finish/,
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
    const trouble = page.getByRole("region", { name: "Needs you" });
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

testEachLook("the top bar marks an unread summary, and leads to its period", async ({ page, fleet }) => {
  await work(fleet);
  await planOf(fleet, "/home/ann/work/blog").add({ id: "api" });
  await comeBack(page, fleet, AWAY_MS, "tasks");
  const marked = page.getByRole("link", { name: "Digest of your time away, unread" });
  await marked.waitFor();
  await expectAccessible(page);

  await marked.click();

  await shows(page.locator("[aria-current]"), "Since you left");
  await shows(page.getByRole("region", { name: "Done" }), "builder in shop");
  await marked.waitFor({ state: "detached" });
  await page.getByRole("link", { name: /^Board/ }).click();
  await shows(cardOf(page), "1 task: api in shop");
});

test("a digest counts what the top bar counts, and tells of each thing once", async ({ page, fleet }) => {
  await work(fleet);
  await planOf(fleet).take("builder", "page");
  await planOf(fleet).update("builder", "page", "failed", { note: "No luck" });
  await fleet.report("phoenix", ["start", "prompt", "died", "start"]);
  await page.goto(`${fleet.link}&view=digest`);

  await shows(page.getByRole("region", { name: "Needs you" }), "Needs you 3");
  await shows(page.locator(".top .count"), "3");
  for (const name of ["crasher", "packager", "page", "phoenix"])
    expect(await page.locator(".digest").getByRole("link", { name, exact: true }).count(), name).toBe(1);

  await page.getByRole("link", { name: /^Board/ }).click();
  await page
    .getByRole("button", { name: /^Dismiss/ })
    .first()
    .click();
  await page.getByRole("link", { name: "Digest" }).click();
  await shows(page, "The top bar leaves out the 1 that you dismissed.");
});

test("a summary covers a week at most, and one that fails says so and waits", async ({ page, fleet }) => {
  await work(fleet);
  const asked = [];
  await page.route("**/api/digest", (route) => {
    asked.push(route.request().postDataJSON().sinceMs);
    return route.abort();
  });
  await page.clock.install();
  await comeBack(page, fleet, 30 * DAY_MS);

  await shows(cardOf(page), "That time could not be summed up.");
  await shows(cardOf(page), /^Only the last 7 days/);
  await cardOf(page).getByRole("link", { name: "See all that happened" }).waitFor();
  await page.clock.runFor(15_000);
  expect(asked.map((ms) => Math.round((Date.now() - ms) / DAY_MS))).toEqual([7]);

  await page.unroute("**/api/digest");
  await page.clock.runFor(45_000);
  await shows(cardOf(page), "crasher");
});

test.for(["open", "closed"])(
  "a deleted session's card goes with it, in a tab that is %s",
  async (tab, { page, fleet }) => {
    await work(fleet);
    await comeBack(page, fleet);
    await shows(cardOf(page), "crasher");
    if (tab === "closed") await page.goto(new URL("icon.svg", fleet.link).href);

    await fleet.call("deleteSession");
    await fleet.post("new", "A fresh start");

    if (tab === "closed") await page.goto(fleet.link);
    await shows(page, "A fresh start");
    await expect.poll(() => cardOf(page).count()).toBe(0);
    await page.getByRole("link", { name: "Digest", exact: true }).click();
    await shows(page, /^Earlier posts under this session name have expired or been deleted/);
  },
);

test("the browser keeps the 50 latest sessions that have something in them", async ({ page, fleet }) => {
  const sessionsStored = () =>
    page.evaluate(() =>
      Object.keys(localStorage).flatMap((key) => /:(?:read:|here |absence )(.*)/.exec(key)?.[1] ?? []),
    );
  await page.goto(fleetOf(shared.board, shared.url, "mistyped").link);
  await shows(page, "There is no session “mistyped”");
  expect(await sessionsStored()).toEqual([]);
  const earlier = Array.from({ length: 50 }, (_, index) => `old${index}`);
  await page.evaluate((names) => {
    localStorage["postroom:kept"] = JSON.stringify(names);
    for (const name of names)
      for (const key of ["read:", "here ", "absence "]) localStorage[`postroom:${key}${name}`] = 1;
  }, earlier);

  await fleet.post("w", "one");
  await page.goto(fleet.link);

  await expect
    .poll(async () => new Set(await sessionsStored()))
    .toEqual(new Set([...earlier.slice(1), fleet.session]));
});
