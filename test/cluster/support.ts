import { setTimeout as delay } from "node:timers/promises";
import { ChatStoreService } from "@postroom/contracts/chat";
import { startPostgres } from "../support/postgres-server.js";
import { startProxy } from "../support/proxy.js";
import { Service } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";

/** For tests that inject no delay: a loaded machine must not look like a database that is away. */
export const PATIENT = { postgres_timeout_ms: 20_000 };
/** For tests that wait for a request to time out. */
export const IMPATIENT = { postgres_timeout_ms: 1000 };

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

/** A chat-store process on PostgreSQL that is not yet started, with a stock client as `chat`. */
export async function createReplica(scope, url, rows = {}) {
  const service = await Service.create(scope, "chat-store", {
    store: "postgres",
    postgres_url: url,
    ...rows,
  });
  return Object.assign(service, { chat: stockClient(scope, ChatStoreService, service.address) });
}

export function healthIs(replica, status) {
  return until(`${replica.address} is ${status}`, async () => (await replica.chat.health()) === status);
}

export async function startReplica(scope, url, rows = {}) {
  const replica = await createReplica(scope, url, rows);
  await replica.start();
  await healthIs(replica, "SERVING");
  return replica;
}

/** A value for postgres_url that reaches a server through a proxy or a pooler. */
export function urlThrough({ address }, database) {
  return database.url.replace(database.address, address);
}

/** A replica that reaches a database of its own through `link`, a TcpProxy. */
export async function startLinkedReplica(scope, rows) {
  const database = await startPostgres(scope);
  const link = await startProxy(scope, database.port);
  const replica = await startReplica(scope, urlThrough(link, database), rows);
  return { database, link, replica, chat: replica.chat };
}
