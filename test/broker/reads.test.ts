import { Reader } from "@postroom/broker/jetstream/reader";
import { findMessage, storedAt } from "@postroom/broker/jetstream/reads";
import { createStream } from "@postroom/broker/jetstream/streams";
import { store } from "@postroom/broker/jetstream/writes";
import { Connection } from "@postroom/broker/link/connection";
import { dial } from "@postroom/broker/link/dial";
import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { NO_LEADER, startTap } from "./tap.js";

/** A connection to a broker that has the stream "notes", with `count` messages. */
async function connectToNotes(scope, url, count) {
  const conf = { nats_url: [new URL(url)], nats_timeout_ms: 5000, nats_retry_ms: 5000, nats_probe_ms: 5000 };
  const connection = new Connection(conf, await dial(conf, conf.nats_url[0], "test"), () => {});
  scope.defer(() => connection.close());
  await createStream(connection, { name: "notes", subjects: ["note.*"] });
  for (const n of range(1, count))
    await store(connection, { subject: "note.é", headers: { n }, data: "text" });
  return connection;
}

test("a read ends wherever its bound on bytes falls, even on a message's last byte", async ({ scope }) => {
  const broker = await startNats(scope, { sync: false, lines: ["max_payload: 512"] });
  const connection = await connectToNotes(scope, broker.url, 9);

  // The sweep is longer than one message, as the broker counts it.
  for (const bytes of range(1, 150)) {
    const reader = await Reader.open(connection, "notes", 0);
    const take = async () => (await reader.take({ messages: 100, bytes })).map(({ seq }) => seq);
    const first = await take();
    expect(first.length).toBeLessThan(9);
    expect([...first, ...(await take())]).toEqual(range(1, 9));
    reader.close();
  }
});

test("a lagging broker's denial does not pass for a deletion when the connection breaks", async ({
  scope,
}) => {
  const tap = await startTap(scope, await startNats(scope, { sync: false }));
  const connection = await connectToNotes(scope, tap.url, 1);
  let denials = 0;
  tap.fromClient = (frame, link) => {
    if (!frame.subject.includes("MSG.GET")) return link.send(frame);
    link.answer(frame, { error: { err_code: 10037, description: "no message found" } });
    if (++denials === 2) link.cut();
  };

  await expect(storedAt(connection, "notes", 1)).rejects.toMatchObject({ failure: "disconnected" });
});

test("a read asks again when the only answer comes from a broker that knows no leader", async ({ scope }) => {
  const tap = await startTap(scope, await startNats(scope, { sync: false }));
  const connection = await connectToNotes(scope, tap.url, 1);
  let wrongAnswers = 3;
  tap.fromClient = (frame, link) =>
    frame.subject.includes("MSG.GET") && wrongAnswers-- > 0
      ? link.answer(frame, NO_LEADER)
      : link.send(frame);

  expect(await findMessage(connection, "notes", { last_by_subj: "note.*" })).toMatchObject({ seq: 1 });
});

test("a read that gets no sound answer gives up with the last one", async ({ scope }) => {
  const tap = await startTap(scope, await startNats(scope, { sync: false }));
  const connection = await connectToNotes(scope, tap.url, 1);
  connection.conf.nats_timeout_ms = 500;
  tap.fromClient = (frame, link) =>
    frame.subject.includes("MSG.GET") ? link.answer(frame, NO_LEADER) : link.send(frame);

  await expect(findMessage(connection, "notes", { last_by_subj: "note.*" })).rejects.toMatchObject({
    failure: NO_LEADER.error.err_code,
  });
});
