import { setTimeout as delay } from "node:timers/promises";
import { ChatStoreService } from "@postroom/contracts/chat";
import { LOG_STREAM, PAGE_STREAM } from "../support/first-shard.js";
import { startNats } from "../support/nats-server.js";
import { Service } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";
import { startTap } from "./broker-tap.js";

export const STREAMS = [LOG_STREAM, PAGE_STREAM];
/** For tests that inject no delay: a loaded machine must not look like a broker that is away. */
export const PATIENT = { nats_timeout_ms: 20_000, nats_probe_ms: 5000 };

const WAIT_MS_MAX = 90_000;

/** Gives the first truthy result of `attempt`. An attempt that throws is made again. */
export async function until(what, attempt, waitMs = WAIT_MS_MAX) {
  const deadline = Date.now() + waitMs;
  let cause;
  while (Date.now() < deadline) {
    try {
      const result = await attempt();
      if (result) return result;
    } catch (error) {
      cause = error;
    }
    await delay(25);
  }
  throw new Error(`gave up waiting until ${what}`, { cause });
}

/** A chat-store process on JetStream that is not yet started, with a stock client as `chat`. */
export async function createReplica(scope, url, rows = {}) {
  const service = await Service.create(scope, "chat-store", { store: "jetstream", nats_url: url, ...rows });
  return Object.assign(service, { chat: stockClient(scope, ChatStoreService, service.address) });
}

export function healthIs(replica, status) {
  return until(`${replica.address} is ${status}`, async () => (await replica.chat.health()) === status);
}

/** Health does not show it, since a replica serves while any shard is up. An inbox is listed from them all. */
export async function allShardsUp(replica) {
  await healthIs(replica, "SERVING");
  await until(`${replica.address} reaches every shard`, () => replica.chat.listInbox({ member: "nobody" }));
}

export async function startReplica(scope, url, rows = {}) {
  const replica = await createReplica(scope, url, rows);
  await replica.start();
  await healthIs(replica, "SERVING");
  return replica;
}

/** A replica that reaches a broker of its own through a tap. */
export async function startTappedReplica(scope, rows) {
  const broker = await startNats(scope);
  const tap = await startTap(scope, broker);
  const replica = await startReplica(scope, tap.url, rows);
  return { broker, tap, replica, chat: replica.chat };
}

/** The JetStream management API, through one broker. */
export async function managerOf(broker, timeout = 20_000) {
  return (await broker.connect()).jetstreamManager({ checkAPI: false, timeout });
}
