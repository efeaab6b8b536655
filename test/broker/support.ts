import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { SERVICES } from "../access/support.js";
import { fetchAll, message } from "../chat/support.js";
import { Service } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";

export const SERVICE_NAMES = Object.keys(SERVICES);
/** For tests that wait for a request to time out. */
export const IMPATIENT = { nats_timeout_ms: 1000, nats_probe_ms: 200 };

const BRISK = { nats_retry_ms: 50, nats_probe_ms: 500, nats_timeout_ms: 5000 };

/** What both services can do, on a JetStream store. A place is a room of chat-store or a session of the board. */
class Replica {
  constructor(scope, service) {
    this.service = service;
    this.client = stockClient(scope, SERVICES[service.name], service.address);
  }

  get output() {
    return this.service.child.stdout + this.service.child.stderr;
  }

  /** Waits until `condition` gives true, or the process has ended, which fails with its last words. */
  async eventually(what, condition) {
    const { child } = this.service;
    const ended = child.exited.then(() => true);
    await expect.poll(() => Promise.race([ended, condition()]), { message: what }).toBe(true);
    expect(child.process.exitCode ?? child.process.signalCode, child.stderr).toBeNull();
  }

  healthIs(status) {
    return this.eventually(`health is ${status}`, async () => (await this.client.health()) === status);
  }

  /** Waits for a line of the log that has all of `words`. */
  logs(...words) {
    const hasAll = (line) => words.every((word) => line.includes(word));
    return this.eventually(`the log says ${words}`, () => this.output.split("\n").some(hasAll));
  }

  /** Repeats the `n`th write, as a caller would, until it is stored. */
  store(n, text = `${n}`, place = "default") {
    return this.eventually(`write ${n} is stored`, () => this.write(n, text, place));
  }
}

class ChatReplica extends Replica {
  /** One attempt, which is safe to repeat. It gives true if the text is stored. */
  async write(n, text = `${n}`, room = "default") {
    const append = () => this.client.append(message(room, text, { idempotencyKey: `key ${n}` }));
    await append().catch(async (error) => {
      if (error.reason !== "ROOM_NOT_FOUND") throw error;
      await this.client.openRoom({ room });
      await append();
    });
    return true;
  }

  async texts(room = "default") {
    return (await fetchAll(this.client, room)).map(({ body }) => body.toString());
  }
}

class BoardReplica extends Replica {
  async write(n, text = `${n}`, session = "default") {
    return (await this.client.post({ session, post: { paneId: "w1", text, ts: BigInt(n) } })).durable;
  }

  async texts(session = "default") {
    return (await this.client.listPosts({ session, limit: 1000 })).posts.map(({ text }) => text);
  }
}

/** A replica of the named service that is not yet started. */
export async function replicaOf(scope, name, url, rows = {}) {
  const [Kind, own] = name === "board" ? [BoardReplica, { upkeep_ms: 50 }] : [ChatReplica, {}];
  const all = { store: "jetstream", nats_url: url, ...BRISK, ...own, ...rows };
  return new Kind(scope, await Service.create(scope, name, all));
}

/** A replica that is listening, whatever its health. */
export async function listening(scope, name, url, rows = {}) {
  const replica = await replicaOf(scope, name, url, rows);
  await replica.service.start();
  return replica;
}

export async function serving(scope, name, url, rows = {}) {
  const replica = await listening(scope, name, url, rows);
  await replica.healthIs("SERVING");
  return replica;
}

/** The one line that a service prints as it refuses to start. */
export async function refusedStart(scope, name, url, rows = {}) {
  const child = (await replicaOf(scope, name, url, rows)).service.spawn();
  await expect.poll(() => child.process.exitCode, { message: "the start is refused" }).toBe(1);
  await child.exited;
  expect(child.stderr.trimEnd().split("\n")).toHaveLength(1);
  return child.stderr;
}

export function urlOf(...doors) {
  return doors.map((door) => door.url ?? `nats://${door.address}`).join();
}

/** Conf lines that put every client in one account, which has these JetStream limits. */
export function accountWith(limits) {
  const account = `jetstream { ${limits} }, users: [{ user: postroom, password: sesame }]`;
  return [`accounts { tenant { ${account} } }`, "no_auth_user: postroom"];
}

/** Replaces some of a running broker's conf, and has the broker read it again. */
export async function reload(broker, from, to) {
  const file = join(broker.dir, "nats.conf");
  const reloads = () => broker.child.stderr.split("Reloaded server configuration").length;
  const before = reloads();
  writeFileSync(
    file,
    readFileSync(file, "utf8").replace(from, () => to),
  );
  broker.child.signal("SIGHUP");
  await expect.poll(reloads, { message: "the broker has reloaded" }).toBeGreaterThan(before);
}
