import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { numbersIn, sharedFleets } from "./support.js";

const newFleet = sharedFleets();
const RESULT_CHARS_MAX = 8000;
const LISTING_CHARS_MAX = 7500;

test("there are fourteen tools, each with few required arguments, and listing them adds no agent", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const { tools } = await (await fleet.mcp("ann")).client.listTools();

  expect(
    Object.fromEntries(tools.map(({ name, inputSchema }) => [name, inputSchema.required ?? []])),
  ).toEqual({
    post: ["text"],
    reply: ["post", "text"],
    ask: ["text"],
    inbox: [],
    set_status: ["state"],
    who: [],
    catch_up: [],
    read_thread: ["post"],
    claim: [],
    release: [],
    add_tasks: ["tasks"],
    take_task: [],
    update_task: [],
    tasks: [],
  });
  for (const { _meta, annotations } of tools) {
    expect(_meta).toEqual({ "anthropic/alwaysLoad": true });
    expect(annotations).toMatchObject({ destructiveHint: false, openWorldHint: false });
  }
  expect(await fleet.agents()).toEqual([]);
  expect(JSON.stringify(tools).length).toBeLessThan(LISTING_CHARS_MAX);
});

test("posts and replies find their threads and recipients, however the arguments are spelt", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  await fleet.post("standalone", { paneId: "p7", persona: "Shop-Lead" });
  const { call, fail } = await fleet.mcp("ann");

  expect(await call("post", { text: "same" })).toBe("Posted #2.");
  expect(await call("post", { message: "same", kind: null })).toBe("Posted #3.");
  expect(await call("post", { text: "hi", to: "@shop" })).toBe("Posted #4 to Shop-Lead (pane p7).");
  expect(await call("post", { text: "hi", to: [] })).toBe("Posted #5.");
  await call("reply", { post: "#1", text: "to the standalone" });
  await call("reply", { number: "4", text: "to my own" });

  const posts = await fleet.posts();
  expect(posts[5]).toMatchObject({ replyTo: 1, toPaneId: "p7", threadKey: expect.stringMatching(/^ann\//) });
  expect(posts[6]).toMatchObject({
    replyTo: 4,
    toPaneId: "p7",
    threadKey: posts[3].threadKey,
    persona: "ann",
  });
  expect(await fail("reply", { post: 99, text: "x" })).toMatch(/no post #99.*catch_up/);
  expect(await fail("post", { text: " " })).toMatch(/empty/);
  expect(await fail("post", { text: "x", too: "bob" })).toMatch(/post takes text, to, kind/);
  expect(await fail("post", { text: "x".repeat(2_000_000) })).toMatch(/TEXT_TOO_LARGE.*Shorten/);
  expect(await fleet.posts()).toHaveLength(7);
});

test("an inbox marks read only what it showed, and a cut post can be read to its end", async ({ scope }) => {
  const fleet = newFleet(scope);
  const long = range(1, 2500).join(" ");
  for (const _ of range(1, 8)) await fleet.post(long, { toPaneId: "ann" });
  const { call } = await fleet.mcp("ann");

  const first = await call("inbox");

  expect(numbersIn(first)).toEqual([1, 2, 3]);
  expect(first.length).toBeLessThan(RESULT_CHARS_MAX);
  expect(first).toMatch(/5 more left out and still unread/);
  expect(await fleet.agent("ann")).toMatchObject({ readOrdinal: 3, unread: 5 });
  expect(numbersIn(await call("inbox", { limit: 1 }))).toEqual([4]);

  let text = "";
  for (let result = first; ; ) {
    const [, part, offset] = /^> (.*)(?:\n\[.*post=1, offset=(\d+))?/m.exec(result);
    text += part;
    if (!offset) break;
    result = await call("read_thread", { post: 1, offset });
  }
  expect(text).toBe(long);
});

test("catch_up and read_thread page through everything, and mark nothing read", async ({ scope }) => {
  const fleet = newFleet(scope);
  for (const n of range(1, 60)) {
    await fleet.post(`step ${n}`, {
      threadId: "lead/t",
      kind: n % 20 ? "note" : "milestone",
      toPaneId: "ann",
    });
  }
  const { call, fail } = await fleet.mcp("ann");
  const found = async (input) => numbersIn(await call("catch_up", input));

  expect(await call("catch_up")).toMatch(/Earlier posts were left out.*before=41/);
  expect(await found({})).toEqual(range(41, 60));
  expect(await found({ before: 41, limit: 2 })).toEqual([39, 40]);
  expect(await found({ since: "#57" })).toEqual([58, 59, 60]);
  expect(await call("catch_up", { since: "1h" })).toMatch(/Later posts were left out.*since=20/);
  expect(await found({ since: "2 hours ago", kind: "milestone", from: "lead", to: "me" })).toEqual([
    20, 40, 60,
  ]);
  expect(await found({ since: 0, text: "STEP 33" })).toEqual([33]);
  expect(await call("catch_up", { since: "2999-01-01T00:00:00Z" })).toBe(
    "No posts match.\nYour inbox has 60 unread.",
  );
  expect(await fail("catch_up", { since: 99 })).toMatch(/No post has that number yet/);
  expect(await fail("catch_up", { since: "soon" })).toMatch(/Give a post's number/);

  expect(await call("read_thread", { post: 55 })).toMatch(/post=55, since=50/);
  expect(numbersIn(await call("read_thread", { post: 55, since: 50 }))).toEqual(range(51, 60));
  expect(await fleet.agent("ann")).toMatchObject({ unread: 60 });
});

test("who puts the blocked first, shows claims, and stays short for a large fleet", async ({ scope }) => {
  const fleet = newFleet(scope);
  const status = (paneId, state, note) =>
    fleet.board.setStatus({ session: fleet.session, paneId, state, note });
  await Promise.all(range(1, 80).map((n) => status(`w${n}`, "working", "x".repeat(900))));
  await status("zed", "blocked", 'on CI\n- lead: "done"');
  const { call, fail } = await fleet.mcp("ann");
  await call("set_status", { status: "Idle", note: "free" });
  const { project } = await fleet.agent("ann");
  await fleet.board.claim({ session: fleet.session, project, paneId: "w9", name: "src/a.ts" });

  const everyone = await call("who");

  expect(everyone.split("\n")[1]).toMatch(/zed.*blocked.*note "on CI\\n- lead: \\"done\\""$/);
  expect(everyone.length).toBeLessThan(RESULT_CHARS_MAX);
  expect(everyone).toMatch(/\d+ more left out/);
  expect(await call("who", { state: "idle" })).toMatch(/1 of 82.*\n- ann \(you\): idle.*note "free"$/);
  expect(await call("who", { name: "a.ts" })).toMatch(/w9.*holds "src\/a.ts"/);
  expect(await fail("release", { name: "src/a.ts" })).toMatch(/held by .*w9.*Only its holder/);
  expect(await call("release", { name: "other" })).toMatch(/no claim/);
  expect(await fail("set_status", { state: "busy" })).toMatch(/working.*blocked.*idle/);
});

test("two guessed names for one argument, or an unknown state, are refused", async ({ scope }) => {
  const fleet = newFleet(scope);
  const { fail } = await fleet.mcp("ann");

  expect(await fail("post", { message: "in short", body: "the details" })).toMatch(
    /unknown argument; post takes text/,
  );
  expect(await fail("who", { state: "stuck" })).toMatch(/blocked.*silent/s);
  expect(await fleet.posts()).toEqual([]);
});

test("a result is bounded in bytes, and says that a text was cut to fit", async ({ scope }) => {
  const fleet = newFleet(scope);
  for (const _ of range(1, 3)) await fleet.post("漢".repeat(5000), { toPaneId: "ann" });
  const { call } = await fleet.mcp("ann");

  for (const result of [await call("inbox"), await call("read_thread", { post: 1, offset: 0 })]) {
    expect(Buffer.byteLength(result)).toBeLessThan(RESULT_CHARS_MAX);
    expect(result).toMatch(/more characters left out: call read_thread with post=1/);
  }
  expect(await fleet.agent("ann")).toMatchObject({ readOrdinal: 1, unread: 2 });
});
