import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";
import type { Logger } from "pino";
import { checkFormat, type Format, stampOf } from "./format.js";

/** What a place records about the format of its data. */
export interface FormatRecord {
  /** Exactly "name/version", which is what every release can parse. */
  readonly stamp: string;
  /** Only while an upgrade is unfinished: the last version whose step has finished. */
  readonly finishedVersion?: number | undefined;
}

/** A place that holds a stamp, such as a store folder or a stream. */
export interface StampedPlace {
  /** As an error or a log line names it: "the stream X". */
  readonly name: string;
  /** Undefined if the place is new. */
  read(): Promise<FormatRecord | undefined>;
  /** Replaces both fields at once, and resolves when that is durable. */
  write(record: FormatRecord): Promise<void>;
}

/**
 * Brings data from the version before to its own, and resolves when its writes are durable. It must be
 * safe to run again from the start, after all or any part of it. Each call of `report` is a log line.
 */
export type UpgradeStep<Data> = (data: Data, report: (done: number, total: number) => void) => Promise<void>;

export interface UpgradePlan<Data> {
  /** By the version that each leads to. A version that can use the older data as it is needs no step. */
  readonly steps?: Readonly<Record<number, UpgradeStep<Data>>>;
  readonly log?: Pick<Logger, "info">;
}

/**
 * Brings a place to `format`: it stamps a new one, upgrades an older one, and refuses any other.
 *
 * The stamp rises before a step touches the data, so an older release never uses half-upgraded data. Each
 * finished step is recorded, so the next start resumes an upgrade that was killed. This takes no lock:
 * where replicas share a place, they must take turns at it.
 */
export async function upgrade<Data>(
  place: StampedPlace,
  format: Format,
  data: Data,
  { steps = {}, log }: UpgradePlan<Data> = {},
): Promise<void> {
  const stamp = stampOf(format);
  const found = await place.read();
  if (!found) return place.write({ stamp });
  const from = finishedVersionOf(found, format, place.name);
  if (from === format.version) return;

  const fields = { place: place.name, format: format.name, from, to: format.version };
  log?.info(fields, "upgrading the stored format");
  await place.write({ stamp, finishedVersion: from });
  for (let version = from + 1; version <= format.version; version++) {
    await steps[version]?.(data, (done, total) => {
      log?.info({ ...fields, step: version, done, total }, "upgrade in progress");
    });
    // A newer release may have raised the stamp during the step, and a stamp must never fall.
    checkFormat(format, (await place.read())?.stamp ?? stamp, place.name);
    await place.write(version < format.version ? { stamp, finishedVersion: version } : { stamp });
  }
  log?.info(fields, "upgraded the stored format");
}

function finishedVersionOf({ stamp, finishedVersion }: FormatRecord, format: Format, place: string): number {
  checkFormat(format, stamp, place);
  const stamped = Number(stamp.slice(format.name.length + 1));
  const finished = finishedVersion ?? stamped;
  if (Number.isInteger(finished) && finished >= 0 && finished <= stamped) return finished;
  throw new StartupError(printable(`${place} has a damaged record of its upgrade to ${stamp}`));
}
