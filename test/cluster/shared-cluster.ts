import { afterAll, beforeAll } from "vitest";
import { startPostgres } from "../support/postgres-server.js";
import { Scope } from "../support/scope.js";
import { PATIENT, startReplica } from "./support.js";

/** One database for a file's tests, and two replicas. The array holds their stock clients once the tests start. */
export function useReplicas(rows = {}) {
  const scope = new Scope();
  const chats = [];
  beforeAll(async () => {
    const { url } = await startPostgres(scope);
    const replicas = [1, 2].map(() => startReplica(scope, url, { ...PATIENT, ...rows }));
    for (const { chat } of await Promise.all(replicas)) chats.push(chat);
  });
  afterAll(() => scope.close());
  return chats;
}
