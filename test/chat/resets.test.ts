// HTTP/2 lets a connection cancel 1,000 calls in a short time, and then drops it with all its other calls.

import { once } from "node:events";
import { ChatStoreService } from "@postroom/contracts/chat";
import { expect } from "vitest";
import { range } from "../support/range.js";
import { startService } from "../support/service.js";
import { record, stockClient } from "../support/stock-client.js";
import { test } from "../support/test.js";

const room = "r";

test.for([
  ["one after another", 40, 40],
  ["all at once", 1, 1600],
])(
  "a stock client that cancels many calls %s keeps its other calls",
  async ([, rounds, atOnce], { scope }) => {
    const server = await startService(scope, "chat-store");
    const chat = stockClient(scope, ChatStoreService, server.address);
    await chat.openRoom({ room });
    const { frames, ended } = record(chat.subscribe({ room, member: "bob" }));
    let broken;
    void ended.then((status) => (broken = status));

    for (const _ of range(1, rounds)) {
      const streams = range(1, atOnce).map(() => chat.subscribe({ room, member: "ann" }));
      await Promise.all(streams.map((stream) => once(stream, "data")));
      for (const stream of streams) stream.cancel();
    }

    await expect.poll(() => server.metric("postroom_open_streams")).toBeLessThan(2);
    await chat.append({ room, kind: 1, sender: "ann", body: Buffer.from("still here") });
    await expect
      .poll(() => broken ?? frames.flatMap(({ messages }) => messages).length, { timeout: 10_000 })
      .toBe(1);
  },
);
