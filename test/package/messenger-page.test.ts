// Drives the page of examples/messenger in Chromium.

import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { all, chatClient } from "../client/support.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { expectAccessible, shared, shows, test } from "../web/page/browser.js";
import { startExample } from "./messenger-support.js";

const PHONE = { width: 360, height: 700 };

async function start(scope) {
  const service = await startService(scope, "chat-store", { allow_erase: true });
  const chat = chatClient(scope, { address: service.address });
  return { service, chat, example: await startExample(scope, service) };
}

const rowOf = (page, text) => page.locator("#messages li", { hasText: text });
const textsOf = (page) => page.locator("#messages li > p").allTextContents();
const buttonOf = (place, name) => place.getByRole("button", { name, exact: true });

async function write(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.keyboard.press("Enter");
}

test("two people chat, one by keyboard and one on a phone", async ({ scope, page: ann }) => {
  const { service, chat, example } = await start(scope);
  const bob = await shared.browser.newPage({ viewport: PHONE });
  scope.defer(() => bob.close());
  await bob.goto(`${example.url}/?user=bob`);
  await ann.goto(example.url);
  await ann.getByLabel("Your name").fill("ann");
  await ann.keyboard.press("Enter");

  await buttonOf(ann, "New conversation").press("Enter");
  for (const value of ["Release", "bob", "30"]) {
    await ann.keyboard.type(value);
    await ann.keyboard.press("Tab");
  }
  await expectAccessible(ann);
  await ann.keyboard.press("Enter");
  await shows(ann, "ann, assistant, bob · days kept: 30");
  await ann.keyboard.type("Ship at noon?\n");
  await expect.poll(() => bob.title()).toBe("(1) Messenger");
  await bob.getByRole("link", { name: "Release" }).click();
  await shows(ann, "Seen by bob");
  await expect.poll(() => bob.title()).toBe("Messenger");

  await bob.keyboard.type("Ye");
  await shows(ann, "bob is typing…");
  await buttonOf(bob, "👍").click();
  await buttonOf(ann, "👍 1").press("Enter");
  await buttonOf(ann, "👍 2").waitFor();
  await ann.keyboard.press("Enter"); // The focus has stayed on the button.
  await buttonOf(ann, "👍 1").waitFor();
  await buttonOf(ann, "Edit").press("Enter");
  await write(ann, "Ship at one?");
  await rowOf(bob, "Ship at one?").getByText("edited").waitFor();

  await bob.getByRole("link", { name: "Reply" }).click();
  await shows(bob, "Thread in Release");
  await write(bob, "Yes, @ann");
  await ann.getByRole("link", { name: "1 reply" }).press("Enter");
  await expect.poll(() => textsOf(ann)).toEqual(["Ship at one?", "Yes, @ann"]);
  await ann.locator(".mentioned", { hasText: "Yes, @ann" }).waitFor();

  await write(ann, "@assistant is that wise?");
  await shows(bob.locator("#live"), /^I am a script/);
  await ann.reload();
  for (const page of [ann, bob]) {
    await rowOf(page, "stored once.").waitFor();
    await expect.poll(() => page.locator("#live li").count()).toBe(0);
    expect(await textsOf(page)).toHaveLength(4);
    await expectAccessible(page);
  }
  const [{ name: room }] = await all(chat.listRooms());
  expect((await all(chat.history({ room }))).filter(({ sender }) => sender === "assistant")).toHaveLength(1);

  for (const page of [ann, bob]) await page.getByRole("link", { name: "Back" }).press("Enter");
  await shows(ann, "3 replies");
  await example.child.kill();
  await shows(ann, /^Reconnecting/);
  await write(ann, "Anyone there?");
  await shows(ann, /^Not sent/);
  await chat.as("bob").append({ room, kind: 1, body: "Sent meanwhile" });
  await startExample(scope, service, example.port);
  await rowOf(ann, "Sent meanwhile").waitFor();
  await ann.keyboard.press("Enter");
  await expect.poll(() => textsOf(bob)).toEqual(["Ship at one?", "Sent meanwhile", "Anyone there?"]);
  await buttonOf(rowOf(ann, "Ship at one?"), "Delete").press("Enter");
  await rowOf(bob, "(deleted)").getByRole("link", { name: "3 replies" }).waitFor();

  await buttonOf(bob, "Mute").click();
  await bob.getByRole("link", { name: "Back" }).click();
  await shows(bob, "muted");
  for (const text of ["Quiet", "Loud, @bob"]) await write(ann, text);
  await shows(bob, "@ 2");
  expect(await bob.title()).toBe("(1) Messenger");
  await expectAccessible(bob);

  await chat.ack({ room, member: "bob", device: "old-tablet", deliveredSeq: 1 });
  await buttonOf(bob, "bob").click();
  await buttonOf(bob, "Forget").click();
  await expect
    .poll(() => bob.locator("#devices li").allTextContents())
    .toEqual([expect.stringContaining("this one")]);
  const [download] = await Promise.all([
    bob.waitForEvent("download"),
    buttonOf(bob, "Download my data").click(),
  ]);
  expect(readFileSync(await download.path(), "utf8")).toContain(btoa("Yes, @ann"));

  ann.once("dialog", (dialog) => dialog.accept());
  await buttonOf(ann, "Leave").press("Enter");
  await expect.poll(() => ann.locator("#conversations li").count()).toBe(0);
  await ann.locator("#room").waitFor({ state: "hidden" });
});

test("odd bodies from another program stay text, and long lists are paged", async ({ scope, page }) => {
  const { chat, example } = await start(scope);
  const [room, sender, markup] = ["../odd #1", "<i>bot</i>", "<img src=x onerror=alert(1)>"];
  const notText = Buffer.from([0xff, 0xfe]);
  await Promise.all(range(1, 30).map((n) => chat.openRoom({ room: `work-${n}`, members: ["ann"] })));
  await chat.openRoom({ room, members: ["ann"], metadata: markup });
  const bodies = ["first", ...range(1, 25).map(String), "{", notText, "", "w".repeat(100_000), markup];
  await Promise.all(bodies.map((body) => chat.append({ room, kind: 5, sender, body })));
  await chat.append({ room, kind: 5, sender, body: notText, reactsToSeq: bodies.length });
  await page.setViewportSize(PHONE);
  await page.goto(`${example.url}/?user=ann`);

  const countRooms = () => page.locator("#conversations li").count();
  await buttonOf(page, "More conversations").click();
  await expect.poll(countRooms).toBe(31);
  await page.getByLabel("Show").selectOption("Unread");
  await expect.poll(countRooms).toBe(1);
  await page.getByRole("link", { name: markup }).click();
  await buttonOf(page, "Earlier messages").click();
  await rowOf(page, "first").waitFor();
  expect((await textsOf(page)).slice(-5)).toEqual([
    "{",
    "\ufffd\ufffd",
    "(empty)",
    "w".repeat(16_384),
    markup,
  ]);

  const signals = [
    notText,
    "",
    "null",
    '{"piece":7,"at":0}',
    JSON.stringify({ piece: markup, at: 0, parentSeq: 0 }),
  ];
  for (const body of signals) await chat.signal({ room, sender, body });
  await shows(page.locator("#live"), markup);
  expect(await page.locator("img, i").count()).toBe(0);
  await expectAccessible(page);
});
