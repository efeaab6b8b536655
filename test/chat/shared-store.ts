import { afterAll, beforeAll } from "vitest";
import { PATIENT, startReplica } from "../cluster/support.js";
import { Scope } from "../support/scope.js";
import { startChat } from "./support.js";

/**
 * One store for the tests of a `describe`. Once they start, the result has the stock clients `here` and
 * `there`, which on PostgreSQL call different replicas, and their `addresses`.
 */
export function useStore(store, rows = {}) {
  const scope = new Scope();
  const shared = {};
  beforeAll(async () => {
    const all = { ...PATIENT, ...rows };
    const { database, service, chat } = await startChat(scope, store, all);
    const other = database
      ? await startReplica(scope, database.url, all)
      : { chat, address: service.address };
    Object.assign(shared, {
      database,
      service,
      here: chat,
      there: other.chat,
      addresses: [service.address, other.address],
    });
  });
  afterAll(() => scope.close());
  return shared;
}
