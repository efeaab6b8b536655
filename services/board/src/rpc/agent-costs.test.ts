import { Grant } from "@postroom/server/access/grant";
import { expect, vi } from "vitest";
import { openSessionsOn } from "../../../../test/board/in-process.js";
import { range } from "../../../../test/support/range.js";
import { test } from "../../../../test/support/test.js";
import { postCommand } from "../session/commands.js";
import { agentHandlers } from "./agent-handlers.js";
import { WaitingCalls } from "./waiting-calls.js";

const call = { grant: Grant.everything, signal: new AbortController().signal, page: (build) => build() };

const handlersOf = ({ conf }, sessions) => agentHandlers(conf, sessions, new WaitingCalls(conf));

/** Of ten posts, one is for the pane w0, one for its persona, and the rest for nobody. */
const postOf = (n) => ({
  paneId: `w${1 + (n % 30)}`,
  persona: "",
  kind: "",
  text: "hello",
  threadId: "",
  ts: 0n,
  toPaneId: n % 10 === 0 ? "w0" : "",
  toPersona: n % 10 === 1 ? "lead" : "",
});

test("an inbox and the agents take the same reads with 50,000 stored posts as with 5,000", async ({
  scope,
}) => {
  const records = new Map();
  const { context, sessions } = await openSessionsOn(scope, { max_posts: 100 }, (store) => ({
    ...store,
    record: (name) => records.set(name, store.record(name)).get(name),
  }));
  const { getInbox, listAgents, setStatus } = handlersOf(context, sessions);

  const readsWith = async (count) => {
    const session = `s${count}`;
    await setStatus.handle({ session, paneId: "w0", persona: "Lead", state: "idle", note: "" });
    const index = await sessions.useToWrite(session, async (loaded) => {
      await loaded.write(range(1, count).map((n) => postCommand(context.conf, postOf(n))));
      await loaded.sync();
      return loaded.board.posts.index;
    });
    const spies = {
      loads: vi.spyOn(records.get(session), "restore"),
      scans: vi.spyOn(records.get(session), "postsAfter"),
      walks: vi.spyOn(index, "outlines"),
      lookups: vi.spyOn(index, "get"),
    };
    const fetches = vi.spyOn(records.get(session), "entriesAt");
    const request = { session, paneId: "w0", limit: 20, waitMs: 0, afterOrdinal: 0n, threadId: "" };

    const inbox = await getInbox.handle(request, call);
    const empty = await getInbox.handle({ ...request, paneId: "w1" }, call);
    const { agents } = await listAgents.handle({ session, pageSize: 0, pageToken: "" }, call);

    expect([inbox.posts.length, empty.posts.length, agents.length]).toEqual([20, 0, 31]);
    expect([inbox.unread, agents[0].unread]).toEqual([BigInt(count / 5), BigInt(count / 5)]);
    const counts = Object.entries(spies).map(([name, { mock }]) => [name, mock.calls.length]);
    return { ...Object.fromEntries(counts), posts: fetches.mock.calls.flat(2).length };
  };

  const small = await readsWith(5000);
  expect(small).toMatchObject({ loads: 0, scans: 0, walks: 0, posts: 21 });
  expect(await readsWith(50_000)).toEqual(small);
});

test("a post looks only at the waiting inboxes that it concerns", async ({ scope }) => {
  const { context, sessions } = await openSessionsOn(scope, {}, (store) => store);
  const { getInbox } = handlersOf(context, sessions);
  const post = (fields) =>
    sessions.useToWrite("s", (session) =>
      session.write([postCommand(context.conf, { ...postOf(2), ...fields })]),
    );
  await post({});
  const inboxes = await sessions.use("s", ({ board }) => board.posts.index.inboxes);
  const looks = vi.spyOn(inboxes, "first");
  const cancel = new AbortController();
  const request = { session: "s", limit: 1, waitMs: 60_000, afterOrdinal: 0n, threadId: "" };
  const waits = range(1, 400).map((n) =>
    getInbox.handle(
      { ...request, paneId: `idle${n}` },
      { ...call, signal: AbortSignal.any([cancel.signal]) },
    ),
  );
  await expect.poll(() => new Set(looks.mock.calls.map(([{ paneId }]) => paneId)).size).toBe(400);
  looks.mockClear();

  await post({});
  expect(looks).not.toHaveBeenCalled();
  await post({ toPaneId: "idle7" });
  expect((await waits[6]).posts).toHaveLength(1);
  expect(new Set(looks.mock.calls.map(([{ paneId }]) => paneId))).toEqual(new Set(["idle7"]));

  cancel.abort();
  await Promise.allSettled(waits);
});
