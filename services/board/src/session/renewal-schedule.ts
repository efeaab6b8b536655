import type { BoardConf } from "../conf.js";

/** The roster is written again each time this share of retention_seconds or retention_bytes_max has passed. */
export const RENEWAL_SHARE = 1 / 4;

/**
 * Says when the roster is to be written again. The record drops its oldest entries of any kind, so a
 * registration would be lost unless it were rewritten from time to time.
 */
export class RenewalSchedule {
  readonly #conf: BoardConf;
  /** Undefined at first. The age of a restored roster is not known, so its renewal is due at once. */
  #last: { readonly postBytes: number; readonly atMs: number } | undefined;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  isDue(postBytes: number, nowMs: number): boolean {
    const { retention_bytes_max, retention_seconds } = this.#conf;
    return (
      !this.#last ||
      postBytes - this.#last.postBytes >= retention_bytes_max * RENEWAL_SHARE ||
      nowMs - this.#last.atMs >= retention_seconds * 1000 * RENEWAL_SHARE
    );
  }

  /** Counts the time and the bytes to the next renewal from here. */
  restart(postBytes: number, atMs: number): void {
    this.#last = { postBytes, atMs };
  }
}
