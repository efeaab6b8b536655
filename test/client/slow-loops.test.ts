import { expect } from "vitest";
import { range } from "../support/range.js";
import { test } from "../support/test.js";
import { say, startWithRoom } from "./support.js";

const MIB = 1024 * 1024;

test("loops that take their time hold their streams back, are not reset, and miss nothing", async ({
  scope,
}) => {
  const { server, chat } = await startWithRoom(scope, { stall_ms: 20, send_bytes_max: 4 * MIB });
  await Promise.all(range(1, 2000).map(() => chat.append(say("x".repeat(2048)))));
  const loops = range(0, 9).map((afterSeq) =>
    chat.subscribe({ room: "r", member: "m", afterSeq }, { ack: "manual" }),
  );
  await Promise.all(loops.map((loop) => loop.next()));
  await expect.poll(() => server.metric("postroom_send_bytes")).toBeGreaterThan(0);

  for (const [afterSeq, loop] of loops.entries()) {
    // This loop has been sent no more than 2 MiB of the 4.
    expect(await server.metric("postroom_chat_subscriber_lag_max")).toBeGreaterThan(1000);
    const seqs = [];
    for (let event = await loop.next(); event.value.type === "message"; event = await loop.next())
      seqs.push(event.value.seq);
    expect(seqs).toEqual(range(afterSeq + 2, 2000));
  }
  expect(await server.metric('postroom_calls_total{rpc="Subscribe",code="RESOURCE_EXHAUSTED"}')).toBe(0);
});
