import { context, propagation, trace } from "@opentelemetry/api";
import { describe, expect } from "vitest";
import { BACK_ENDS, startChat } from "../chat/support.js";
import { boardClient, chatClient, proxyTo, say } from "../client/support.js";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { test } from "../support/test.js";
import { recordSpans } from "./record-spans.js";

const TRACED = { nodeArgs: ["--import", new URL("print-spans.js", import.meta.url).href] };

/** Traces this process, and gathers its spans with those that the service prints. */
function traceWith(scope, service) {
  const own = [];
  scope.defer(recordSpans((span) => own.push(span)));
  const spans = () => [
    ...own,
    ...(service.child.stderr.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line)),
  ];
  const below = (id) => spans().filter(({ parentId }) => parentId === id);
  const paths = (id) =>
    below(id).flatMap(({ id: own, label }) =>
      below(own).length > 0 ? paths(own).map((path) => `${label} > ${path}`) : label,
    );
  return { spans, below, paths };
}

/** Runs `work` as a request of the program's own would, and gives the id of that request's span. */
function request(work) {
  return trace.getTracer("app").startActiveSpan("request", async (span) => {
    await work();
    span.end();
    return span.spanContext().spanId;
  });
}

async function tracedChat(scope, backEnd) {
  const { service } = await startChat(scope, backEnd, {}, TRACED);
  const chat = chatClient(scope, { address: service.address });
  await chat.openRoom({ room: "r" });
  return { service, chat, ...traceWith(scope, service) };
}

describe.each(BACK_ENDS)("on the %s store", (backEnd) => {
  test("appends that share a stream and a flush each have their own trace, down to the commit", async ({
    scope,
  }) => {
    const { chat, spans, paths } = await tracedChat(scope, backEnd);

    const ids = await Promise.all(range(1, 5).map((n) => request(() => chat.append(say(`${n}`)))));

    for (const id of ids)
      await expect.poll(() => paths(id)).toContain("CLIENT Append > SERVER Append > INTERNAL store commit");
    const sizes = spans().map(({ attributes }) => attributes["postroom.batch.size"]);
    expect(sizes).toContain(5);
    expect(spans().filter(({ label }) => label === "SERVER Append")).toHaveLength(5);
  });

  test("small calls have their own traces, whether they go alone or share a stream", async ({ scope }) => {
    const { service, chat, spans, paths } = await tracedChat(scope, backEnd);
    await chat.append(say("hello"));

    const [fetches, acks] = await Promise.all([
      Promise.all(range(1, 3).map(() => request(() => chat.fetch({ room: "r" })))),
      Promise.all(
        range(1, 3).map((n) => request(() => chat.ack({ room: "r", member: `m${n}`, readSeq: 1 }))),
      ),
    ]);

    for (const id of fetches)
      await expect.poll(() => paths(id)).toEqual(["CLIENT Fetch > SERVER Fetch > INTERNAL read page"]);
    for (const id of acks)
      await expect.poll(() => paths(id)).toContain("CLIENT Ack > SERVER Ack > INTERNAL store commit");
    await expect.poll(() => service.metrics()).toContain('rpc="CallStream"');
    expect(spans().filter(({ label }) => label.endsWith("Stream"))).toEqual([]);
  });
});

test("a write that must first read its room from PostgreSQL shows that too", async ({ scope }) => {
  const { service, chat, paths } = await tracedChat(scope, "postgres");
  await service.restart();

  const id = await request(() => chat.append(say("hello")));

  await expect.poll(() => paths(id)).toContain("CLIENT Append > SERVER Append > INTERNAL store load");
});

test("a small call whose stream breaks is tried again in its own trace", async ({ scope }) => {
  const { service, below } = await tracedChat(scope);
  const proxy = await proxyTo(scope, service);
  const chat = chatClient(scope, { address: proxy.address });
  await chat.getRoom({ room: "r" });
  proxy.beforeRequest = (chunk) => {
    if (!chunk.includes("\x0a\x01r")) return;
    proxy.beforeRequest = undefined;
    proxy.cut().mend();
  };

  const ids = await Promise.all(range(1, 4).map(() => request(() => chat.getRoom({ room: "r" }))));

  for (const id of ids) {
    const failures = below(id).map(({ failed }) => failed);
    expect([failures[0], failures.at(-1)]).toEqual([true, false]);
  }
});

test("posts to the board are traced down to the write of the record", async ({ scope }) => {
  const service = await startService(scope, "board", {}, TRACED);
  const board = boardClient(scope, { address: service.address });
  const { paths } = traceWith(scope, service);

  const ids = await Promise.all(
    range(1, 3).map((n) => request(() => board.post({ paneId: `p${n}`, text: "hi" }))),
  );

  for (const id of ids)
    await expect.poll(() => paths(id)).toEqual(["CLIENT Post > SERVER Post > INTERNAL store commit"]);
});

test("a refusal shows as its reason, and no span holds a name or a body", async ({ scope }) => {
  const { chat, spans } = await tracedChat(scope);
  const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
  const upstream = propagation.extract(context.active(), { traceparent, tracestate: "vendor=1" });

  await context.with(upstream, () =>
    Promise.allSettled([
      chat.append({ room: "secret room", kind: 1, sender: "secret sender", body: "secret body" }),
      chat.joinRoom({ room: "secret room", member: "secret member" }),
    ]),
  );

  await expect.poll(() => spans().filter(({ label }) => label.startsWith("SERVER")).length).toBe(3);
  const refused = spans().filter(({ attributes }) => attributes["postroom.refusal"] === "ROOM_NOT_FOUND");
  expect(refused.map(({ label, failed, traceState }) => [label, failed, traceState]).sort()).toEqual([
    ["CLIENT Append", true, "vendor=1"],
    ["CLIENT JoinRoom", true, "vendor=1"],
    ["SERVER Append", false, "vendor=1"],
    ["SERVER JoinRoom", false, "vendor=1"],
  ]);
  expect(JSON.stringify(spans())).not.toContain("secret");
});

test("a traced client works with a service that does not trace", async ({ scope }) => {
  const service = await startService(scope, "chat-store");
  const chat = chatClient(scope, { address: service.address });
  const { paths } = traceWith(scope, service);
  await chat.openRoom({ room: "r" });

  expect(paths(await request(() => chat.append(say("hello"))))).toEqual(["CLIENT Append"]);
});
