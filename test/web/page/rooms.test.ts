import { expect } from "vitest";
import { shared, shows, test } from "./browser.js";

test("rooms show how full they are, their history and who is behind, and looking moves no cursor", async ({
  page,
}) => {
  const { chat, url } = shared;
  const room = "../a room?";
  const send = (body) => chat.append({ room, kind: 1, sender: "gateway", body });
  const cursors = async () => {
    const all = [];
    for await (const cursor of chat.listMembers({ room })) all.push(cursor);
    return all;
  };
  await chat.openRoom({ room });
  await Promise.all(Array.from({ length: 57 }, (_, index) => send(`message ${index + 1}`)));
  await send(Buffer.concat([Buffer.from([0xff, 0, 0x10]), Buffer.alloc(2045)]));
  await send("taken back");
  await send("<b>é</b>");
  await chat.deleteMessage({ room, seq: 59 });
  for (const member of ["slow", "quick"]) await chat.joinRoom({ room, member });
  await chat.ack({ room, member: "quick", deliveredSeq: 60, readSeq: 59 });
  const before = await cursors();

  await page.goto(`${url}?view=rooms`);
  await page.getByRole("link", { name: /a room.*75% full/ }).click();

  for (const text of ["<b>é</b>", "This message was deleted.", "binary 2 KiB", /^ff 00 10 00/, "60 of 80"]) {
    await shows(page, text);
  }
  expect(await page.locator(".members td").allInnerTexts()).toEqual(["slow", "60", "59", "quick", "0", "1"]);
  await page.getByRole("link", { name: "Older messages" }).click();
  await page.reload();
  await shows(page, "message 1");
  expect(await cursors()).toEqual(before);
});

test("a trim gives a room's budget back, and the page says what was trimmed or erased", async ({ page }) => {
  const { chat, url } = shared;
  const room = "trimmed";
  await chat.openRoom({ room });
  await chat.joinRoom({ room, member: "slow" });
  for (const body of ["1", "22", "333", "4444"])
    await chat.append({ room, kind: 1, sender: "gateway", body });
  await page.goto(`${url}?view=rooms&room=${room}`);
  await shows(page, "4 of 80");

  await chat.trimRoom({ room, throughSeq: 2 });
  await chat.eraseMessages({ room, seqs: [3] });

  await expect
    .poll(() => page.locator(".post-body").allInnerTexts())
    .toEqual(["4444", "This message was erased."]);
  for (const text of ["The messages up to #2 were trimmed.", "2 of 80", /^4 bytes of/])
    await shows(page, text);
  expect(await page.locator(".members td").allInnerTexts()).toEqual(["slow", "2", "1"]);
});

test("a room shows its own budget and metadata, and an edit and its original lead to each other", async ({
  page,
}) => {
  const { chat, url } = shared;
  const room = "edited";
  const send = (body, more) => chat.append({ room, kind: 1, sender: "gateway", body, ...more });
  await chat.openRoom({ room, metadata: "<i>A title</i>" });
  await chat.updateRoom({ room, msgsCliff: 4 });
  await send("teh text");
  await send("a notice", { silent: true });
  await send("the text", { replacesSeq: 1 });
  const sees = (...bodies) => expect.poll(() => page.locator(".post-body").allInnerTexts()).toEqual(bodies);

  await page.goto(`${url}?view=rooms&room=${room}`);

  for (const text of ["3 of 4", "<i>A title</i>", "silent"]) await shows(page, text);
  await page.getByRole("link", { name: "edit of #1" }).click();
  await sees("teh text");
  await page.getByRole("link", { name: "edited in #3" }).click();
  await sees("the text", "a notice", "teh text");
});

test("a reply and a reaction lead to their message, and a mention is shown as text", async ({ page }) => {
  const { chat, url } = shared;
  const room = "threaded";
  const send = (body, more) => chat.append({ room, kind: 1, sender: "gateway", body, ...more });
  await chat.openRoom({ room });
  await send("lunch?");
  await send("at noon", { parentSeq: 1, mentions: ["<b>ann</b>", "bob"] });
  await send("+1", { reactsToSeq: 2 });
  const sees = (...bodies) => expect.poll(() => page.locator(".post-body").allInnerTexts()).toEqual(bodies);

  await page.goto(`${url}?view=rooms&room=${room}`);

  await shows(page, "mentions <b>ann</b> and 1 more");
  await page.getByRole("link", { name: "reaction to #2" }).click();
  await sees("at noon", "lunch?");
  await page.getByRole("link", { name: "reply to #1" }).click();
  await sees("lunch?");
});

test("a room that is opened again starts empty, and its seqs go on from the old head", async ({ page }) => {
  const { chat, url } = shared;
  const room = "reopened";
  const send = (body) => chat.append({ room, kind: 1, sender: "gateway", body });
  const sees = (...bodies) => expect.poll(() => page.locator(".post-body").allInnerTexts()).toEqual(bodies);
  await chat.openRoom({ room });
  for (const body of ["old 1", "old 2", "old 3"]) await send(body);
  await page.goto(`${url}?view=rooms&room=${room}`);
  await sees("old 3", "old 2", "old 1");

  await chat.destroyRoom({ room });
  await chat.openRoom({ room, members: ["slow"] });

  await shows(page, "0 of 80");
  await sees();
  expect(await page.locator(".history .pane-body").innerText()).toMatch(
    /No messages yet\s+The messages up to #3 were destroyed/,
  );
  await send("new");
  await sees("new");
  for (const text of ["#4", "1 of 80"]) await shows(page, text);
  expect(await page.locator(".members td").allInnerTexts()).toEqual(["slow", "1", "1"]);
});
