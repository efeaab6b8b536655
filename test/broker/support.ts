import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BoardService } from "@postroom/contracts/board";
import { expect } from "vitest";
import { Service } from "../support/service.js";
import { stockClient } from "../support/stock-client.js";

/** For tests that wait for a request to time out. */
export const IMPATIENT = { nats_timeout_ms: 1000, nats_probe_ms: 200 };

const BRISK = { nats_retry_ms: 50, nats_probe_ms: 500, nats_timeout_ms: 5000, upkeep_ms: 50 };

/** A board on a JetStream store. */
class Replica {
  constructor(scope, service) {
    this.service = service;
    this.client = stockClient(scope, BoardService, service.address);
  }

  get output() {
    return this.service.child.stdout + this.service.child.stderr;
  }

  /** Waits until `condition` gives true, or the process has ended, which fails with its last words. */
  async eventually(what, condition) {
    const { child } = this.service;
    const ended = child.exited.then(() => true);
    await expect.poll(() => Promise.race([ended, condition()]), { message: what }).toBe(true);
    expect(child.outcome, child.stderr).toBeUndefined();
  }

  healthIs(status) {
    return this.eventually(`health is ${status}`, async () => (await this.client.health()) === status);
  }

  /** Waits for a line of the log that has all of `words`. */
  logs(...words) {
    const hasAll = (line) => words.every((word) => line.includes(word));
    return this.eventually(`the log says ${words}`, () => this.output.split("\n").some(hasAll));
  }

  /** One attempt, which is safe to repeat. It gives true if the text is stored. */
  async write(n, text = `${n}`, session = "default") {
    return (await this.client.post({ session, post: { paneId: "w1", text, ts: BigInt(n) } })).durable;
  }

  async texts(session = "default") {
    return (await this.client.listPosts({ session, limit: 1000 })).posts.map(({ text }) => text);
  }

  /** Repeats the `n`th write, as a caller would, until it is stored. */
  store(n, text = `${n}`, session = "default") {
    return this.eventually(`write ${n} is stored`, () => this.write(n, text, session));
  }
}

/** A replica that is not yet started. */
async function replicaOf(scope, url, rows) {
  const all = { store: "jetstream", nats_url: url, ...BRISK, ...rows };
  return new Replica(scope, await Service.create(scope, "board", all));
}

/** A replica that is listening, whatever its health. */
export async function listening(scope, url, rows = {}) {
  const replica = await replicaOf(scope, url, rows);
  await replica.service.start();
  return replica;
}

export async function serving(scope, url, rows = {}) {
  const replica = await listening(scope, url, rows);
  await replica.healthIs("SERVING");
  return replica;
}

/** The one line that a board prints as it refuses to start. */
export async function refusedStart(scope, url, rows = {}) {
  const child = (await replicaOf(scope, url, rows)).service.spawn();
  await expect.poll(() => child.outcome, { message: "the start is refused" }).toBe(1);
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
