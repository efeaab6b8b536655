import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import pLimit from "p-limit";
import type { ChatConf } from "../conf.js";
import type { ChatStorage, Unlock } from "../storage/storage.js";

/** Far from the limit, a member's joins go ahead together. That is safe for up to this many busy replicas. */
const REPLICAS_MAX = 16;
const COUNTS_AT_ONCE = 256;

/** The joins of one member that are under way in this process. */
interface Joins {
  readonly count: number;
  /** Resolves when they have all ended. */
  readonly ended: Promise<unknown>;
}

const NO_JOINS: Joins = { count: 0, ended: Promise.resolve() };

/**
 * Holds members to inbox_rooms_max. No room's compare-and-set can, since an inbox spans rooms. So close to
 * the limit a member's joins take turns, and each counts the inbox afresh.
 */
export class InboxLimit {
  readonly #storage: ChatStorage;
  readonly #limit: number;
  readonly #joins = new Map<string, Joins>();

  constructor(storage: ChatStorage, conf: ChatConf) {
    this.#storage = storage;
    this.#limit = conf.inbox_rooms_max;
  }

  /** Runs `join`, which adds `room` to the inboxes of `members`, unless one of those inboxes is full. */
  async admit<Result>(
    members: readonly string[],
    room: string,
    join: () => Promise<Result>,
  ): Promise<Result> {
    let end = (): void => {};
    const ended = new Promise<void>((resolve) => {
      end = resolve;
    });
    const earlier = new Map(members.map((member) => [member, this.#begin(member, ended)]));
    const unlocks: Unlock[] = [];
    try {
      const close = await this.#closeToLimit(earlier);
      await Promise.all(close.map((member) => earlier.get(member)?.ended));
      // Every replica locks in the same order, so that two imports never wait for each other.
      for (const member of close.sort()) {
        if (this.#storage.lockInbox) unlocks.push(await this.#storage.lockInbox(member));
        await this.#refuseIfFull(member, room);
      }
      return await join();
    } finally {
      await Promise.all(unlocks.map((unlock) => unlock()));
      for (const member of earlier.keys()) this.#end(member);
      end();
    }
  }

  /** Gives the joins that were under way already. */
  #begin(member: string, ended: Promise<void>): Joins {
    const earlier = this.#joins.get(member) ?? NO_JOINS;
    this.#joins.set(member, { count: earlier.count + 1, ended: earlier.ended.then(() => ended) });
    return earlier;
  }

  #end(member: string): void {
    const { count, ended } = this.#joins.get(member) ?? NO_JOINS;
    if (count > 1) this.#joins.set(member, { count: count - 1, ended });
    else this.#joins.delete(member);
  }

  async #closeToLimit(earlier: ReadonlyMap<string, Joins>): Promise<string[]> {
    const replicas = this.#storage.lockInbox ? REPLICAS_MAX : 1;
    const close = await pLimit(COUNTS_AT_ONCE).map(earlier, async ([member, { count }]) =>
      (await this.#storage.inboxExceeds(member, this.#limit - (count + 1) * replicas)) ? [member] : [],
    );
    return close.flat();
  }

  async #refuseIfFull(member: string, room: string): Promise<void> {
    if (!(await this.#storage.inboxExceeds(member, this.#limit - 1))) return;
    if (await this.#storage.inboxHas(member, room)) return;
    const problem = `the inbox of ${quote(member)} is full: ListInbox shows its rooms, and LeaveRoom frees a place`;
    throw limitReached("inbox_rooms_max", this.#limit, problem);
  }
}
