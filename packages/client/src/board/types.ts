import type * as wire from "@postroom/contracts/board";
import type { CaughtUpEvent } from "../chat/types.js";
import type { Plain, Request } from "../plain.js";

export type BoardPost = Plain<wire.BoardPost>;
export type BoardLandmark = Plain<wire.Landmark>;
export type Thread = Plain<wire.Thread>;
export type RosterEntry = Plain<wire.RosterEntry>;
export type Agent = Plain<wire.Agent>;
export type AgentState = "working" | "blocked" | "idle" | "done" | "left";
export type Need = Plain<wire.Need>;
/** A change of a pane's state, a claim or a task, from the record. */
export type RecordedEvent = Plain<wire.Event>;
export type Claim = Plain<wire.Claim>;
export type Task = Plain<wire.Task>;
export type TaskState = "waiting" | "ready" | "active" | "review" | "done" | "failed" | "cancelled";
export type TaskCounts = Plain<wire.TaskCounts>;
export type PaneInbox = Plain<wire.GetInboxResponse>;
export type Stats = Plain<wire.Stats>;
export type Filter = Request<wire.Filter>;
export type Posted = Plain<wire.PostResponse>;

export interface InSession {
  /** The board's name. The default is "default". */
  readonly session?: string;
}

type ServerSet = "ordinal" | "arrivedMs" | "threadKey" | "root" | "answered" | "cutBytes";

/** `ts` is the time in milliseconds unless one is given. */
export type NewPost = InSession &
  Omit<Request<wire.BoardPost, "paneId" | "text">, ServerSet> & {
    /** A later post from this pane with the same key is a retry. */
    readonly idempotencyKey?: string;
  };

export type NewTask = Pick<Request<wire.Task, "id">, "id" | "title" | "text" | "dependsOn" | "files">;

export type NewPlan = Omit<Request<wire.AddTasksRequest, "paneId">, "tasks"> & {
  readonly tasks: readonly NewTask[];
};

/** In these three, `counts` are of the whole project. */
export interface AddedTasks {
  /** Without their texts, as many as fit on a page. */
  tasks: Task[];
  counts: TaskCounts;
}

export interface TakenTask {
  task?: Task | undefined;
  counts: TaskCounts;
}

export interface UpdatedTask {
  /** Without its text. */
  task: Task;
  counts: TaskCounts;
}

/** A request whose filter, too, may leave fields out. */
export type Filtered<T> = Omit<Request<T>, "filter"> & { readonly filter?: Filter };

export interface SessionImport extends InSession {
  /** The JSON lines, cut anywhere. A file's read stream will do, and so will what `exportSession` gives. */
  readonly chunks: AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string> | Uint8Array;
}

export interface PostEvent {
  readonly type: "post";
  readonly post: BoardPost;
}

/** The whole roster: at the start, after each change, and after a reconnect. */
export interface RosterEvent {
  readonly type: "roster";
  readonly roster: RosterEntry[];
}

/** Ordinals whose posts the loop will not get. Both ends are inclusive. */
export interface GapEvent {
  readonly type: "gap";
  readonly fromOrdinal: number;
  readonly toOrdinal: number;
}

/** An agent, a claim or a task may have changed. It comes at the start, after changes, and after a reconnect. */
export interface AgentsEvent {
  readonly type: "agents";
}

export type BoardEvent = PostEvent | RosterEvent | GapEvent | CaughtUpEvent;
