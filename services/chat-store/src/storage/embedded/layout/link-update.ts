import { bodyKey } from "../../../rules/links.js";
import { unlessDamaged } from "../../damage.js";
import { andThen, orElse } from "../../eventual.js";
import type { JsonMap } from "./json-map.js";
import {
  bucketKey,
  countsKey,
  type Item,
  LIST,
  type LinkCounts,
  type Linking,
  ownKey,
  untrimmed,
} from "./link-entries.js";

/** What an update does to one message's counts. */
interface CountChange {
  /** Rising. */
  readonly newReplies: number[];
  readonly goneReplies: Set<number>;
  /** By `bodyKey`. */
  readonly reactions: Map<string, number>;
  lastEditSeq?: number;
}

/**
 * Changes to the link index that readers see all at once, or not at all. Each entry is read and written once. A
 * damaged entry is left as it is, so that it stays unreadable.
 */
export class LinkUpdate {
  readonly #counts: JsonMap<readonly LinkCounts[]>;
  readonly #lists: JsonMap<readonly Item[]>;
  readonly #firstSeq: number;
  /** By key. A damaged one is undefined. */
  readonly #newLists = new Map<string, Item[] | undefined>();
  /** By seq. */
  readonly #changes = new Map<number, CountChange>();

  constructor(counts: JsonMap<readonly LinkCounts[]>, lists: JsonMap<readonly Item[]>, firstSeq: number) {
    this.#counts = counts;
    this.#lists = lists;
    this.#firstSeq = firstSeq;
  }

  /** Takes each message once, in the order of the log. */
  async add({
    seq,
    sender,
    body,
    silent,
    replacesSeq,
    parentSeq,
    reactsToSeq,
    mentions,
  }: Linking): Promise<void> {
    if (parentSeq > 0) {
      await this.#put(bucketKey(LIST.replies(parentSeq), seq), [seq]);
      this.#changeOf(parentSeq).newReplies.push(seq);
    }
    if (reactsToSeq > 0) await this.#put(bucketKey(LIST.reactions(reactsToSeq), seq), [seq]);
    if (reactsToSeq >= this.#firstSeq) {
      await this.#put(ownKey(reactsToSeq, sender), [seq, bodyKey(body), reactsToSeq]);
      this.#countReaction(reactsToSeq, body, 1);
    }
    for (const member of mentions) {
      if (member !== sender)
        await this.#put(bucketKey(LIST.mentions(member), seq), [seq, silent ? 1 : 0, replacesSeq]);
    }
  }

  /** Takes a message that has been added. A repeat changes nothing. */
  async delete({ seq, sender, body, parentSeq, reactsToSeq, mentions }: Linking): Promise<void> {
    if (parentSeq > 0 && (await this.#take(bucketKey(LIST.replies(parentSeq), seq), seq))) {
      await this.#put(bucketKey(LIST.deletedReplies(parentSeq), seq), [seq]);
      this.#changeOf(parentSeq).goneReplies.add(seq);
    }
    if (reactsToSeq >= this.#firstSeq && (await this.#take(ownKey(reactsToSeq, sender), seq)))
      this.#countReaction(reactsToSeq, body, -1);
    for (const member of mentions) await this.unmention(member, seq);
  }

  async erase(message: Linking): Promise<void> {
    await this.delete(message);
    const { seq, reactsToSeq } = message;
    if (reactsToSeq > 0) await this.#take(bucketKey(LIST.reactions(reactsToSeq), seq), seq);
  }

  edit(originalSeq: number, editSeq: number): void {
    this.#changeOf(originalSeq).lastEditSeq = editSeq;
  }

  async unmention(member: string, seq: number): Promise<void> {
    await this.#take(bucketKey(LIST.mentions(member), seq), seq);
  }

  async finish(): Promise<void> {
    const newCounts = new Map<string, LinkCounts[] | undefined>();
    for (const [seq, change] of this.#changes) {
      if (seq < this.#firstSeq) continue;
      const key = countsKey(seq);
      const entry = newCounts.has(key)
        ? newCounts.get(key)
        : await orElse(
            andThen(this.#counts.get(key), (found) => found ?? []),
            unlessDamaged,
          );
      newCounts.set(key, entry && (await this.#entryAfter(entry, seq, change)));
    }
    store(this.#lists, this.#newLists);
    store(this.#counts, newCounts);
  }

  async #entryAfter(entry: readonly LinkCounts[], seq: number, change: CountChange): Promise<LinkCounts[]> {
    const { newReplies, goneReplies, reactions } = change;
    const [, repliesBefore, lastBefore, bodies, editBefore] = entry.find(([held]) => held === seq) ?? [
      seq,
      0,
      0,
      [],
      0,
    ];
    const lastReplySeq =
      newReplies.findLast((reply) => !goneReplies.has(reply)) ??
      (goneReplies.has(lastBefore)
        ? ((await this.#lastReplyLeft(seq, lastBefore, goneReplies).catch(unlessDamaged)) ?? lastBefore)
        : lastBefore);
    for (const [body, count] of bodies) reactions.set(body, (reactions.get(body) ?? 0) + count);
    const left = [...reactions].filter(([, count]) => count > 0).sort(([a], [b]) => (a < b ? -1 : 1));
    const replyCount = repliesBefore + newReplies.length - goneReplies.size;
    const others = entry.filter(([held]) => held !== seq && held >= this.#firstSeq);
    const { lastEditSeq = editBefore } = change;
    if (replyCount + left.length + lastEditSeq === 0) return others;
    return [...others, [seq, replyCount, lastReplySeq, left, lastEditSeq]];
  }

  async #lastReplyLeft(parentSeq: number, lastBefore: number, gone: ReadonlySet<number>): Promise<number> {
    const list = LIST.replies(parentSeq);
    for await (const [, items] of this.#lists.walk(list, `${bucketKey(list, lastBefore)}\0`, true)) {
      const left = items.findLast(([seq]) => !gone.has(seq));
      if (left) return left[0];
    }
    return 0;
  }

  #countReaction(targetSeq: number, body: Uint8Array, added: number): void {
    const { reactions } = this.#changeOf(targetSeq);
    const key = bodyKey(body);
    reactions.set(key, (reactions.get(key) ?? 0) + added);
  }

  #changeOf(seq: number): CountChange {
    const change = this.#changes.get(seq) ?? { newReplies: [], goneReplies: new Set(), reactions: new Map() };
    this.#changes.set(seq, change);
    return change;
  }

  async #put(key: string, item: Item): Promise<void> {
    const items = await this.#list(key);
    items?.splice(items.findLastIndex(([seq]) => seq < item[0]) + 1, 0, item);
  }

  /** Gives whether the entry had the seq. */
  async #take(key: string, seq: number): Promise<boolean> {
    const items = await this.#list(key);
    const at = items?.findIndex(([held]) => held === seq) ?? -1;
    if (at >= 0) items?.splice(at, 1);
    return at >= 0;
  }

  async #list(key: string): Promise<Item[] | undefined> {
    if (!this.#newLists.has(key)) {
      const kept = (items: readonly Item[] = []): Item[] => untrimmed(key, items, this.#firstSeq);
      this.#newLists.set(key, await orElse(andThen(this.#lists.get(key), kept), unlessDamaged));
    }
    return this.#newLists.get(key);
  }
}

function store<Value>(map: JsonMap<readonly Value[]>, entries: Map<string, Value[] | undefined>): void {
  for (const [key, values] of entries) {
    if (values?.length === 0) map.delete(key);
    else if (values) map.set(key, values);
  }
}
