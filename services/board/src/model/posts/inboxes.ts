import { fold } from "@postroom/shared/fold";
import { personaIn } from "../agents/addressing.js";
import type { Agent } from "../agents/agent.js";
import type { Post } from "../post.js";
import { type OrdinalList, OrdinalLists, type PackedLists, placeAfter } from "./ordinal-lists.js";
import type { IndexedThread } from "./outline.js";

export type Recipient = Pick<Agent, "paneId" | "persona" | "personaAfter">;

export type PackedInboxes = PackedLists[];

/** Expired ordinals are cleared out once they are this share of the rest, so that each costs little. */
const EXPIRED_SHARE = 1 / 8;

/**
 * The ordinals of the posts for each pane. A post is sorted into lists as it arrives, so counting and reading
 * an inbox take a binary search, however many posts are stored. A pane can change its persona, so the posts
 * for a persona are listed apart, and joined to a pane's own when they are asked for.
 */
export class Inboxes {
  /** Others' posts that name the pane, or reply in a thread that it follows. */
  readonly #byPane = new OrdinalLists();
  /** The posts that name a persona, and no pane by another name. */
  readonly #byPersona = new OrdinalLists();
  /** For a pane and a persona, those of the persona's posts that the pane wrote, or has in its own list. */
  readonly #surplus = new OrdinalLists();
  readonly #all = [this.#byPane, this.#byPersona, this.#surplus];
  #floor = 0;
  #clearedFloor = 0;
  #lastOrdinal = 0;

  get bytes(): number {
    return this.#all.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** Posts must come in order of ordinal. `thread` is given if the post is a reply in it. */
  add(post: Post, thread: IndexedThread | undefined): void {
    const { ordinal, paneId: author } = post;
    const persona = personaIn(post);
    const deliver = (paneId: string): void => {
      if (paneId === "" || paneId === author) return;
      this.#byPane.add(paneId, ordinal);
      if (persona !== "") this.#surplus.add(pairOf(paneId, persona), ordinal);
    };
    this.#lastOrdinal = ordinal;
    deliver(post.toPaneId);
    post.toPaneIds.forEach(deliver);
    post.reached.forEach(deliver);
    deliver(thread?.starter ?? "");
    thread?.followers?.forEach(deliver);
    if (persona === "") return;
    this.#byPersona.add(persona, ordinal);
    this.#surplus.add(pairOf(author, persona), ordinal);
  }

  /** Notes that the record has dropped the posts before `floor`. */
  raiseFloor(floor: number): void {
    this.#floor = floor;
    if (floor - this.#clearedFloor <= (this.#lastOrdinal - floor) * EXPIRED_SHARE) return;
    for (const lists of this.#all) lists.dropBefore(floor);
    this.#clearedFloor = floor;
  }

  count(recipient: Recipient, after: number): number {
    const { own, shared, surplus } = this.#listsOf(recipient);
    const from = Math.max(after, this.#floor - 1);
    const sharedFrom = Math.max(from, recipient.personaAfter);
    return own.countAfter(from) + shared.countAfter(sharedFrom) - surplus.countAfter(sharedFrom);
  }

  /** The first `count` ordinals past `after`, in order. With `thread`, only those of its posts. */
  first(recipient: Recipient, after: number, count: number, thread?: IndexedThread): number[] {
    const { own, shared, surplus } = this.#listsOf(recipient);
    const from = Math.max(after, this.#floor - 1);
    const sharedFrom = Math.max(from, recipient.personaAfter);
    const isShared = (ordinal: number): boolean =>
      ordinal > sharedFrom && shared.has(ordinal) && !surplus.has(ordinal);
    if (thread) {
      const later = thread.ordinals.slice(placeAfter(thread.ordinals, from));
      return firstOf(later, count, (ordinal) => own.has(ordinal) || isShared(ordinal));
    }
    const found = [...firstOf(own.after(from), count), ...firstOf(shared.after(sharedFrom), count, isShared)];
    return found.sort((a, b) => a - b).slice(0, count);
  }

  pack(after: number, through: number): PackedInboxes {
    return this.#all.map((lists) => lists.pack(after, through));
  }

  /** Spans must come in order. */
  unpack(packed: PackedInboxes, through: number): void {
    for (const [place, lists] of this.#all.entries()) lists.unpack(packed[place] ?? []);
    this.#lastOrdinal = through;
  }

  #listsOf({ paneId, persona }: Recipient): Record<"own" | "shared" | "surplus", OrdinalList> {
    const folded = fold(persona);
    return {
      own: this.#byPane.get(paneId),
      shared: this.#byPersona.get(folded),
      surplus: this.#surplus.get(pairOf(paneId, folded)),
    };
  }
}

function pairOf(paneId: string, persona: string): string {
  return JSON.stringify([paneId, persona]);
}

function firstOf(ordinals: Iterable<number>, count: number, fits = (_: number) => true): number[] {
  const found: number[] = [];
  for (const ordinal of ordinals) if (fits(ordinal) && found.push(ordinal) >= count) break;
  return found;
}
