import type { BoardPost, Need } from "@postroom/client";
import { isForHuman, nameOf } from "@postroom/client/agent/directory";
import { arrayOf, PAGE_SIZE } from "@postroom/client/agent/lists";
import { isTaskChange } from "@postroom/client/agent/task-states";
import { isRefusal } from "@postroom/shared/refusal";
import type { Command } from "commander";
import { LRUCache } from "lru-cache";
import type { Place } from "../session.js";
import { adviceOf, headlineOf, lineOf, remediesOf } from "./wording.js";

/** How many needs are remembered after they have ended. A question comes back with an agent that had died. */
const ENDED_KEPT = 10_000;

/** What the command of `notify` is given. */
export interface Notice {
  /** A need's kind, or "post". */
  readonly kind: string;
  readonly session: string;
  readonly paneId: string;
  readonly persona: string;
  readonly text: string;
  /** Of the question or the post, and otherwise 0. */
  readonly ordinal: number;
  readonly sinceMs: number;
  /** One printable line. */
  readonly summary: string;
  /** These three are set if it is of a task. Each line of `advice` ends in a command to paste. */
  readonly taskId?: string;
  readonly project?: string;
  readonly advice?: readonly string[];
}

/** Finds what a person has not yet been told. It queues nothing: what is still to be told stays on the board. */
export class Notices {
  readonly #group: Command;
  readonly #place: Place;
  /** The needs at the last look, and those that have ended: the `sinceMs` of each, by its key. */
  #present = new Map<string, number>();
  readonly #ended = new LRUCache<string, number>({ max: ENDED_KEPT });
  readonly #needKeys = new WeakMap<Notice, string>();
  /** The newest post that has been passed. An ordinal of 0 leaves only its time to go by. */
  #passed: Pick<BoardPost, "ordinal" | "arrivedMs"> | undefined;

  constructor(group: Command, place: Place) {
    this.#group = group;
    this.#place = place;
  }

  /** The new needs, and then the posts for "human" since the last look. */
  async *look(): AsyncGenerator<Notice> {
    const { board, session, call } = this.#place;
    // This comes first, so that a question among the posts up to it is found as a need before it is as a post.
    const { value: newest } = await board.listPosts({ session, newestFirst: true, limit: 1 }, call).next();
    const needs = await arrayOf(board.listNeeds({ session, pageSize: PAGE_SIZE }, call));
    const fresh = needs.filter((need) => need.sinceMs > this.#toldSinceMs(keyOf(need)));
    const present = needs.map(
      (need) => [keyOf(need), Math.max(need.sinceMs, this.#toldSinceMs(keyOf(need)))] as const,
    );
    for (const [key, sinceMs] of this.#present) this.#ended.set(key, sinceMs);
    this.#present = new Map(present);

    for (const need of fresh) {
      const { kind, paneId, persona, text, sinceMs, question, task } = need;
      const summary = `${lineOf(headlineOf(need), text)}${task ? ` [${remediesOf(need)}]` : ""}`;
      const notice = {
        kind,
        session,
        paneId,
        persona,
        text,
        ordinal: question?.ordinal ?? 0,
        sinceMs,
        summary,
        ...(task && { taskId: task.id, project: task.project, advice: adviceOf(this.#group, need) }),
      };
      this.#needKeys.set(notice, keyOf(need));
      yield notice;
    }
    this.#passed ??= newest || { ordinal: 0, arrivedMs: 0 };
    if (newest) yield* this.#postsThrough(newest, new Set(needs.map(({ task }) => task?.threadId)));
  }

  /** Whether the notice's need was over at the last look. If so, it is new again should it come back. */
  withdrawIfOver(untold: Notice): boolean {
    const key = this.#needKeys.get(untold);
    if (key === undefined || this.#present.get(key) === untold.sinceMs) return false;
    if (this.#ended.get(key) === untold.sinceMs) this.#ended.delete(key);
    return true;
  }

  /** `needThreads` are those of the tasks that need a person. */
  async *#postsThrough(
    newest: BoardPost,
    needThreads: ReadonlySet<string | undefined>,
  ): AsyncGenerator<Notice> {
    const { board, session, call } = this.#place;
    const { ordinal: afterOrdinal = 0, arrivedMs = 0 } = this.#passed ?? {};
    if (newest.ordinal === afterOrdinal && newest.arrivedMs === arrivedMs) return;
    const start =
      afterOrdinal > 0
        ? { afterOrdinal, landmark: { ordinal: afterOrdinal, arrivedMs } }
        : { filter: { sinceMs: arrivedMs + 1 } };
    try {
      for await (const post of board.listPosts({ session, ...start, pageSize: PAGE_SIZE }, call)) {
        if (post.ordinal > newest.ordinal) break;
        this.#passed = post;
        if (!isForHuman(post) || this.#toldSinceMs(keyOfPost(post)) >= 0) continue;
        // A change of a task has been told as its need, or else is a person's own doing.
        if (isTaskChange(post) && (post.person || needThreads.has(post.threadId))) continue;
        const { paneId, persona, text, ordinal, arrivedMs: sinceMs } = post;
        const summary = lineOf(`${nameOf(post)} says #${ordinal}`, text);
        yield { kind: "post", session, paneId, persona, text, ordinal, sinceMs, summary };
      }
    } catch (error) {
      if (!hasNewHistory(error)) throw error;
      this.#passed = { ordinal: 0, arrivedMs: this.#passed?.arrivedMs ?? 0 };
    }
  }

  /** -1 if it has not been told. */
  #toldSinceMs(key: string): number {
    return this.#present.get(key) ?? this.#ended.get(key) ?? -1;
  }
}

/** The session was deleted or restored, or its board has restarted without a store. */
export function hasNewHistory(error: unknown): boolean {
  return isRefusal(error, "HISTORY_CHANGED", "SEQ_OUT_OF_RANGE");
}

/**
 * A board that restarts falls back on an earlier sighting of a silent agent, which changes the need's own key. So
 * a silence goes by its pane, and is new only if it began later.
 */
function keyOf({ kind, key, paneId, question }: Need): string {
  if (question) return keyOfPost(question);
  return kind === "silent" ? `silent ${paneId}` : key;
}

function keyOfPost({ ordinal, arrivedMs }: BoardPost): string {
  return `post ${ordinal} ${arrivedMs}`;
}
