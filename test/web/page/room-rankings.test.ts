import { expect } from "vitest";
import { startService } from "../../support/service.js";
import { chatClient, startWeb } from "../support.js";
import { shared, shows, test, testEachLook } from "./browser.js";
import { click, hasInSight, openRoom, times, topOf } from "./rooms.js";

const firstRoom = (page) => expect.poll(() => page.locator(".room .name").first().innerText());
const firstMember = (page) => expect.poll(() => page.locator(".members td").first().innerText());

testEachLook("rooms are sorted over all that match, and not over a page", async ({ page, fleet }) => {
  const { chat, url } = shared;
  const name = (index) => `${fleet.session}/${100 + index}`;
  const send = (index, body) => chat.append({ room: name(index), kind: 1, sender: "gateway", body });
  await times(311, (index) => chat.openRoom({ room: name(index) }));
  await send(300, "x".repeat(500));
  await times(3, () => send(200, "x"));
  await chat.updateRoom({ room: name(150), msgsCliff: 1 });
  const { epochMs } = await send(150, "x");
  await expect.poll(() => Date.now()).toBeGreaterThan(epochMs);
  await send(310, "x");
  await page.goto(`${url}?view=rooms&prefix=${fleet.session}/`);

  await firstRoom(page).toBe(name(0));
  for (const [label, index] of Object.entries({
    "Latest activity": 310,
    "Most messages": 200,
    Fullest: 150,
    "Most bytes": 300,
  })) {
    await page.getByLabel("Sort rooms").selectOption({ label });
    await firstRoom(page).toBe(name(index));
  }
  await click(page, "More rooms");
  await page.reload();
  await firstRoom(page).toBe(name(46));
});

testEachLook("members are ranked over all, and each can be reached", async ({ page, phone }) => {
  const { chat } = shared;
  const { room, sendMany, link } = await openRoom();
  await sendMany(3);
  await times(2100, (index) => chat.joinRoom({ room, member: `m${1000 + index}`, fromNow: index !== 2098 }));
  await page.goto(link);

  await hasInSight(page, 3);
  expect(await topOf(page, 3)).toBeLessThan(260);
  if (phone) await page.getByRole("button", { name: "Details" }).click();
  await firstMember(page).toBe("m3098");
  expect(await page.locator("input:focus").count()).toBe(0);
  await shows(page, "1–50 of 2,100");
  await page.getByRole("button", { name: "Next members" }).click();
  await firstMember(page).toBe("m1049");
  await page.getByLabel("Find a member").fill(" M2500 ");
  await firstMember(page).toBe("m2500");
});

test("a ranking that runs out of time says so", async ({ page, scope }) => {
  const { address } = await startService(scope, "chat-store", { page_size_default: 1, page_size_max: 1 });
  const chat = chatClient(scope, address);
  await times(100, (index) => chat.openRoom({ room: `r${index}` }));
  const { url } = await startWeb(scope, { chat: address, rows: { ranking_timeout_ms: 1 } });

  await page.goto(`${url}?view=rooms&sort=bytes`);

  await shows(page, /^Time ran out, so this ranks only the first/);
  expect(await page.getByText(/No rooms/).count()).toBe(0);
});

test("a slow ranking is not repeated at each poll, and says how old it is", async ({ page }) => {
  const { link } = await openRoom();
  const calls = { rooms: 0, roomMessages: 0 };
  await page.route("**/api/rooms", (route) => {
    calls.rooms++;
    return route.fulfill({ json: { items: [], more: false, among: 0, tookMs: 60_000 } });
  });
  page.on("request", (request) => request.url().endsWith("/roomMessages") && calls.roomMessages++);

  await page.goto(`${link}&sort=bytes`);

  await expect.poll(() => calls.roomMessages).toBeGreaterThan(2);
  expect(calls.rooms).toBe(1);
  await page.locator(".room-list").getByRole("button", { name: "Read again" }).click();
  await expect.poll(() => calls.rooms).toBe(2);
});

testEachLook(
  "any text in the search finds rooms or none, and spaces around a name do not matter",
  async ({ page }) => {
    const { room } = await openRoom();
    await page.goto(`${shared.url}?view=rooms&prefix=a%0Ab`);
    await shows(page, "No rooms match");

    for (const text of ["\t", "a\tb", "   ", "é".repeat(200)]) {
      await page.getByLabel("Name starts with").fill(` ${room}\t`);
      await firstRoom(page).toBe(room);
      await page.getByLabel("Name starts with").fill(text);
      await shows(page, "No rooms match");
    }
    await page.goto(`${shared.url}?view=rooms&room=+${room}%09`);
    await shows(page, "No messages yet");
  },
);
