import { expect } from "vitest";
import { shared, shows, test, testEachLook } from "./browser.js";
import { click, hasInSight, landsOn, messageOf, openRoom, sees, topOf } from "./rooms.js";

async function scroll(page, px) {
  const link = page.url();
  await page.mouse.move(page.viewportSize().width / 2, 700);
  await page.mouse.wheel(0, px);
  await page.waitForURL((url) => url.href !== link);
}

const staysAt = (page, seq, top) =>
  expect.poll(async () => Math.abs((await topOf(page, seq)) - top)).toBeLessThanOrEqual(1);

testEachLook("the oldest, the newest, the next ones and a date are each a click away", async ({ page }) => {
  const { send, sendMany, link } = await openRoom({ members: ["ann", "bob"] });
  const { epochMs } = (await sendMany(150)).at(-1);
  await expect.poll(() => Date.now()).toBeGreaterThan(epochMs);
  const later = await send("later");
  await sendMany(149);
  await page.goto(link);

  await click(page, "Older messages");
  await hasInSight(page, 250);
  await click(page, "Oldest messages");
  await hasInSight(page, 1);
  await click(page, "Newer messages");
  await hasInSight(page, 52);
  await click(page, "Newest messages");
  await hasInSight(page, 300);
  await page.getByLabel("Go to a date").fill("2001-02-03");
  await landsOn(page, 1);
  await page.goto(`${link}&since=${new Date(later.epochMs).toISOString()}`);
  await landsOn(page, 151);
});

testEachLook("a reload, Back and the other view keep the reader's place", async ({ page }) => {
  const { send, sendMany, link } = await openRoom({ members: ["ann", "bob"] });
  await sendMany(200);
  await sendMany(120, { parentSeq: 97 });
  await page.goto(`${link}&seq=100`);
  await landsOn(page, 100);
  await scroll(page, 130);
  const top = await topOf(page, 98);
  await send("meanwhile");

  await page.reload();
  await page.locator(".members").waitFor({ state: "attached" });
  await staysAt(page, 98, top);
  await click(page, "120 replies");
  await hasInSight(page, 201);
  await scroll(page, 1000);
  const replyTop = await topOf(page, 218);
  await page.reload();
  await staysAt(page, 218, replyTop);
  await page.goBack();
  await staysAt(page, 98, top);
  await click(page, "Raw log");
  await page.locator(".views [aria-current]", { hasText: "Raw log" }).waitFor();
  await staysAt(page, 98, top);
});

testEachLook(
  "what is erased, edited or trimmed changes under a reader, who is not moved",
  async ({ page }) => {
    const { chat } = shared;
    const { room, send, sendMany, link } = await openRoom();
    await sendMany(100);
    await page.goto(link);
    await hasInSight(page, 100);
    await scroll(page, 2000);
    const seq = Number.parseInt(new URL(page.url()).searchParams.get("before"), 10) - 3;
    const top = await topOf(page, seq);

    await sendMany(120);
    await send("now\nof\nfour\nlines", { replacesSeq: seq + 5 });
    await chat.eraseMessages({ room, seqs: [seq] });
    await chat.deleteMessage({ room, seq: seq - 1 });
    await chat.trimRoom({ room, throughSeq: seq - 2 });

    await shows(page, `The messages up to #${seq - 2} were trimmed.`);
    await shows(messageOf(page, seq), "This message was erased.");
    await shows(messageOf(page, seq - 1), "This message was deleted.");
    await shows(messageOf(page, seq + 5), /four/);
    await staysAt(page, seq, top);
    await page.getByRole("button", { name: /new messages/ }).click();
    await hasInSight(page, 220);
  },
);

test("the newest end follows the room until it is pointed at", async ({ page }) => {
  const { send, link } = await openRoom();
  await send("one");
  await page.goto(link);
  await sees(page, "one");
  await send("two");
  await sees(page, "two", "one");
  const top = await topOf(page, 2);

  await messageOf(page, 2).hover();
  await send("three");

  await shows(page, "1 new message");
  await staysAt(page, 2, top);
  await page.keyboard.press("n");
  await hasInSight(page, 3);
});

test("an unfolded message follows its edits, and goes when it is erased or its room is", async ({ page }) => {
  const { chat } = shared;
  const { room, send, link } = await openRoom();
  const long = (end) => `${"word ".repeat(1024)}${end}`;
  await send(long("first"));
  await send("kept");
  await send(long("secret"), { replacesSeq: 1 });
  await page.goto(link);
  await page.getByRole("button", { name: "Show all 5 KiB" }).click();
  await shows(page, /secret$/);

  await chat.eraseMessages({ room, seqs: [3] });
  await shows(page, /first$/);
  await chat.eraseMessages({ room, seqs: [1] });
  await sees(page, "kept", "This message was erased.");
  await chat.destroyRoom({ room });

  await shows(page.locator(".empty"), `There is no room “${room}”.`);
  expect(await page.content()).not.toMatch(/secret|word word|kept/);
});
