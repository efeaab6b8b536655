import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { startFleet } from "./fleet.js";
import { DURABLE_STORES } from "./support.js";

const told = (events) => events.map(({ number, kind, text }) => `${number} ${kind} ${text}`.trim());

for (const store of DURABLE_STORES) {
  test(`on ${store}, the record tells of a prompt and a crash afterwards, and so does its export`, async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, store);
    const { client } = fleet;
    const report = fleet.run("one", { paneId: "w1" });
    await report("prompt");
    for (const _ of ["takes", "renews"]) await client.claim({ paneId: "w1", name: "task" });
    await report("permission", { note: "rm -r build" });
    await report("tool");
    await fleet.service.restart();
    const sinceMs = Date.now();
    await client.release({ paneId: "w1", name: "task" });
    await report("died");
    const story = [
      "1 working",
      "2 claimed task",
      "3 blocked rm -r build",
      "4 working",
      "5 released task",
      "6 died",
    ];

    expect(told(await fleet.events({ pageSize: 2 }))).toEqual(story);
    expect(told(await fleet.events({ sinceMs }))).toEqual(story.slice(4));
    expect(await fleet.post("w2", { kind: "question", toPersona: "human" })).toBe(1);

    await client.importSession({ session: "copy", chunks: client.exportSession() });
    expect(await fleet.events({ session: "copy" })).toEqual(await fleet.events());
    expect(await fleet.needs({ session: "copy" })).toEqual(["died w1: ", "question w2: hello"]);
    await report("start", { session: "copy" });
    expect(told(await fleet.events({ session: "copy" })).at(-1)).toBe("7 idle");
  });

  test(`on ${store}, the oldest events give way in a full record, which keeps its agents and says so`, async ({
    scope,
  }) => {
    const fleet = await startFleet(scope, store, { retention_bytes_max: 16_384 });
    await fleet.client.setStatus({ paneId: "quiet", state: "done" });
    for (const n of range(1, 200))
      await fleet.client.setStatus({ paneId: "w1", state: n % 2 ? "working" : "idle" });
    await fleet.post("w1", {});
    await fleet.service.restart();

    const events = await fleet.events();
    expect(events[0].incomplete).toBe(true);
    expect(events.map(({ number }) => number)).toEqual(range(events[0].number, 201));
    expect([(await fleet.agent("quiet")).state, (await fleet.posts()).length]).toEqual(["done", 1]);
  });
}
