import { hash } from "node:crypto";
import { API_CODE, failedWith } from "@postroom/broker/error";
import { findMessage } from "@postroom/broker/jetstream/reads";
import type { Connection } from "@postroom/broker/link/connection";
import type { Appended, Entry, Sequel, Snapshot } from "../record.js";
import { Bucket, type Shared } from "./bucket.js";
import { bucketOf, streamOf, subjectOf } from "./layout.js";

interface LastEntry {
  readonly revision: number;
  /** Undefined if the entry had already expired. */
  readonly digest: string | undefined;
  /** The connection through which it was last seen. */
  readonly seenOn: Connection;
}

/**
 * A bucket that notices a restore of the brokers, after which other entries can stand at the revisions that
 * were read. A restore breaks the connection, so each new one is first asked for the last entry known here.
 * If that differs, writes and catching up fail until the record has been read whole.
 */
export class GuardedBucket extends Bucket {
  readonly #shared: Shared;
  readonly #name: string;
  #last: LastEntry | undefined;

  constructor(shared: Shared, session: string) {
    super(shared, session);
    this.#shared = shared;
    this.#name = bucketOf(session);
  }

  override async restore(): Promise<Snapshot> {
    const connection = await this.#shared.connection();
    const snapshot = await super.restore();
    await this.#remember(connection, snapshot.revision);
    return snapshot;
  }

  override async since(revision: number): Promise<Sequel | undefined> {
    const connection = await this.#shared.connection();
    if (!(await this.#isUnchanged(connection))) return undefined;
    const news = await super.since(revision);
    if (news && news.revision !== revision) await this.#remember(connection, news.revision);
    return news;
  }

  override async append(revision: number, entries: readonly Entry[], head: number): Promise<Appended> {
    const connection = await this.#shared.connection();
    if (!(await this.#isUnchanged(connection))) return { count: 0, revision };
    const appended = await super.append(revision, entries, head);
    const last = entries[appended.count - 1];
    if (last) this.#last = { revision: appended.revision, digest: digestOf(last.value), seenOn: connection };
    return appended;
  }

  async #isUnchanged(connection: Connection): Promise<boolean> {
    const last = this.#last;
    if (!last || last.seenOn === connection) return true;
    if ((await this.#digestAt(connection, last.revision)) !== last.digest) return false;
    this.#last = { ...last, seenOn: connection };
    return true;
  }

  async #remember(connection: Connection, revision: number): Promise<void> {
    this.#last = { revision, digest: await this.#digestAt(connection, revision), seenOn: connection };
  }

  async #digestAt(connection: Connection, seq: number): Promise<string | undefined> {
    if (seq === 0) return undefined;
    const selector = { seq, next_by_subj: subjectOf(this.#name, ">") };
    const message = await findMessage(connection, streamOf(this.#name), selector).catch((error: unknown) => {
      if (!failedWith(error, API_CODE.noStream)) throw error;
    });
    return message && message.seq === seq ? digestOf(message.data) : undefined;
  }
}

/** Every value holds the unique id of its write, so no two entries have the same digest. */
function digestOf(value: Uint8Array): string {
  return hash("sha1", value, "base64");
}
