// One noisy neighbour, in a process of its own so that its work does not delay the quiet caller's clock.
// It says "ready", starts on a line from standard input, and says "done" when its work is complete.
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { ChatStoreService } from "@postroom/contracts/chat";
import { range } from "../../support/range.js";
import { stalledCalls } from "../../support/raw-calls.js";
import { Scope } from "../../support/scope.js";
import { BODY_BYTES, bodyOf, drive } from "../measure.js";
import { chatClient } from "../stores/postroom.js";

const [kind, address, sizes] = process.argv.slice(2);
const { stalled, backlog, inboxes, importBytes, seconds } = JSON.parse(sizes);
const scope = new Scope();
const chat = chatClient(scope, address);

function* planeText(rows) {
  for (let from = 0; from < rows; from += 100) {
    const lines = (n) =>
      `q:${n}\tm|${n + 1}|1|1|alice|${bodyOf(n).toString("hex")}\nkey:${n + 1}\tk${`${n}`.padStart(9, "0")}\n`;
    yield range(from, Math.min(rows, from + 100) - 1)
      .map(lines)
      .join("");
  }
  yield `q:n\t${rows}\nmeta:bytes\t${rows * BODY_BYTES}\n`;
}

const works = {
  async subscribers() {
    const placeOf = (n) => ({
      room: "noisy",
      member: "m",
      afterSeq: Math.floor((n * backlog * 0.9) / stalled),
    });
    const requests = range(0, stalled - 1).map(placeOf);
    const streams = stalledCalls(scope, address, ChatStoreService.method.subscribe, requests, {
      connections: 50,
    });
    while (streams.some((stream) => stream.readableLength < 60_000 && !stream.closed)) await delay(100);
    if (streams.some(({ closed }) => closed)) throw new Error("a stalled subscriber was reset");
  },
  inboxes: () =>
    Promise.all(
      range(1, inboxes).map(async () => {
        const { value } = await chat.inbox({ member: "member" }).next();
        if (value.type !== "caught_up") throw new Error("an empty inbox had a backlog");
      }),
    ),
  import: () =>
    chat.importRoom({ room: "noisy", chunks: planeText(Math.ceil(importBytes / (2 * BODY_BYTES + 50))) }),
  members: () => drive({ inFlight: 1, seconds }, () => chat.listMembers({ room: "noisy", pageSize: 1000 })),
};

console.log("ready");
await once(process.stdin, "data");
await works[kind]();
console.log("done");
