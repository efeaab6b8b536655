import { mayHaveLinks, NO_LINKS } from "../../../rules/links.js";
import type { Links } from "../../../rules/room.js";
import { OutdatedView } from "../../outdated-view.js";
import type { HistoryPage, TimelineRange } from "../../room-view.js";
import type { Commit } from "./commit.js";
import { ErasedMentions } from "./erased-mentions.js";
import { LinkIndex } from "./link-index.js";
import { LinkedSeqs } from "./linked-seqs.js";
import type { RowLog } from "./row-log.js";
import type { SeqBitmap } from "./seq-bitmap.js";
import type { NewEntry, Table } from "./table.js";
import { readTimeline, type TimelineParts } from "./timeline.js";

interface Parts {
  readonly room: TimelineParts["room"];
  readonly table: Table;
  readonly rows: RowLog;
  readonly deleted: SeqBitmap;
  readonly erased: SeqBitmap;
}

/**
 * What a stored room knows from its messages' links and mentions. See `RoomView` for the reads. Each index is made
 * only once the room's counters say that it may hold something.
 */
export class RoomLinks {
  readonly #parts: Parts;
  #linked: LinkedSeqs | undefined;
  #index: LinkIndex | undefined;
  #erasedMentions: ErasedMentions | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  timeline(range: TimelineRange, bytesMax: number): Promise<HistoryPage> {
    const { room, rows, deleted, erased } = this.#parts;
    const partsNow = (): TimelineParts => ({
      room,
      rows,
      deleted: room.state.deletedCount > 0 ? deleted : undefined,
      erased: room.state.erasedCount > 0 ? erased : undefined,
      erasedMentions: this.erasedMentions(),
      linked: this.#linkedSeqs(),
      links: this.index(),
    });
    return readTimeline(partsNow, range, bytesMax);
  }

  async links(seqs: readonly number[]): Promise<Links[]> {
    const { room, rows } = this.#parts;
    if (seqs.some((seq) => seq < room.state.firstSeq)) throw new OutdatedView(room.name, "trimmed");
    return this.#linkedSeqs()?.linksOf(seqs, rows.picker()) ?? seqs.map(() => NO_LINKS);
  }

  /** Undefined if no row can hold a mention that is erased. */
  erasedMentions(): ErasedMentions | undefined {
    const { room, table } = this.#parts;
    const { lastMentionSeq, erasures, scrubbed } = room.state;
    if (lastMentionSeq === 0 || erasures <= scrubbed) return undefined;
    this.#erasedMentions ??= new ErasedMentions(room.name, table);
    return this.#erasedMentions;
  }

  /** The room must be in the commit's state. */
  add(commit: Commit): void {
    this.#linkedSeqs()?.add(commit);
    this.index()?.add(commit);
    const unmentioned = commit.details?.unmentioned;
    if (unmentioned) this.erasedMentions()?.add(unmentioned, commit.state.version);
  }

  /** Adds the entries of the commits so far. Call the result once the table has them. */
  async checkpoint(entries: NewEntry[]): Promise<() => void> {
    const parts = [this.#linked, this.#index, this.#erasedMentions];
    const steps = await Promise.all(parts.map((part) => part?.checkpoint(entries)));
    return () => {
      for (const step of steps) step?.();
    };
  }

  #linkedSeqs(): LinkedSeqs | undefined {
    const { room, table } = this.#parts;
    if (!mayHaveLinks(room.state)) return undefined;
    this.#linked ??= new LinkedSeqs(room.name, table);
    return this.#linked;
  }

  /** Undefined if the room has no reply, reaction or mention. */
  index(): LinkIndex | undefined {
    const { room, table, rows, deleted } = this.#parts;
    const { replyCount, reactionCount, lastMentionSeq } = room.state;
    if (replyCount + reactionCount + lastMentionSeq === 0) return undefined;
    this.#index ??= new LinkIndex(room, table, rows, deleted);
    return this.#index;
  }
}
