import { expect } from "vitest";
import { importText } from "../chat/support.js";
import { until } from "../cluster/support.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { compact, startStore, tracesOf } from "./support.js";

function rowsOf(text) {
  const hex = Buffer.from(text.repeat(200)).toString("hex");
  return range(1, 5)
    .map((seq) => `q:${seq - 1}\tm|${seq}|1|1|alice|${hex}\n`)
    .join("");
}

test("the rows of an import that is refused, or whose replica is killed, go, and its name is free", async ({
  scope,
}) => {
  const store = await startStore(scope, "postgres", { commit_bytes_max: 1000 });
  const { chat, service } = store;
  const room = "lobby";
  await expect(importText(chat, room, `${rowsOf("refused")}not a row\n`)).rejects.toMatchObject({
    reason: "INVALID_FIELD",
  });
  const stream = chat.importRoom();
  stream.response.catch(() => {});
  stream.write({ room, chunk: Buffer.from(rowsOf("abandoned")) });
  await until("rows are staged", async () => (await tracesOf(store, "abandoned")).length > 0);

  await service.restart();
  await compact(chat);
  expect(await tracesOf(store, "refused")).toEqual([]);
  // The rows are kept for a minute, in case their replica is only slow.
  await store.database.query("update postroom.rooms set keep_until = keep_until - interval '1 minute'");
  await compact(chat);

  expect(await tracesOf(store, "abandoned")).toEqual([]);
  expect(await chat.openRoom({ room })).toMatchObject({ room: { headSeq: 0 } });
});
