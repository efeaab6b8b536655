// Orders of events that few seeds reach, each played by script on the simulation's parts.

import "./stand-ins.js";
import { expect, test, vi } from "vitest";
import { Broker } from "./broker.js";
import { sleep } from "./clock.js";
import { Fleet } from "./fleet.js";
import { FailingRecord } from "./record.js";
import { shipped } from "./setting.js";
import { World } from "./world.js";

const conf = { ...shipped.conf, store: "jetstream", retention_seconds: 60 };
const SETTLE_MS = 2 * conf.upkeep_ms;

/** A test on two replicas, in which nothing fails unless `play` says so. */
function scenario(title, play) {
  test(title, async () => {
    const world = new World(1);
    const setting = { conf, chances: {}, replicaCount: 2 };
    await world.run(async () => {
      const broker = new Broker(world, setting);
      const fleet = new Fleet(world, broker, setting);
      await fleet.fill();
      await play(broker, ...fleet.replicas);
      await Promise.all(fleet.replicas.map((replica) => replica.crash()));
    });
  });
}

async function watch(replica) {
  const reader = { frames: [], turn: () => sleep(0), take: (frame) => reader.frames.push(frame) };
  replica.call("watch", { afterOrdinal: 0n }, reader).then(({ refused }) => {
    reader.endedBy = refused;
  });
  await sleep(SETTLE_MS);
  return reader;
}

async function post(replica, text) {
  await replica.call("post", { post: { paneId: "w", text } });
  await sleep(10);
}

const told = ({ frames }) =>
  frames.flatMap(({ posts = [], gap }) =>
    gap ? `gap ${gap.fromOrdinal}-${gap.toOrdinal}` : posts.map(({ ordinal, text }) => `${ordinal} ${text}`),
  );

scenario(
  "a live-only post keeps its ordinal, with no gap, if a rival stores no post",
  async (_, own, rival) => {
    const reader = await watch(own);
    own.store.setCutOff(true);
    await post(own, "mine");
    await rival.call("register", { paneId: "r" });

    own.store.setCutOff(false);
    await sleep(SETTLE_MS);

    expect(told(reader)).toEqual(["1 mine"]);
  },
);

scenario(
  "a watcher gets a gap if a rival takes an ordinal while its post is decided again",
  async (_, own, rival) => {
    const reader = await watch(own);
    own.store.setCutOff(true);
    await post(own, "mine");
    await rival.call("register", { paneId: "r" });
    const append = vi.spyOn(FailingRecord.prototype, "append").mockImplementationOnce(async function (
      ...write
    ) {
      append.mockRestore();
      await post(rival, "theirs");
      return this.append(...write);
    });

    own.store.setCutOff(false);
    await sleep(SETTLE_MS);

    expect(told(reader)).toEqual(["1 mine", "gap 1-1", "2 mine"]);
  },
);

scenario(
  "no frame calls an ordinal stored before the gap that takes its post back",
  async (_, own, rival) => {
    const reader = await watch(own);
    own.store.setCutOff(true);
    await post(own, "mine");
    reader.turn = () => sleep(SETTLE_MS);
    await own.call("register", { paneId: "w" });
    await post(rival, "theirs");

    own.store.setCutOff(false);
    await sleep(10 * SETTLE_MS);

    expect(reader.frames.find(({ durableOrdinal }) => durableOrdinal > 0n).gap).toBeDefined();
  },
);

scenario("a first post whose answer was lost is not taken for an import", async (broker, own, rival) => {
  const reader = await watch(own);
  broker.chances = { lostAnswer: 1, failedRead: 1 };
  await post(own, "mine");
  own.store.setCutOff(true);
  broker.stopFaults();
  await post(rival, "theirs");

  own.store.setCutOff(false);
  await sleep(SETTLE_MS);

  expect(reader.endedBy).toBeUndefined();
  expect(told(reader)).toEqual(["1 mine", "2 theirs"]);
});

scenario("a claim that the store refuses leaves no hole among the events", async (broker, own) => {
  await own.call("setStatus", { paneId: "first", state: "working" });
  broker.chances = { refusedWrite: 1 };
  await Promise.all([
    own.call("claim", { paneId: "refused", name: "deploy" }),
    own.call("setStatus", { paneId: "second", state: "working" }),
  ]);

  broker.stopFaults();
  await sleep(SETTLE_MS);

  expect((await own.call("listEvents")).answer.events).toMatchObject([
    { number: 1n, paneId: "first" },
    { number: 2n, paneId: "second" },
  ]);
});

scenario(
  "a replica lists the events that a rival numbers afresh, once all have expired",
  async (_, own, rival) => {
    for (const state of ["working", "idle", "done"]) await own.call("setStatus", { paneId: "w", state });
    for (let posts = 0; posts < 3; posts++) {
      await sleep(conf.retention_seconds * 400);
      await post(own, "still here");
    }

    await rival.call("setStatus", { paneId: "late", state: "working" });

    expect((await own.call("listEvents")).answer.events).toMatchObject([{ paneId: "late" }]);
  },
);
