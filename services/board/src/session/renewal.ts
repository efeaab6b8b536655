import type { BoardConf } from "../conf.js";
import { RENEWAL_SHARE } from "./batch.js";

/**
 * Says when the roster is to be written again. The record drops its oldest entries whatever they are, so
 * a registration lasts only by staying among the newer ones.
 */
export class Renewal {
  readonly #conf: BoardConf;
  /** Undefined at first, since the age of a restored roster is not known. */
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

  done(postBytes: number, atMs: number): void {
    this.#last = { postBytes, atMs };
  }
}
