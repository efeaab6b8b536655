import type * as board from "@postroom/client/board/types";
import type { Page, Problem } from "./common.js";
import type { Post } from "./posts.js";

export type Agent = Readonly<board.Agent>;

/** Something that waits for a person. */
export interface Need extends Omit<board.Need, "text" | "task"> {
  /** The note of the agent or the task. Empty for a question. */
  readonly note: string;
  readonly task?: NeedyTask | undefined;
}

/** A task that has failed, is cancelled though others need it, or waits for a person's review. */
export type NeedyTask = Pick<
  board.Task,
  "id" | "title" | "project" | "threadId" | "state" | "paneId" | "stateSinceMs"
>;

/** Its name stands for its files, which may be hundreds. */
export type Claim = Omit<board.Claim, "files">;

/** All of a board but its posts. */
export interface Fleet {
  readonly agents: readonly Agent[];
  readonly claims: readonly Claim[];
  /** There are more agents or claims than these. */
  readonly cut: boolean;
  /** The longest waiting first. Undefined while the board cannot read its record. */
  readonly needs: Page<Need> | undefined;
  readonly stats: board.Stats;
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
