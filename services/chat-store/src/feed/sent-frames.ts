import { invalidField } from "@postroom/shared/refusal";
import type { Bookmark } from "./bookmark.js";
import type { Stretch } from "./pending-rooms.js";

interface SentFrame {
  readonly room: string;
  /** Where the group is in the room after this frame. */
  readonly bookmark: Bookmark;
  readonly messageCount: number;
  /** What had all been sent with this frame and those before it. */
  stretch: Stretch | undefined;
}

export interface Progress {
  /** Stores bookmarks. */
  save(bookmarks: ReadonlyMap<string, Bookmark>): Promise<void>;
  /** All of a stretch is now behind stored bookmarks. Never rejects. */
  raise(stretch: Stretch): Promise<void>;
}

/**
 * The frames that one worker was sent and has not committed, numbered from 1. Remembering them here keeps a
 * position small, however many rooms it covers.
 */
export class SentFrames {
  readonly groupId: string;
  readonly #progress: Progress;
  readonly #frames: SentFrame[] = [];
  /** Each room's newest frame among those. */
  readonly #newest = new Map<string, SentFrame>();
  #committed = 0;
  #lastCommit: Promise<unknown> = Promise.resolve();
  /** When a commit last came, even one that moved nothing, or else when the oldest of the frames was sent. */
  #waitingSinceMs = 0;
  onCommit: (() => void) | undefined;

  constructor(groupId: string, progress: Progress) {
    this.groupId = groupId;
    this.#progress = progress;
  }

  /** The number of the last frame that is committed. */
  get committed(): number {
    return this.#committed;
  }

  get uncommitted(): number {
    return this.#frames.length;
  }

  /** How long there have been frames to commit, and no commit. */
  get waitedMs(): number {
    return this.#frames.length > 0 ? performance.now() - this.#waitingSinceMs : 0;
  }

  /** The number of the last frame. */
  get last(): number {
    return this.#committed + this.#frames.length;
  }

  /** Where the worker is in a room, if that may be past the stored bookmark. */
  bookmarkIn(room: string): Bookmark | undefined {
    return this.#newest.get(room)?.bookmark;
  }

  add(room: string, bookmark: Bookmark, messageCount: number): void {
    const frame = { room, bookmark, messageCount, stretch: undefined };
    if (this.#frames.push(frame) === 1) this.#waitingSinceMs = performance.now();
    this.#newest.set(room, frame);
  }

  /** Raises the floors as soon as the frames so far are committed. */
  cover(stretch: Stretch): void {
    const last = this.#frames.at(-1);
    if (last) last.stretch = stretch;
    else void this.#progress.raise(stretch);
  }

  /** Commits the frames up to one. With a `throughSeq` other than 0, that one counts only so far. */
  commit(frame: number, throughSeq: number): Promise<void> {
    this.#waitingSinceMs = performance.now();
    const done = this.#lastCommit.then(() => this.#commit(frame, throughSeq));
    this.#lastCommit = done.catch(() => {});
    return done;
  }

  async #commit(frame: number, throughSeq: number): Promise<void> {
    if (frame <= this.#committed) return;
    const last = this.#frames[frame - this.#committed - 1];
    if (!last) throw invalidField("position", "is of a frame that was never sent");
    const { seq } = last.bookmark;
    if (throughSeq > 0 && (throughSeq > seq || throughSeq <= seq - last.messageCount))
      throw invalidField("through_seq", "must be 0, or the seq of a message in the position's frame");
    const inPart = throughSeq > 0 && throughSeq < seq;
    const whole = this.#frames.slice(0, frame - this.#committed - Number(inPart));
    const bookmarks = new Map(whole.map(({ room, bookmark }) => [room, bookmark]));
    if (inPart) bookmarks.set(last.room, { ...last.bookmark, seq: throughSeq });
    await this.#progress.save(bookmarks);

    this.#frames.splice(0, whole.length);
    this.#committed += whole.length;
    for (const sent of whole) if (this.#newest.get(sent.room) === sent) this.#newest.delete(sent.room);
    this.onCommit?.();
    const stretch = whole.findLast((sent) => sent.stretch)?.stretch;
    if (stretch) await this.#progress.raise(stretch);
  }
}
