import { StreamStamp } from "@postroom/broker/jetstream/stamp";
import { Link } from "@postroom/broker/link/link";
import { upgrade } from "@postroom/store/upgrade";
import { expect } from "vitest";
import { managerOf, startNats } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { refusedStart, serving, urlOf } from "./support.js";

/** A link such as a later release would upgrade the streams through. */
async function linkTo(scope, { url }) {
  const conf = { nats_url: [new URL(url)], nats_timeout_ms: 20_000, nats_retry_ms: 50, nats_probe_ms: 5000 };
  const link = new Link(conf, "test", { objection() {}, canDoWithoutJetStream: false });
  scope.defer(() => link.close());
  await link.start({ async probe() {}, report() {}, fail: expect.unreachable });
  return link;
}

test("a running board stops, and will not start again, once its stamp has risen", async ({ scope }) => {
  const stream = "KV_postroom-boards";
  const broker = await startNats(scope);
  const { service } = await serving(scope, urlOf(broker));
  const place = new StreamStamp(await linkTo(scope, broker), stream);
  const [format, version] = (await place.read()).stamp.split("/");
  const newer = Number(version) + 1;

  await upgrade(place, { name: format, version: newer });

  expect(await service.child.exited).toBe(1);
  expect(service.child.stderr).toContain(`${stream} has format version ${newer} of ${format}`);
  expect(await refusedStart(scope, urlOf(broker))).toContain(`format version ${newer}`);
});

test("a ledger of lost posts from a later release is refused by name", async ({ scope }) => {
  const stream = "postroom-board-intake-ledger";
  const broker = await startNats(scope);
  const { service } = await serving(scope, urlOf(broker));
  await service.child.kill();
  const { streams } = await managerOf(broker);
  expect((await streams.info(stream)).config.description).toBe("postroom-board-ledger/1");

  await streams.update(stream, { description: "postroom-board-ledger/2" });

  expect(await refusedStart(scope, urlOf(broker))).toContain(
    `${stream} has format version 2 of postroom-board-ledger`,
  );
});

test("an upgrade of a stream that was cut short resumes at the step that it had reached", async ({
  scope,
}) => {
  const broker = await startNats(scope);
  await (await managerOf(broker)).streams.add({ name: "s", description: "made-up/1" });
  const place = new StreamStamp(await linkTo(scope, broker), "s");
  const ran = [];
  const run = (third) =>
    upgrade(place, { name: "made-up", version: 3 }, undefined, {
      steps: { 2: async () => ran.push(2), 3: third },
    });

  await expect(run(() => Promise.reject(new Error("cut short")))).rejects.toThrow("cut short");
  expect(await place.read()).toEqual({ stamp: "made-up/3", finishedVersion: 2 });
  await run(async () => ran.push(3));

  expect([ran, await place.read()]).toEqual([[2, 3], { stamp: "made-up/3" }]);
});
