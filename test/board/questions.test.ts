import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startFleet } from "./fleet.js";
import { STORES } from "./support.js";

const ASK = { kind: "question", text: "May I drop the column?", threadId: "b/q" };

for (const store of STORES) {
  test(`on ${store}, a question outlasts comments and its asker's other posts, until its addressee replies`, async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, store);
    const question = await fleet.post("b", { ...ASK, toPersona: "dana" });
    await fleet.client.setStatus({ paneId: "b", state: "blocked", questionOrdinal: question });
    await fleet.post("c", { text: "I need to know this too", threadId: "b/q", replyTo: question });
    await fleet.client.markRead({ paneId: "b", ordinal: 2 });
    expect(await fleet.agent("b")).toMatchObject({ state: "blocked", questionOrdinals: [question] });
    await fleet.post("b", { text: "Meanwhile, the tests pass." });
    if (store !== "none") await fleet.service.restart();

    expect(await fleet.questions()).toEqual([question]);
    expect(await fleet.needs()).toEqual([`question b: ${ASK.text}`]);

    await fleet.post("d", { persona: "Dana", text: "Yes.", threadId: "b/q" });
    expect((await fleet.client.getInbox({ paneId: "b" })).posts).toMatchObject([{ answered: [question] }]);
    if (store !== "none") await fleet.service.restart();
    expect([await fleet.questions(), await fleet.needs()]).toEqual([[], []]);
  });
}

test("a reply that says so answers the question that it names, or else all in its thread", async ({
  scope,
}) => {
  const fleet = await startFleet(scope);
  const [first, second, third] = [
    await fleet.post("b", ASK),
    await fleet.post("c", ASK),
    await fleet.post("d", ASK),
  ];
  const standalone = await fleet.post("b", { ...ASK, threadId: "" });

  await fleet.post("person:dana", { threadId: "b/q" });
  await fleet.post("e", { threadId: "b/q", replyTo: second, answers: true });
  expect(await fleet.questions({ pageSize: 1 })).toEqual([first, third, standalone]);
  await fleet.post("e", { threadId: "b/q", replyTo: second, answers: true });
  expect(await fleet.questions()).toEqual([first, third, standalone]);
  await fleet.post("e", { threadId: "b/q", answers: true });
  await fleet.post("e", { threadId: "e/t", replyTo: standalone, answers: true });
  expect(await fleet.questions()).toEqual([]);
});

test("a block is a question until its agent goes on, and leaving closes every question for good", async ({
  scope,
}) => {
  const fleet = await startFleet(scope);
  await fleet.post("b", { kind: "Blocked", text: "No disk." });
  expect(await fleet.needs()).toEqual(["question b: No disk."]);
  const question = await fleet.post("b", ASK);
  await fleet.client.setStatus({ paneId: "b", state: "blocked", note: "No network." });
  expect(await fleet.needs()).toEqual([`question b: ${ASK.text}`, "blocked b: No network."]);
  expect(await fleet.questions()).toEqual([question]);

  await fleet.client.setStatus({ paneId: "b", state: "left" });
  expect(await fleet.needs()).toEqual([]);
  await fleet.post("b", {});
  await fleet.service.restart();
  expect(await fleet.questions()).toEqual([]);
});

test("an agent is working once it has read its answer, also if that came before it said it was blocked", async ({
  scope,
}) => {
  const { post, client, agent, needs } = await startFleet(scope);
  const block = async () =>
    client.setStatus({ paneId: "b", state: "blocked", questionOrdinal: await post("b", ASK) });
  await block();
  const answer = await post("person:dana", { threadId: "b/q", answers: true });
  expect([(await agent("b")).state, await needs()]).toEqual(["blocked", []]);
  await client.markRead({ paneId: "b", ordinal: answer });
  expect((await agent("b")).state).toBe("working");

  await client.setStatus({ paneId: "b", state: "blocked", questionOrdinal: 1 });
  expect((await agent("b")).state).toBe("working");
});

test("an agent that has not read its answer in time needs a person", async ({ scope }) => {
  const { post, needs } = await startFleet(scope, "embedded", { silent_after_ms: 200 });
  await post("b", { ...ASK, kind: "blocked" });
  await post("person:dana", { threadId: "b/q", answers: true });

  await expect.poll(needs).toEqual([`silent b: ${ASK.text}`]);
});

