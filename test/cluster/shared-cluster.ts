import { afterAll, beforeAll } from "vitest";
import { startCluster } from "../support/nats-cluster.js";
import { Scope } from "../support/scope.js";
import { PATIENT, startReplica } from "./support.js";

/**
 * One cluster for a file's tests, and two replicas, each on a different broker. The array holds their
 * stock clients once the tests start.
 */
export function useReplicas(rows = {}) {
  const scope = new Scope();
  const chats = [];
  beforeAll(async () => {
    const { servers } = await startCluster(scope);
    const start = ({ url }) => startReplica(scope, url, { ...PATIENT, nats_replicas: 3, ...rows });
    for (const { chat } of await Promise.all(servers.slice(0, 2).map(start))) chats.push(chat);
  });
  afterAll(() => scope.close());
  return chats;
}
