import { setTimeout as delay } from "node:timers/promises";
import { StartupError } from "@postroom/shared/startup-error";
import { problemOf } from "@postroom/shared/system-error";
import type { ChatStorage } from "../storage/storage.js";
import { loadNewConf, loadOldConf, placeOf } from "./confs.js";
import { copyAll, type Observer } from "./copy-all.js";
import { MIGRATION_KEY, type MigrationRecord, type Totals } from "./migration-record.js";
import type { Source } from "./source.js";
import { StorageSource } from "./storage-source.js";
import { openSource, openTarget } from "./stores.js";

export interface ConfFiles {
  readonly from: string;
  readonly to: string;
  /** The folder of the shipped defaults. */
  readonly defaultsDir: string;
}

interface Places {
  readonly from: string;
  readonly to: string;
}

export interface Migration extends Places, Totals {
  /** An earlier run had finished, and this one has done nothing. */
  readonly wasDone: boolean;
}

/** Copies a stopped store, whole, into an empty one. After any failure or a kill, another call goes on from there. */
export async function migrate(files: ConfFiles, observer: Observer): Promise<Migration> {
  const oldConf = loadOldConf(files.from, files.defaultsDir);
  const newConf = loadNewConf(files.to, files.defaultsDir);
  const places = { from: placeOf(oldConf), to: placeOf(newConf) };
  if (places.from === places.to)
    throw new StartupError(`${files.from} and ${files.to} name the same store, ${places.from}`);

  const failure = new AbortController();
  const fail = (error: Error): void => failure.abort(error);
  const signal = AbortSignal.any([observer.signal, failure.signal]);
  const source = await openSource(oldConf, fail).catch(cannotUse(`the source, ${places.from}`));
  if (!source) throw new StartupError(`the source does not exist: ${places.from} holds no chat store`);
  try {
    const fingerprint = await fingerprintAtRest(source, places, signal);
    const target = await openTarget(newConf, fail).catch(cannotUse(`the target, ${places.to}`));
    try {
      return await fill(target, source, fingerprint, places, { ...observer, signal });
    } finally {
      await target.close();
    }
  } finally {
    await source.close();
  }
}

async function fingerprintAtRest(source: Source, { from }: Places, signal: AbortSignal): Promise<string> {
  const fingerprint = await source.fingerprint();
  if (fingerprint === undefined) throw new StartupError(`the source is empty: ${from} holds nothing to move`);
  if (source.watchMs === 0) return fingerprint;
  await delay(source.watchMs, undefined, { signal }).catch(() => signal.throwIfAborted());
  if ((await source.fingerprint()) === fingerprint) return fingerprint;
  throw new StartupError(`the source, ${from}, is still being written; stop every replica first`);
}

async function fill(
  target: ChatStorage,
  source: Source,
  fingerprint: string,
  places: Places,
  observer: Observer,
): Promise<Migration> {
  const { from, to } = places;
  const { record, revision } = await claim(target, { from, fingerprint }, to);
  if (record.totals) return { ...places, ...record.totals, wasDone: true };

  const checkAtRest = async (): Promise<void> => {
    if ((await source.fingerprint()) === fingerprint) return;
    throw new StartupError(
      `the source, ${from}, is still being written; stop every replica, ${startOver(to)}`,
    );
  };
  const totals = await copyAll(source, target, observer).catch(async (error: unknown) => {
    // A write to the source can fail the copy in many ways, and is then the cause to name.
    if (!observer.signal.aborted) await checkAtRest();
    throw error;
  });
  await checkAtRest();
  observer.signal.throwIfAborted();
  if (!(await target.records.write(MIGRATION_KEY, { from, fingerprint, totals }, revision)))
    throw new StartupError(`another migration has written to ${to} meanwhile`);
  return { ...places, ...totals, wasDone: false };
}

/** Marks an empty target as this migration's, or finds it so marked. Any other target is refused. */
async function claim(
  target: ChatStorage,
  own: MigrationRecord,
  to: string,
): Promise<{ record: MigrationRecord; revision: number }> {
  if (await isEmpty(target)) await target.records.write(MIGRATION_KEY, own, 0);
  const stored = await target.records.read(MIGRATION_KEY);
  const record = stored?.value as MigrationRecord | undefined;
  const isSameData = record?.fingerprint === own.fingerprint;
  if (!stored || !record || (record.totals && !(isSameData && record.from === own.from))) {
    // A database can have many addresses.
    if ((await new StorageSource(target, 0).fingerprint()) === own.fingerprint)
      throw new StartupError(`${own.from} and ${to} are the same store, or copies of one`);
    throw new StartupError(`the target, ${to}, holds other data; a store can only move to an empty one`);
  }
  if (isSameData) return { record, revision: stored.revision };
  throw new StartupError(`the source has changed since the move from ${record.from} began; ${startOver(to)}`);
}

async function isEmpty(storage: ChatStorage): Promise<boolean> {
  const rooms = await storage.list({ prefix: "", after: "", limit: 1, markers: "all" });
  return rooms.length === 0 && (await storage.records.list("", "", 1)).length === 0;
}

function startOver(target: string): string {
  return `remove the unfinished copy in ${target}, and run this again`;
}

function cannotUse(store: string): (error: unknown) => never {
  return (error) => {
    throw new StartupError(`cannot use ${store}: ${problemOf(error)}`);
  };
}
