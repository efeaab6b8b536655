import type { Page, Problem } from "./common.js";
import type { Post } from "./posts.js";

export interface Agent {
  readonly paneId: string;
  readonly persona: string;
  readonly state: string;
  readonly note: string;
  readonly stateSinceMs: number;
  readonly lastSeenMs: number;
  readonly silent: boolean;
  readonly unread: number;
  readonly readOrdinal: number;
  readonly person: boolean;
  readonly died: boolean;
  readonly project: string;
}

/** Something that waits for a person, as board.proto describes it. */
export interface Need {
  readonly key: string;
  readonly kind: string;
  readonly paneId: string;
  readonly persona: string;
  readonly sinceMs: number;
  /** The note of the agent or the task. Empty for a question. */
  readonly note: string;
  readonly question?: Post | undefined;
  readonly atPrompt: boolean;
  readonly task?: NeedyTask | undefined;
  readonly holdsBack: number;
}

/** A task that has failed, is cancelled though others need it, or waits for a person's review. */
export interface NeedyTask {
  readonly id: string;
  readonly title: string;
  readonly project: string;
  readonly threadId: string;
  readonly state: string;
  readonly paneId: string;
  readonly stateSinceMs: number;
}

export interface Claim {
  readonly name: string;
  readonly paneId: string;
  readonly expiresMs: number;
  /** It goes on past `expiresMs` if its holder is seen. */
  readonly lasting: boolean;
  readonly project: string;
  /** Set if these are the files of a task. */
  readonly taskId: string;
}

export interface Stats {
  readonly durable: boolean;
  readonly storedPosts: number;
  readonly evicted: number;
  readonly undecodable: number;
  readonly intakeLost: number;
  readonly restoreSkipped: number;
  readonly unknownVersion: number;
}

/** All of a board but its posts. */
export interface Fleet {
  readonly agents: readonly Agent[];
  readonly claims: readonly Claim[];
  /** There are more agents or claims than these. */
  readonly cut: boolean;
  /** The longest waiting first. Undefined while the board cannot read its record. */
  readonly needs: Page<Need> | undefined;
  readonly stats: Stats;
  /** The board's clock. */
  readonly nowMs: number;
}

export interface Gap {
  readonly fromOrdinal: number;
  readonly toOrdinal: number;
}

/** The first message of a stream. Every later one from the page acknowledges a frame. */
export interface Follow {
  readonly session: string;
  readonly token: string;
}

export interface TabLimits {
  readonly postsMax: number;
  readonly bytesMax: number;
  /** A stream that says nothing for this long is dead. */
  readonly silenceMs: number;
}

/**
 * A stream sends the newest posts as `history`, newest first, then `start`, and then changes. Nothing is resumed:
 * each stream replaces what the tab holds, which is right after a restart, a restore and a delete alike.
 */
export type Frame =
  | { readonly type: "history" | "posts"; readonly posts: readonly Post[] }
  | {
      readonly type: "start";
      /** The record has older posts than the history, has none, or cannot be read. */
      readonly older: "some" | "none" | "unreadable";
      readonly fleet: Fleet | undefined;
      readonly limits: TabLimits;
      /** What the tab's token allows: "look", "read", "write" or "admin". */
      readonly level: string;
    }
  | { readonly type: "fleet"; readonly fleet: Fleet | undefined }
  | { readonly type: "gap"; readonly gap: Gap }
  | { readonly type: "problem"; readonly problem: Problem };