test("a question for a running agent needs a person only once that agent has gone", async ({ scope }) => {
  const fleet = await startFleet(scope);
  const peer = fleet.run("c1", { paneId: "c" });
  await peer("start");
  const question = await fleet.post("b", { ...ASK, toPaneId: "c" });
  await fleet.post("person:dana", { ...ASK, threadId: "", toPaneId: "b" });
  expect([await fleet.questions(), await fleet.needs()]).toEqual([[question, question + 1], []]);

  await peer("end");
  expect(await fleet.needs()).toEqual([`question b: ${ASK.text}`]);
});

test("a question that a running agent leaves open needs a person in time, and a person is never silent", async ({
  scope,
}) => {
  const fleet = await startFleet(scope, "embedded", { silent_after_ms: 200 });
  await fleet.run("c1", { paneId: "c" })("start");
  await fleet.post("dana", { person: true });
  await fleet.post("b", { ...ASK, toPaneId: "c" });

  await expect
    .poll(async () => (await fleet.needs({ pageSize: 1 })).sort())
    .toEqual([`question b: ${ASK.text}`, "silent b: ", "unread c: "]);
});

test("past questions_max the oldest are no longer listed, and the list says how many", async ({ scope }) => {
  const { post, client, questions } = await startFleet(scope, "embedded", { questions_max: 8 });
  for (const _ of range(1, 10)) await post("b", { ...ASK, threadId: "" });

  expect(await questions()).toEqual(range(3, 10));
  expect((await client.listQuestions().next()).value.forgotten).toBe(2);
});

test("a question from an earlier format is open unless another pane had replied", async ({ scope }) => {
  const { client, questions } = await startFleet(scope);
  const fields = {
    v: 1,
    persona: "",
    ts: "0",
    text: "",
    to_pane_id: "",
    to_persona: "",
    arrived_ms: Date.now(),
  };
  const post = (ordinal, pane_id, kind, thread_id) => ({
    ...fields,
    type: "post",
    ordinal,
    pane_id,
    kind,
    thread_id,
    root: kind === "question",
  });
  const lines = [
    { type: "session", format: "postroom-board-session/1", head: 4 },
    post(1, "b", "question", "b/answered"),
    post(2, "b", "question", "b/open"),
    post(3, "c", "reply", "b/answered"),
    post(4, "b", "reply", "b/open"),
    { type: "end", posts: 4 },
  ];

  await client.importSession({ chunks: lines.map((line) => `${JSON.stringify(line)}\n`) });
  await client.importSession({ session: "copy", chunks: client.exportSession() });

  expect([await questions(), await questions({ session: "copy" })]).toEqual([[2], [2]]);
});

test("an answer reaches its asker from outside the question's thread", async ({ scope }) => {
  const { post, inbox } = await startFleet(scope);
  const question = await post("b", { ...ASK, threadId: "" });

  await post("person:dana", { text: "Yes.", replyTo: question, answers: true });

  expect(await inbox("b")).toEqual(["Yes."]);
});

test("a subagent's block needs a person, and a person's post from an agent's pane hides no question", async ({
  scope,
}) => {
  const { post, run, needs } = await startFleet(scope);
  await run("one", { paneId: "a" })("prompt");
  await post("a", { kind: "blocked", text: "No key.", subagent: true });
  expect(await needs()).toEqual(["question a: No key."]);
  await post("a", { kind: "blocked", text: "No disk." });
  await post("b", ASK);

  for (const paneId of ["a", "b"]) await post(paneId, { person: true });

  expect(await needs()).toEqual(["question a: No key.", "question a: No disk.", `question b: ${ASK.text}`]);
});

test("closed questions stay closed in an import whose agents have expired, also when those return", async ({
  scope,
}) => {
  const { client, post, questions, service } = await startFleet(scope);
  await post("a", { kind: "blocked" });
  await post("a", {});
  await post("b", ASK);
  await client.setStatus({ paneId: "b", state: "left" });
  const chunks = [];
  for await (const chunk of client.exportSession()) chunks.push(chunk);
  const monthOld = String(Buffer.concat(chunks)).replace(/(?<=_ms":)\d{13}/g, (ms) => ms - 30 * 86_400_000);
  const session = "old";

  await client.importSession({ session, chunks: [monthOld] });
  expect(await questions({ session })).toEqual([]);
  await client.report({ session, event: "start", paneId: "b" });
  await service.restart();
  expect(await questions({ session })).toEqual([]);
});
