import { expect } from "vitest";
import { managerOf, startNats } from "../support/nats-server.js";
import { test } from "../support/test.js";
import { refusedStart, serving, urlOf } from "./support.js";

test("a running board stops, and will not start again, once its stamp has risen", async ({ scope }) => {
  const stream = "KV_postroom-boards";
  const broker = await startNats(scope);
  const { service } = await serving(scope, urlOf(broker));
  const { streams } = await managerOf(broker);
  const [format, version] = (await streams.info(stream)).config.description.split("/");
  const newer = Number(version) + 1;

  await streams.update(stream, { description: `${format}/${newer}` });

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
