import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startBoard, textsOf } from "./support.js";

/** Two replicas. The requests of `slow` pass through `link`. */
async function startReplicas(scope, changes = {}) {
  const nats = await startNats(scope, { sync: false });
  const link = await startProxy(scope, nats.port);
  const rows = { store: "jetstream", sessions_max: 100, retention_bytes_max: 1024 * 1024, ...changes };
  const [rival, slow] = await Promise.all([
    startBoard(scope, { ...rows, nats_url: nats.url }),
    startBoard(scope, { ...rows, nats_url: `nats://${link.address}`, nats_timeout_ms: 3000 }),
  ]);
  return { link, rival, slow };
}

/**
 * Runs `trial` once for each request that the slow replica makes about a session, with a new session each time.
 * In it, `during(call, interrupt)` holds up that one request of the call until `interrupt` is done.
 */
async function atEveryStep(link, trial) {
  let step = 0;
  for (let wasReached = true; wasReached; ) {
    const session = `step-${++step}-of-read`;
    await trial(session, async (call, interrupt) => {
      let seen = 0;
      let interruption;
      link.beforeRequest = (chunk) => {
        if (!chunk.includes(session) || ++seen !== step) return;
        interruption = interrupt();
        return interruption;
      };
      const result = await call();
      link.beforeRequest = undefined;
      await interruption;
      wasReached = seen >= step;
      return result;
    });
  }
  expect(step).toBeGreaterThan(2);
}

const rootsOf = (threads) => threads.map(({ root }) => root.text);

// A short record is read message by message, and a long one through a consumer.
test.for([1, 40])(
  "a post is durable at a new ordinal, whenever in the load a rival deletes the %i before it",
  async (count, { scope }) => {
    const { link, rival, slow } = await startReplicas(scope);

    await atEveryStep(link, async (session, during) => {
      await Promise.all(range(1, count).map(() => rival.post({}, session)));

      const answer = await during(
        () => slow.post({}, session),
        () => rival.client.deleteSession({ session }),
      );

      expect(answer, session).toEqual({ accepted: true, durable: true, ordinal: count + 1 });
    });
  },
);

test("a load never mixes a deleted session with the next of its name", async ({ scope }) => {
  const { link, rival, slow } = await startReplicas(scope);

  await atEveryStep(link, async (session, during) => {
    const fill = async (paneId) => {
      await rival.client.register({ session, paneId });
      await rival.post({ paneId }, session);
    };
    await fill("old");

    const { agents } = await during(
      () => slow.client.listAgents({ session }),
      () => rival.client.deleteSession({ session }).then(() => fill("new")),
    );

    expect(agents, session).toHaveLength(1);
  });
});

test("a watch of a deleted session gets no post of the next of its name", async ({ scope }) => {
  // With no upkeep, the only read is the one that the rival's post calls for.
  const { link, rival, slow } = await startReplicas(scope, { upkeep_ms: 60_000 });

  await atEveryStep(link, async (session, during) => {
    await slow.post({ text: "old" }, session);
    const watcher = slow.watch({ session });
    await watcher.caughtUp();
    const posted = rival.post({ text: "old" }, session);

    await during(
      () => posted.then(() => slow.stats(session)),
      async () => {
        await posted;
        await rival.client.deleteSession({ session });
        await Promise.all(range(1, 2).map(() => rival.post({ text: "new" }, session)));
      },
    );

    await rival.client.deleteSession({ session });
    expect(await watcher.ended, session).toMatchObject({ reason: "HISTORY_CHANGED" });
    expect(textsOf(watcher.posts()), session).not.toContain("new");
  });
});

test("a replica that loses its link while it reads a replaced session starts that read again", async ({
  scope,
}) => {
  const { link, rival, slow } = await startReplicas(scope);

  await atEveryStep(link, async (session, during) => {
    await slow.post({ text: "old" }, session);
    link.cut();
    await slow.healthIs("NOT_SERVING");
    await rival.client.deleteSession({ session });
    for (const text of ["a", "b", "c"]) await rival.post({ text }, session);

    await during(
      async () => {
        link.mend();
        await expect.poll(async () => (await slow.stats(session)).durable).toBe(true);
      },
      () => link.cut().mend(),
    );

    await expect.poll(async () => (await slow.stats(session)).durable).toBe(true);
    expect(rootsOf(await slow.threads({ session })).sort(), session).toEqual(["a", "b", "c"]);
  });
});
