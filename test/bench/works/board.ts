import { setTimeout as delay } from "node:timers/promises";
import { BoardClient } from "postroom";
import { brokerBin } from "../../support/nats-binary.js";
import { startNats } from "../../support/nats-server.js";
import { startService } from "../../support/service.js";
import { bodyOf, diskBytes, drive, elapsedMs, peakBytes } from "../measure.js";

const AGENTS = 44;
const RESTORED = 5000;

/** Every tenth post starts a thread, and the next nine reply to it. */
export function postOf(n) {
  const paneOf = (index) => `pane-${index % AGENTS}`;
  const root = n - (n % 10);
  const text = bodyOf(n).toString("base64", 0, 192);
  return {
    paneId: paneOf(n),
    persona: "builder",
    kind: "note",
    text,
    threadId: `${paneOf(root)}/${root}`,
    ts: n + 1,
  };
}

function jsonOf(n) {
  const { paneId, threadId, ...rest } = postOf(n);
  return JSON.stringify({ pane_id: paneId, thread_id: threadId, ...rest });
}

export async function startBoard(scope, rows) {
  const service = await startService(scope, "board", rows);
  const board = new BoardClient({ address: service.address });
  scope.defer(() => board.close());
  return { service, board };
}

async function bucketOn(broker, count) {
  const bucket = await (await broker.connect({ noAsyncTraces: true }))
    .jetstream({ timeout: 60_000 })
    .views.kv("bare");
  const keyOf = (n) => String(n).padStart(12, "0");
  return { bucket, filling: await drive({ inFlight: 800, count }, (n) => bucket.put(keyOf(n), jsonOf(n))) };
}

/** From the first publish until the record holds the last post. */
async function boardBurst(scope, { burst }) {
  const broker = await startNats(scope, { bin: brokerBin("newest") });
  const { service, board } = await startBoard(scope, { store: "jetstream", nats_url: broker.url });
  const agents = await broker.connect();
  const ms = await elapsedMs(async () => {
    for (let n = 0; n < burst; n++) agents.publish("fleet.board.post", jsonOf(n));
    for (const deadline = Date.now() + 300_000; Date.now() < deadline; await delay(20)) {
      const { posts, evicted, durable } = await board.getStats({ session: "fleet" });
      if (posts + evicted >= burst && durable) return;
    }
  });
  let stored = 0;
  for await (const { text } of board.listPosts({ session: "fleet" }))
    if (text === postOf(stored).text) stored++;
  if (stored !== burst) throw new Error(`the record holds ${stored} of ${burst} posts in order`);
  return {
    perSecond: burst / (ms / 1000),
    peakBytes: peakBytes(service.child, broker.child),
    diskBytes: diskBytes(broker.storeDir),
  };
}

async function bareBurst(scope, { burst }) {
  const broker = await startNats(scope, { bin: brokerBin("newest") });
  const { bucket, filling } = await bucketOn(broker, burst);
  if ((await bucket.status()).values !== burst) throw new Error("the bucket lacks some puts");
  return {
    perSecond: filling.perSecond,
    peakBytes: peakBytes(broker.child),
    diskBytes: diskBytes(broker.storeDir),
  };
}

/** A session is restored on first use. Both sides time their second restore, so that code is compiled. */
async function boardRestore(scope) {
  const broker = await startNats(scope, { sync: false });
  const { service, board } = await startBoard(scope, { store: "jetstream", nats_url: broker.url });
  for (const session of ["warm", "timed"])
    await drive({ inFlight: 200, count: RESTORED }, (n) => board.post({ session, ...postOf(n) }));
  await service.restart("SIGTERM");
  const restore = async (session) => {
    if ((await board.getStats({ session })).restoredPosts !== RESTORED)
      throw new Error("the restore fell short");
  };
  await restore("warm");
  const ms = await elapsedMs(() => restore("timed"));
  return { perSecond: RESTORED / (ms / 1000), peakBytes: peakBytes(service.child, broker.child) };
}

async function bareRestore(scope) {
  const broker = await startNats(scope, { sync: false });
  const { bucket } = await bucketOn(broker, RESTORED);
  const restore = async () => {
    const keys = [];
    for await (const key of await bucket.keys()) keys.push(key);
    const posts = [];
    for (const key of keys) posts.push((await bucket.get(key)).json());
    if (posts.length !== RESTORED) throw new Error("the restore fell short");
  };
  await restore();
  return { perSecond: RESTORED / ((await elapsedMs(restore)) / 1000), peakBytes: peakBytes(broker.child) };
}

export const boardWorks = [
  {
    title: "board: a burst over NATS, on 2.15",
    contenders: [
      ["Postroom", boardBurst],
      ["pipelined KV puts", bareBurst],
    ],
    targets: { "pipelined KV puts": 0.8 },
  },
  {
    title: "board: restore 5,000 from JetStream",
    contenders: [
      ["Postroom", boardRestore],
      ["list keys, get each", bareRestore],
    ],
    targets: { "list keys, get each": 5 },
  },
];
