// What a stretch of the record comes to. It keeps the deaths, a few rows of each other kind, and a tally for each pane.

import type { BoardPost, RecordedEvent } from "../board/types.js";
import { isForHuman } from "./directory.js";
import { isTaskChange } from "./task-states.js";

/** Something that a pane said or did. `ordinal` is 0 unless it is a post. */
export interface Happening {
  readonly atMs: number;
  readonly paneId: string;
  readonly persona: string;
  readonly text: string;
  readonly ordinal: number;
}

/** The times that one pane was blocked or at a prompt. */
export interface Blocks {
  readonly paneId: string;
  readonly persona: string;
  readonly times: number;
  readonly totalMs: number;
  readonly longest: Happening & { readonly forMs: number };
  /** The last one has not ended. */
  readonly ongoing: boolean;
}

/** A few items, and how many there are in all. */
export interface Part<Item> {
  total: number;
  readonly items: Item[];
}

const DONE_KINDS = ["task-done", "done", "milestone"];

/** Takes events and posts in order of time. */
export class History {
  readonly deaths: Happening[] = [];
  readonly done: Part<Happening> = { total: 0, items: [] };
  readonly forHuman: Part<Happening> = { total: 0, items: [] };
  /** The questions that were asked or answered, in that order: the ordinal of each, and of its answer or 0. */
  readonly questions = new Map<number, number>();
  readonly counts = { posts: 0, claimed: 0, released: 0 };
  readonly #limit: number;
  readonly #taskThreads: ReadonlySet<string>;
  readonly #blocks = new Map<string, Blocks>();
  /** By pane, the start of the block that it is in. */
  readonly #blockedSince = new Map<string, Happening>();

  /** The changes in `taskThreads` are left out, since a digest tells of each task by itself. */
  constructor(limit: number, taskThreads: ReadonlySet<string>) {
    this.#taskThreads = taskThreads;
    this.#limit = limit;
  }

  addEvent({ kind, atMs, paneId, persona, text }: RecordedEvent): void {
    const happening = { atMs, paneId, persona, text, ordinal: 0 };
    if (kind === "claimed" || kind === "released") this.counts[kind]++;
    else if (!kind.startsWith("task")) this.#enter(kind, happening);
    if (kind === "died") this.deaths.push(happening);
    if (kind === "done") this.#keep(this.done, happening);
  }

  addPost(post: BoardPost): void {
    const [happening, kind] = [happeningOf(post), post.kind.toLowerCase()];
    this.counts.posts++;
    if (!post.person) this.#enter(kind, happening);
    if (isTaskChange(post) && this.#taskThreads.has(post.threadId)) return;
    if (DONE_KINDS.includes(kind)) this.#keep(this.done, happening);
    if (kind === "question") this.questions.set(post.ordinal, 0);
    else if (isForHuman(post)) this.#keep(this.forHuman, happening);
    for (const ordinal of post.answered) {
      this.questions.delete(ordinal);
      this.questions.set(ordinal, post.ordinal);
    }
  }

  /** The longest blocked first. A block that has not ended counts until `nowMs`. */
  blocks(nowMs: number): Blocks[] {
    const all = new Map(this.#blocks);
    for (const [paneId, start] of this.#blockedSince)
      all.set(paneId, { ...withBlock(all.get(paneId), start, nowMs), ongoing: true });
    return [...all.values()].sort((a, b) => b.totalMs - a.totalMs);
  }

  /** An event gives the pane's state, and a post makes it blocked or else ends its block. */
  #enter(kind: string, happening: Happening): void {
    const { paneId, atMs } = happening;
    const start = this.#blockedSince.get(paneId);
    if (start) this.#blocks.set(paneId, withBlock(this.#blocks.get(paneId), start, atMs));
    if (kind === "blocked") this.#blockedSince.set(paneId, happening);
    else this.#blockedSince.delete(paneId);
  }

  #keep(part: Part<Happening>, happening: Happening): void {
    part.total++;
    if (part.items.push(happening) > this.#limit) part.items.shift();
  }
}

export function happeningOf({ arrivedMs: atMs, paneId, persona, text, ordinal }: BoardPost): Happening {
  return { atMs, paneId, persona, text, ordinal };
}

function withBlock(before: Blocks | undefined, start: Happening, endMs: number): Blocks {
  const forMs = Math.max(0, endMs - start.atMs);
  return {
    paneId: start.paneId,
    persona: start.persona,
    times: (before?.times ?? 0) + 1,
    totalMs: (before?.totalMs ?? 0) + forMs,
    longest: before && before.longest.forMs > forMs ? before.longest : { ...start, forMs },
    ongoing: false,
  };
}
