import { once } from "node:events";
import { createServer } from "node:net";
import { expect } from "vitest";
import { startNats } from "../support/nats-server.js";
import { startProxy } from "../support/proxy.js";
import { range } from "../support/range.js";
import { freePort } from "../support/scope.js";
import { test } from "../support/test.js";
import { connectionsOf } from "./sockets.js";
import { IMPATIENT, serving, urlOf } from "./support.js";
import { startTap } from "./tap.js";

const MARK = Buffer.from("quince-42");
/** The marks are ten bytes apart, so one of any three is aligned for base64. */
const BODY = `${MARK}!`.repeat(30);
const MARK_FORMS = [MARK.toString(), MARK.toString("base64"), MARK.toString("hex"), MARK.join("")];

const GARBLED = [
  ["has no known verb", `\u0000?\r\nMSG a.b 1 ${BODY.length}\r\n${BODY}\r\n`],
  ["has no number for its size", `MSG a.b 1 ${BODY}\r\n${BODY}\r\n`],
  ["is an INFO with no JSON", `INFO ${BODY}\r\n`],
];

/** A listener that accepts connections and says nothing. */
async function startSilent(scope) {
  const port = await freePort();
  const sockets = [];
  const server = createServer((socket) => {
    sockets.push(socket.on("error", () => {}).resume());
    scope.defer(() => socket.destroy());
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  scope.defer(() => void server.close());
  return { url: `nats://127.0.0.1:${port}`, sockets };
}

/** Keeps looking at a replica's connections, and notes each one and the most that it had at once. */
function watchConnections(scope, { service }, doors) {
  const seen = { inodes: new Set(), mostAtOnce: 0 };
  const timer = setInterval(() => {
    if (service.child.outcome !== undefined) return;
    const connections = connectionsOf(service, doors);
    for (const { inode } of connections) seen.inodes.add(inode);
    seen.mostAtOnce = Math.max(seen.mostAtOnce, connections.length);
  }, 100);
  scope.defer(() => clearInterval(timer));
  return seen;
}

test("the board never has two connections while its broker freezes, thaws and is killed", async ({
  scope,
}) => {
  const broker = await startNats(scope);
  const doors = [broker, await startProxy(scope, broker.port)];
  const replica = await serving(scope, urlOf(...doors), IMPATIENT);
  const seen = watchConnections(scope, replica, doors);
  const storeAll = (first, last) => Promise.all(range(first, last).map((n) => replica.store(n)));
  await storeAll(1, 10);
  await expect.poll(() => seen.inodes.size).toBeGreaterThan(0);
  const before = seen.inodes.size;

  broker.child.signal("SIGSTOP");
  const dialledTwice = () => seen.inodes.size >= before + 2;
  await Promise.all([
    storeAll(11, 20),
    replica.eventually("it has dialled twice", dialledTwice).then(() => broker.child.signal("SIGCONT")),
  ]);
  await Promise.all([broker.restart(), storeAll(21, 30)]);

  expect(seen.mostAtOnce).toBe(1);
  await expect
    .poll(async () => (await replica.texts()).map(Number).sort((a, b) => a - b))
    .toEqual(range(1, 30));
});

test("the board closes each dial that gets no greeting", async ({ scope }) => {
  const silent = await startSilent(scope);
  const proxy = await startProxy(scope, (await startNats(scope, { sync: false })).port);
  const replica = await serving(scope, urlOf(silent, proxy), IMPATIENT);
  const before = silent.sockets.length;

  proxy.cut();
  await expect.poll(() => silent.sockets.length).toBeGreaterThanOrEqual(before + 2);
  proxy.mend();
  await replica.store(1);

  await expect.poll(() => silent.sockets.filter(({ closed }) => !closed).length).toBe(0);
});

test.for(GARBLED)(
  "the board reconnects after a frame that %s, and prints no body",
  async ([, bytes], { scope }) => {
    const tap = await startTap(scope, await startNats(scope, { sync: false }));
    const replica = await serving(scope, tap.url, { ...IMPATIENT, log_level: "debug" });
    await replica.store(1, BODY);

    let [garbled, greetedAgain] = [false, false];
    tap.fromBroker = (frame) => {
      if (garbled) {
        greetedAgain ||= frame.verb === "INFO";
        return frame.bytes;
      }
      garbled = true;
      return Buffer.concat([Buffer.from(bytes), frame.bytes]);
    };
    await replica.eventually("it has connected again", () => greetedAgain);
    await replica.store(2);
    await expect.poll(() => replica.texts()).toEqual([BODY, "2"]);
    await replica.service.child.kill("SIGTERM");

    const printed = replica.output.replace(/[\s,]/g, "");
    expect(MARK_FORMS.filter((form) => printed.includes(form))).toEqual([]);
    expect(() => replica.service.logs).not.toThrow();
  },
);

test("the board leaves a broker that keeps its connection but gets nothing done", async ({ scope }) => {
  const broker = await startNats(scope);
  const [tap, other] = [await startTap(scope, broker), (await startProxy(scope, broker.port)).cut()];
  const replica = await serving(scope, urlOf(tap, other), IMPATIENT);
  tap.fromClient = (frame, link) => frame.verb.endsWith("PUB") || link.send(frame);
  await replica.healthIs("NOT_SERVING");

  other.mend();
  await replica.healthIs("SERVING");
  expect(await replica.write(1)).toBe(true);
});
