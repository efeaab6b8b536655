import { expect } from "vitest";
import { test } from "../support/test.js";
import { numbersIn, sharedFleets } from "./support.js";

const newFleet = sharedFleets();

const becomesBlocked = (fleet) => expect.poll(async () => (await fleet.agent("bea"))?.state).toBe("blocked");

test("a peer's comment leaves a question for a person open, and the person's reply ends the wait", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const dana = { paneId: "dana", persona: "dana", person: true };
  await fleet.post("I am here.", dana);
  const [bea, cal] = await Promise.all([fleet.mcp("bea"), fleet.mcp("cal")]);
  const ask = (wait_seconds) => bea.call("ask", { text: "May I drop the column?", to: "dana", wait_seconds });
  await ask(0);

  expect(await cal.call("reply", { post: 2, text: "I need to know this too" })).toMatch(/#2 is still open/);
  const commented = await ask(0);
  expect(commented).toMatch(/still open.*only comments.*#3 from cal to you, kind reply, replies to #2,/s);
  expect(await fleet.agent("bea")).toMatchObject({ state: "blocked", questionOrdinals: [2], unread: 0 });

  await bea.call("set_status", { state: "working" });
  const asking = ask(50);
  await becomesBlocked(fleet);
  await cal.call("reply", { post: 2, text: "Soon, please" });
  await fleet.post("Yes.", { ...dana, threadId: (await fleet.posts())[1].threadKey, replyTo: 2 });

  const result = await asking;
  expect(result).toMatch(/#2 has an answer.*\n#5 from dana \(a person\), answers #2.*\n> Yes\./);
  expect(numbersIn(result)).toEqual([5, 4]);
  expect(await fleet.agent("bea")).toMatchObject({ state: "working", questionOrdinals: [], unread: 0 });
});

test("who lists a question by its number until it is answered, whatever its asker does next", async ({
  scope,
}) => {
  const fleet = newFleet(scope);
  const [bea, cal] = await Promise.all([fleet.mcp("bea"), fleet.mcp("cal")]);
  await bea.call("ask", { text: "Which port?", to: "human", wait_seconds: 0 });
  await bea.call("post", { text: "On to the lexer." });

  expect(await cal.call("who")).toMatch(/- bea: working.*\n {2}open question #1 to human: "Which port\?"/);
  await cal.call("reply", { post: 1, text: "No idea" });
  expect(await bea.call("inbox")).toMatch(/> No idea\nStill open, of your questions: #1\.$/);

  expect(await cal.call("reply", { post: 1, text: "8080", answers: true })).toMatch(/#1 is now closed/);
  expect(await cal.call("who")).not.toMatch(/open question/);
  expect(await cal.call("reply", { post: 1, text: "or 80", answers: "true" })).toMatch(
    /#1 was no longer open/,
  );
});

test("asking the same twice at once, or from a new server, adds no post", async ({ scope }) => {
  const fleet = newFleet(scope);
  const first = await fleet.mcp("bea");
  const input = { text: "Go?", to: "human, all", wait_seconds: 0 };
  await Promise.all([first.call("ask", input), first.call("ask", input)]);
  await first.client.close();

  expect(await (await fleet.mcp("bea")).call("ask", input)).toMatch(/Asked as #1 to human, all\./);
  expect(await fleet.posts()).toHaveLength(1);
});
