import { setTimeout as delay } from "node:timers/promises";
import { startTap } from "../broker/tap.js";
import { isOutage } from "../cluster/fault/callers.js";
import { startNats } from "../support/nats-server.js";
import { startBoard } from "./support.js";

const RETRY_PAUSE_MS = 50;
const OUTAGE_MS_MAX = 60_000;

/** Whether a frame from a replica adds an entry to the record of the default session. */
export const isEntry = ({ verb, subject }) =>
  verb === "HPUB" && subject.startsWith("$KV.postroom-board-default.");

/** Two replicas on JetStream, each behind a tap, or the one process that the embedded store has. */
export async function startReplicas(scope, store, rows = {}, broker = {}) {
  if (store === "embedded") return [await startBoard(scope, { store, ...rows })];
  const nats = await startNats(scope, { sync: false, ...broker });
  const startReplica = async () => {
    const tap = await startTap(scope, nats);
    const replica = await startBoard(scope, { store, nats_url: tap.url, ...rows });
    await replica.healthIs("SERVING");
    return { tap, ...replica };
  };
  return Promise.all([startReplica(), startReplica()]);
}

/** Kills a replica at the first frame that `isFatal` picks. The broker gets none from that one on. */
export async function killAt({ tap, service }, isFatal) {
  const passOn = tap.fromClient;
  const { child } = service;
  const links = new Set();
  tap.fromClient = (frame, link) => {
    if (links.size === 0 && !isFatal(frame)) return passOn(frame, link);
    links.add(link);
    child.signal("SIGKILL");
  };
  await child.exited;
  for (const link of links) link.cut();
  tap.fromClient = passOn;
}

/** Sends one request to each replica in turn, from the one at `first`, until one answers. */
export async function persist(replicas, first, method, request, goesOn = () => true) {
  const endMs = Date.now() + OUTAGE_MS_MAX;
  for (let attempts = 1; ; attempts++) {
    const { client } = replicas[(first + attempts - 1) % replicas.length];
    try {
      return { attempts, ...(await client[method](request, { waitForReady: false })) };
    } catch (error) {
      if (error.reason === "TASK_NOT_READY") return { attempts, refusal: error.metadata.cause };
      const mayPass = isOutage(error) || ["STORE_UNAVAILABLE", "OUTCOME_UNKNOWN"].includes(error.reason);
      if (!mayPass || Date.now() > endMs || !goesOn()) throw error;
    }
    await delay(RETRY_PAUSE_MS);
  }
}

/** Every page of a list. */
export async function listed({ client }, method, field, request = {}) {
  const items = [];
  for (let pageToken = ""; ; ) {
    const page = await client[method]({ pageSize: 1000, ...request, pageToken });
    items.push(...page[field]);
    pageToken = page.nextPageToken;
    if (!pageToken) return items;
  }
}
