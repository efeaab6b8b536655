import type { Happening } from "@postroom/client/agent/history";
import type { TaskCounts } from "@postroom/client/board/types";

/** Something that a pane said or did, or that became of a task. Of a long text it has only the start. */
export interface News extends Happening {
  /** Such as "failed", "is back" or "answered". */
  readonly status: string;
  readonly task?: { readonly id: string; readonly title: string; readonly project: string } | undefined;
  readonly answer?: News | undefined;
  readonly blocked?: { readonly times: number; readonly totalMs: number };
}

export interface Part {
  readonly total: number;
  readonly items: readonly News[];
}

export type PartName =
  | "died"
  | "stuck"
  | "blocked"
  | "waiting"
  | "forHuman"
  | "tasksMoved"
  | "questions"
  | "claims"
  | "tasksDone"
  | "done";

export interface Digest {
  readonly sinceMs: number;
  readonly nowMs: number;
  readonly posts: number;
  /** Nothing was posted, and nothing began or ended. */
  readonly quiet: boolean;
  /** Of all tasks now, by state. */
  readonly taskCounts: TaskCounts | undefined;
  /** Those that have tasks, up to `itemsMax`. */
  readonly projects: readonly string[];
  /** `stuck` and `waiting` are the board's needs, which no other part repeats. What has happened comes newest first. */
  readonly parts: Readonly<Record<PartName, Part>>;
  /** No `limit` gives a part more items. */
  readonly itemsMax: number;
  /** What the record lacks: sentences with no full stop, which end with `beforeMs` if they have it. */
  readonly missing: readonly { readonly words: string; readonly beforeMs?: number }[];
}

export interface DigestCalls {
  digest(request: { session: string; sinceMs: number; limit: number }): Digest;
}
