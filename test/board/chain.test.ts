import { publishChain } from "@postroom/board/record/jetstream/chain";
import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { range } from "../support/range.js";
import { test } from "../support/test.js";

test.for([0, 1, 3])(
  "a chain stops for good where a rival gets in, after %i of its entries",
  async (before, { scope }) => {
    const connection = await (await startNats(scope, { sync: false })).connect();
    const bucket = await connection.jetstream().views.kv("b");
    let published = 0;
    const interrupted = {
      subscribe: (...args) => connection.subscribe(...args),
      publish(...args) {
        if (published++ === before) connection.publish("$KV.b.rival", "rival");
        connection.publish(...args);
      },
    };
    const broker = {
      connection: interrupted,
      manager: await connection.jetstreamManager(),
      conf: { nats_timeout_ms: 30_000 },
      lost: new AbortController().signal,
    };
    const entries = range(1, 6).map((n) => ({ key: `k${n}`, value: Buffer.from("ours") }));

    expect(await publishChain(broker, "b", 0, entries)).toEqual({ count: before, revision: before });
    expect((await bucket.status()).values).toBe(before + 1);
  },
);
