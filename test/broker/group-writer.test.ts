import { GroupWriter } from "@postroom/broker/jetstream/group-writer";
import { storedAt } from "@postroom/broker/jetstream/reads";
import { createStream, streamInfo } from "@postroom/broker/jetstream/streams";
import { PLACE_WINDOW_NS, placedAfter, store } from "@postroom/broker/jetstream/writes";
import { Connection } from "@postroom/broker/link/connection";
import { dial } from "@postroom/broker/link/dial";
import { expect } from "vitest";
import { until } from "../cluster/support.js";
import { brokerBin } from "../support/nats-binary.js";
import { startCluster } from "../support/nats-cluster.js";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { accountWith } from "./support.js";
import { startTap } from "./tap.js";

/** A writer to the stream "notes", through a tap. It is told that the stream takes batches, whatever the truth. */
async function notesOn(scope, broker, settings = {}, timeoutMs = 20_000) {
  const tap = await startTap(scope, broker);
  const copies = settings.num_replicas ?? 1;
  const conf = {
    nats_url: [new URL(tap.url)],
    nats_replicas: copies,
    nats_timeout_ms: timeoutMs,
    nats_retry_ms: 50,
  };
  const connection = new Connection(conf, await dial(conf, conf.nats_url[0], "test"), () => {});
  scope.defer(() => connection.close());
  const config = { name: "notes", subjects: ["note.*"], duplicate_window: PLACE_WINDOW_NS, ...settings };
  await createStream(connection, config);
  await until("the stream takes writes", () => store(connection, { subject: "note.first" }));
  const writer = new GroupWriter(connection, 32);
  const info = await streamInfo(connection, "notes");
  writer.observe({ ...info, config: { ...info.config, allow_atomic: true } });
  const create = (n, data = `${n}`) =>
    writer.store(placedAfter(connection, 0, { subject: `note.${n}`, data }));
  const batchCount = () =>
    tap.published.filter(({ payload }) => payload.includes("Nats-Batch-Commit")).length;
  return { connection, create, batchCount };
}

/** Every write that was given a seq is there, and no other is stored unless it got no answer. */
async function expectTruthful(connection, outcomes, othersStored = 1) {
  const stored = outcomes.flatMap(({ value }, index) => (value ? [[value, `note.${index + 1}`]] : []));
  const found = stored.map(async ([seq]) => [seq, (await storedAt(connection, "notes", seq))?.subject]);
  expect(await Promise.all(found)).toEqual(stored);
  const extra = (await streamInfo(connection, "notes")).state.messages - stored.length - othersStored;
  expect(extra).toBeGreaterThanOrEqual(0);
  expect(extra).toBeLessThanOrEqual(outcomes.filter(({ reason }) => reason?.failure === "unanswered").length);
}

const NEWEST = () => ({ bin: brokerBin("newest"), sync: false });

test.for([1, 3])(
  "with %i copies, writes share a batch, and one that loses its race fails alone",
  async (copies, { scope }) => {
    const broker =
      copies === 1 ? await startNats(scope, NEWEST()) : (await startCluster(scope, NEWEST())).servers[0];
    const { connection, create, batchCount } = await notesOn(scope, broker, {
      allow_atomic: true,
      num_replicas: copies,
    });
    await Promise.all([create(70), create(150)]);
    expect(batchCount()).toBe(1);

    const outcomes = await Promise.allSettled(range(1, 200).map((n) => create(n)));
    expect(outcomes.flatMap(({ reason }, index) => (reason ? [[index + 1, reason.failure]] : []))).toEqual([
      [70, "conflict"],
      [150, "conflict"],
    ]);
    await expectTruthful(connection, outcomes, 3);
  },
);

test.for([
  ["knows no batches", () => ({ bin: brokerBin("oldest"), sync: false })],
  ["has them turned off", NEWEST],
])("a leader that %s stores each write once", async ([, options], { scope }) => {
  const { connection, create, batchCount } = await notesOn(scope, await startNats(scope, options()));
  const seqs = await Promise.all(range(1, 40).map((n) => create(n)));
  await expectTruthful(
    connection,
    seqs.map((value) => ({ value })),
  );
  expect(batchCount()).toBe(0);
});

test.for([
  ["stream", {}, { max_bytes: 100_000, discard: "new" }],
  ["account", { lines: accountWith("max_file: 100000") }, {}],
])(
  "a batch that would overfill its %s is not half stored unawares",
  async ([, options, settings], { scope }) => {
    const broker = await startNats(scope, { ...NEWEST(), ...options });
    const { connection, create } = await notesOn(scope, broker, { allow_atomic: true, ...settings }, 3000);
    const sizes = [10, 60_000, 60_000, 10];
    const outcomes = await Promise.allSettled(
      sizes.map((size, index) => create(index + 1, "x".repeat(size))),
    );
    expect(outcomes.map(({ status }) => status)).toContain("rejected");
    await expectTruthful(connection, outcomes);
  },
);
