import type { BoardConf } from "../conf.js";
import { entryBytes, RENEWAL_SHARE } from "./batch.js";
import type { Write } from "./journal.js";

/**
 * Says when the roster is to be written again. The record drops its oldest entries whatever they are, so
 * a registration lasts only by staying among the newer ones.
 */
export class Renewal {
  readonly #conf: BoardConf;
  #postBytes = 0;
  #atMs: number | undefined;

  constructor(conf: BoardConf) {
    this.#conf = conf;
  }

  /** Takes note of writes that went in at `revision`. */
  isDueAfter(writes: readonly Write[], revision: number, nowMs: number): boolean {
    // How old the roster of a restored record is, is not known.
    this.#atMs ??= revision === 0 ? nowMs : 0;
    const posts = writes.filter(({ command }) => command.type === "post");
    if (posts.length === 0) return false;
    for (const write of posts) this.#postBytes += entryBytes(write);
    const due =
      this.#postBytes >= this.#conf.retention_bytes_max * RENEWAL_SHARE ||
      nowMs - this.#atMs >= this.#conf.retention_seconds * 1000 * RENEWAL_SHARE;
    if (due) [this.#postBytes, this.#atMs] = [0, nowMs];
    return due;
  }
}
