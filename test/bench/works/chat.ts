import { fileURLToPath } from "node:url";
import { Child } from "../../support/child.js";
import {
  BODY_BYTES,
  bodyOf,
  cpuMicros,
  diskBytes,
  drive,
  elapsedMs,
  peakBytes,
  roomsOf,
  verify,
} from "../measure.js";
import { startJetStream } from "../stores/jetstream.js";
import { chatClient, startPostroom } from "../stores/postroom.js";
import { redisContenders } from "../stores/redis.js";

const unflushedJetStream = (scope) => startJetStream(scope, { flushed: false });

/** Appends round the rooms for a set time, after a warm-up in other rooms, then reads the rooms back. */
function appending(start, roomCount, inFlight) {
  return async (scope, { seconds, roomsReadBackMax }) => {
    const store = await start(scope);
    const run = async (rooms, duration) => {
      await store.open(rooms);
      const cpuBefore = cpuMicros(...store.children);
      const append = (n) => store.append(rooms[n % roomCount], bodyOf(n));
      const done = await drive({ inFlight, seconds: duration }, append);
      return { ...done, cpuMicros: (cpuMicros(...store.children) - cpuBefore) / done.count };
    };
    const warmUp = await run(roomsOf(roomCount, "warm"), seconds / 2);
    const rooms = roomsOf(roomCount);
    const { count, ...speed } = await run(rooms, seconds);
    const cost = { peakBytes: peakBytes(...store.children), diskBytes: diskBytes(store.dir) };
    await drive({ inFlight: 8, count: Math.min(roomCount, roomsReadBackMax) }, async (first) => {
      const found = await store.read(rooms[first], Math.max(0, Math.ceil((count - first) / roomCount)));
      verify(rooms[first], found, { first, step: roomCount, count });
    });
    return { ...speed, ...cost, bodyBytes: (count + warmUp.count) * BODY_BYTES };
  };
}

/** A member connects anew and reads one room from the start; a first, untimed read warms the caches. */
function catchingUp(start) {
  return async (scope, { backlog: count }) => {
    const store = await start(scope);
    await store.open(["room"]);
    await drive({ inFlight: 800, count }, (n) => store.append("room", bodyOf(n)));
    await store.read("room", count, "first");
    // A delete makes chat-store build its frames again, as it must for a member who is first to return.
    await store.chat?.append({ room: "room", kind: 1, sender: "alice", body: "" });
    await store.chat?.deleteMessage({ room: "room", seq: count + 1 });
    let found;
    const ms = await elapsedMs(async () => {
      found = await store.read("room", count, "second");
    });
    verify("the backlog", found.slice(0, count), { count });
    const cost = { peakBytes: peakBytes(...store.children), diskBytes: diskBytes(store.dir) };
    return { perSecond: count / (ms / 1000), ...cost, bodyBytes: count * BODY_BYTES };
  };
}

async function startBare(scope) {
  const script = fileURLToPath(new URL("../stores/bare-server.ts", import.meta.url));
  const child = new Child(scope, process.execPath, ["--import", "tsx", script]);
  const chat = chatClient(scope, `127.0.0.1:${(await child.printed(/listening on (\d+)\./))[1]}`);
  return { chat, children: [child], open: async () => {} };
}

/** Each message is sent once all subscribers have the one before, so that every delivery is one frame. */
function fanningOut(start) {
  return async (scope, { seconds, subscribers }) => {
    const { chat, children, open } = await start(scope);
    await open(["room"]);
    let sent = 0;
    let awaited = subscribers;
    let allHaveIt;
    let wrong = 0;
    const everyone = () => new Promise((resolve) => (allHaveIt = resolve));
    const ready = everyone();
    for (const member of roomsOf(subscribers, "member")) {
      (async () => {
        for await (const event of chat.subscribe({ room: "room", member }, { ack: "manual" })) {
          if (event.type === "message" && !bodyOf(sent).equals(event.body)) wrong++;
          if (--awaited === 0) allHaveIt();
        }
      })();
    }
    await ready;
    const send = () => {
      awaited = subscribers;
      return Promise.all([
        everyone(),
        chat.append({ room: "room", kind: 1, sender: "alice", body: bodyOf(++sent) }),
      ]);
    };
    await drive({ inFlight: 1, seconds: seconds / 2 }, send);
    const { perSecond, p50Ms, p99Ms } = await drive({ inFlight: 1, seconds }, send);
    if (wrong > 0) throw new Error(`${wrong} subscribers got a wrong body`);
    return { perSecond: perSecond * subscribers, p50Ms, p99Ms, peakBytes: peakBytes(...children) };
  };
}

function appendWork(inFlight, targets) {
  const through = (start) => appending(start, 1000, inFlight);
  return {
    title: `append, 1,000 rooms, ${inFlight} in flight`,
    contenders: [
      ["Postroom", through(startPostroom)],
      ...redisContenders(through),
      ["JetStream", through(startJetStream)],
      ["JetStream, unflushed", through(unflushedJetStream)],
    ],
    targets,
  };
}

/** The first contender is ours. A target is the least ratio of its speed to another's. A bound is any other. */
export const chatWorks = [
  {
    ...appendWork(800, { Redis: 2, JetStream: 8 }),
    bounds: {
      "p99 within Redis's": ([ours, redis]) => ours.p99Ms <= redis.p99Ms,
      "180 MiB": ([ours]) => ours.peakBytes <= 180 * 2 ** 20,
    },
  },
  appendWork(64, { Redis: 1.5 }),
  appendWork(1, { Redis: 0.9 }),
  {
    title: "reconnect to a backlog",
    contenders: [
      ["Postroom", catchingUp(startPostroom)],
      ...redisContenders(catchingUp),
      // Flushing would only slow the filling, which is not timed.
      ["JetStream", catchingUp(unflushedJetStream)],
    ],
    targets: { Redis: 1.1, JetStream: 1.1 },
  },
  {
    title: "live fan-out",
    contenders: [
      ["Postroom", fanningOut(startPostroom)],
      ["bare grpc-js", fanningOut(startBare)],
    ],
    targets: { "bare grpc-js": 0.7 },
  },
];
