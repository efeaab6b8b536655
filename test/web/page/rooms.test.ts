import { expect } from "vitest";
import { shared, shows, test, testEachLook } from "./browser.js";
import { click, landsOn, openRoom, sees } from "./rooms.js";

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
  await expect
    .poll(() => page.locator(".members td").allInnerTexts())
    .toEqual(["slow", "60", "59", "quick", "0", "1"]);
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
  expect(await page.locator('[data-seq="3"] [data-initial]').count()).toBe(0);
  for (const text of ["The messages up to #2 were trimmed.", "2 of 80", /^4 bytes of/])
    await shows(page, text);
  await expect.poll(() => page.locator(".members td").allInnerTexts()).toEqual(["slow", "2", "1"]);
});

testEachLook(
  "the timeline has edits, reactions and threads, and the log has each as an entry",
  async ({ page, phone }) => {
    const { room, send, link } = await openRoom({ metadata: "<i>A title</i>" });
    await shared.chat.updateRoom({ room, msgsCliff: 9 });
    await send("lunhc?");
    await send("a notice", { silent: true });
    await send("lunch?", { replacesSeq: 1 });
    await send("at noon", { parentSeq: 1, mentions: ["<b>ann</b>", "bob"] });
    await send("or one", { parentSeq: 1 });
    for (const sender of ["ann", "bob"]) await send("+1", { reactsToSeq: 1, sender });

    await page.goto(link);

    await sees(page, "a notice", "lunch?");
    for (const text of ["silent", "+1 2"]) await shows(page, text);
    if (phone) await page.getByRole("button", { name: "Details" }).click();
    for (const text of ["7 of 9", "<i>A title</i>"]) await shows(page, text);
    if (phone) await page.keyboard.press("Escape");
    await click(page, "2 replies");
    await sees(page, "lunch?", "at noon", "or one");
    await page.getByRole("button", { name: "and 1 more" }).click();
    await shows(page, "mentions <b>ann</b>, bob");
    await click(page, "edited in #3");
    await sees(page, "+1", "+1", "or one", "at noon", "lunch?", "a notice", "lunhc?");
    await landsOn(page, 3);
    for (const name of ["reply to #1", "reaction to #1", "edit of #1"]) await shows(page, name);
    await click(page, "Timeline");
    await sees(page, "a notice", "lunch?");
    await landsOn(page, 1);
  },
);

test("a link to a seq opens the view that has it, or says why none does", async ({ page }) => {
  const { room, send, link } = await openRoom();
  for (const body of ["trimmed", "root"]) await send(body);
  await send("reply", { parentSeq: 2 });
  await send("+1", { reactsToSeq: 3 });
  await shared.chat.trimRoom({ room, throughSeq: 1 });

  for (const [seq, view] of [
    [2, "Timeline"],
    [3, "Thread"],
    [4, "Raw log"],
  ]) {
    await page.goto(`${link}&seq=${seq}`);
    await landsOn(page, seq);
    expect(await page.locator(".views [aria-current]").innerText()).toBe(view);
  }
  for (const [part, note] of Object.entries({
    "seq=1": "Message #1 was trimmed.",
    "seq=99": "This room has no message #99.",
    "parent=99": "This room has no message #99.",
    "since=2999-01-01": /^Nothing here is from/,
    "seq=%09x&before=-1.5e9&since=2020-13-45&skip=-1&sort=constructor":
      /“before” and “seq” and “since” could not/,
  })) {
    await page.goto(`${link}&${part}`);
    await shows(page, note);
    await sees(page, "root");
  }
});

test("a room that is opened again starts empty, and its seqs go on from the old head", async ({ page }) => {
  const { chat, url } = shared;
  const room = "reopened";
  const send = (body) => chat.append({ room, kind: 1, sender: "gateway", body });
  await chat.openRoom({ room });
  for (const body of ["old 1", "old 2", "old 3"]) await send(body);
  await page.goto(`${url}?view=rooms&room=${room}`);
  await sees(page, "old 3", "old 2", "old 1");

  await chat.destroyRoom({ room });
  await chat.openRoom({ room, members: ["slow"] });

  await shows(page, "0 of 80");
  await sees(page);
  await expect
    .poll(() => page.locator(".history .pane-body").innerText())
    .toMatch(/No messages yet\s+The messages up to #3 were destroyed/);
  await send("new");
  await sees(page, "new");
  for (const text of ["#4", "1 of 80"]) await shows(page, text);
  await expect.poll(() => page.locator(".members td").allInnerTexts()).toEqual(["slow", "1", "1"]);
});

testEachLook(
  "terminal codes, JSON, Hebrew and long bodies are readable, and only bytes are hex",
  async ({ page }) => {
    const { send, link } = await openRoom();
    const json = '{"id":12345678901234567890,"id":1.0,"say":"a, {b}: \\"c\\"","none":[],"שם":"ערך"}';
    const long = `${"é".repeat(2 ** 19 - 2)} end`;
    for (const body of [
      "\x1b[1;31mFAIL\x1b[K a\x07b\x1b[?25l\x1b(B\x1b]0;title\x07",
      json,
      Buffer.from("un café noir", "latin1"),
      "שלום, עולם!",
      long,
    ]) {
      await send(body);
    }
    await send(Buffer.alloc(40, 0xfe));
    const body = (seq) => page.locator(`[data-seq="${seq}"] .room-body`);
    const press = (name) => page.getByRole("button", { name }).click();

    await page.goto(link);

    expect(await body(1).textContent()).toBe("FAIL a\\u0007b");
    await press("Show terminal codes");
    expect(await body(1).textContent()).toContain("\\u001b[1;31mFAIL\\u001b[K a\\u0007b");
    expect((await body(2).textContent()).split("\n")).toEqual([
      "{",
      '  "id": 12345678901234567890,',
      '  "id": 1.0,',
      '  "say": "a, {b}: \\"c\\"",',
      '  "none": [],',
      '  "שם": "ערך"',
      "}",
    ]);
    await press("Show as sent");
    expect(await body(2).textContent()).toBe(json);
    expect(await body(3).textContent()).toBe("un caf\\xe9 noir");
    const [first, last] = await body(4).evaluate(({ firstChild: text }) =>
      [0, text.length - 1].map((at) => {
        const range = new Range();
        range.setStart(text, at);
        range.setEnd(text, at + 1);
        return range.getBoundingClientRect().left;
      }),
    );
    expect(first).toBeGreaterThan(last);
    await press("Show all 40 bytes");
    await expect.poll(() => body(6).textContent()).toBe(Array(40).fill("fe").join(" "));
    await press("Show all 1 MiB");
    await expect.poll(async () => (await body(5).textContent()) === long).toBe(true);
    await body(5).locator("..").getByRole("button", { name: "Show less" }).click();
  },
);

test("the log has each message's kind, and the timeline only where kinds differ", async ({ page }) => {
  const { send, link } = await openRoom();
  await send("one");
  await page.goto(`${link}&log=1`);
  await shows(page, "kind 1");
  await page.goto(link);
  await sees(page, "one");
  expect(await page.getByText("kind 1").count()).toBe(0);

  await send("two", { kind: 2 });

  for (const text of ["kind 1", "kind 2"]) await shows(page, text);
});

test("a date of another year has its year", async ({ page }) => {
  const { send, link } = await openRoom();
  const { epochMs } = await send("hello");
  const year = new Date(epochMs).getFullYear();
  await page.clock.setFixedTime(new Date(year + 1, 5, 1));

  await page.goto(link);

  expect(await page.locator(".message time").innerText()).toContain(String(year));
});
