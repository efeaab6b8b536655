import { setTimeout as delay } from "node:timers/promises";
import type { Host } from "@postroom/server/service";
import { isRefusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";
import type { ChatStorage } from "../storage/storage.js";

export const MIGRATION_KEY = "migration";
const RETRY_MS = 100;

/** What a store keeps of the migration that filled it. It is the first thing written there. */
export interface MigrationRecord {
  /** Where the source was. */
  readonly from: string;
  /** The source's, when the migration began. */
  readonly fingerprint: string;
  /** Set once all is copied and checked. */
  readonly totals?: Totals;
}

export interface Totals {
  rooms: number;
  /** Of destroyed rooms. */
  markers: number;
  messages: number;
  bodyBytes: number;
  records: number;
  /** The rooms and records that were left out as damaged, and the rooms that are known to have lost writes. */
  problems: number;
}

export async function refuseIfHalfMoved(storage: ChatStorage): Promise<void> {
  const record = (await storage.records.read(MIGRATION_KEY))?.value as MigrationRecord | undefined;
  if (!record || record.totals) return;
  const problem = `this store holds only a part of ${record.from}; run postroom chat migrate again to finish the move`;
  throw new StartupError(printable(problem));
}

/**
 * Keeps a server from serving a half-moved store: it closes the store and throws. A store that is away is asked until
 * it answers or `closing` aborts, and the process is then stopped instead.
 */
export async function guardAgainstHalfMoved(
  storage: ChatStorage,
  host: Host,
  closing: AbortSignal,
): Promise<void> {
  const answered = (): Promise<boolean> =>
    refuseIfHalfMoved(storage).then(
      () => true,
      (error: unknown) => (isRefusal(error, "STORE_UNAVAILABLE") ? false : Promise.reject(error)),
    );
  const keepAsking = async (): Promise<void> => {
    do await delay(RETRY_MS, undefined, { signal: closing });
    while (!(await answered()));
  };
  try {
    if (!(await answered())) keepAsking().catch((error: Error) => closing.aborted || host.fail(error));
  } catch (error) {
    await storage.close();
    throw error;
  }
}
