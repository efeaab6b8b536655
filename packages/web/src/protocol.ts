// What the page and its server say to each other, as JSON. It is private to the two, which ship together.

export type ServiceName = "board" | "chat-store";

/** Why a call failed or a stream ended. */
export interface Problem {
  /** `token`: none or an unknown one. `away`: it may pass. `absent`: the page was started without the service. */
  readonly kind: "token" | "forbidden" | "away" | "absent" | "missing" | "refused";
  readonly message: string;
}

export interface Post {
  readonly ordinal: number;
  readonly arrivedMs: number;
  readonly paneId: string;
  readonly persona: string;
  readonly kind: string;
  readonly text: string;
  readonly threadId: string;
  readonly root: boolean;
  readonly toPaneId: string;
  readonly toPersona: string;
  readonly toPaneIds: readonly string[];
  readonly replyTo?: number | undefined;
  readonly person: boolean;
  /** The ordinals of the questions that it closed. */
  readonly answered: readonly number[];
  readonly cutBytes: number;
}

export interface PostFilter {
  readonly paneId?: string;
  readonly kind?: string;
  readonly threadId?: string;
  readonly text?: string;
}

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
      /** Where the board is, for the commands that connect an agent. */
      readonly address: string;
    }
  | { readonly type: "fleet"; readonly fleet: Fleet | undefined }
  | { readonly type: "gap"; readonly gap: Gap }
  | { readonly type: "problem"; readonly problem: Problem };

export interface Room {
  readonly name: string;
  /** The messages before `firstSeq` were trimmed, or went with a destroyed room of this name. */
  readonly firstSeq: number;
  readonly headSeq: number;
  /** A trim has removed some bytes. One that met only empty or erased messages leaves no trace. */
  readonly trimmed: boolean;
  readonly closed: boolean;
  /** What counts against each budget, and the budget. */
  readonly messages: Budget;
  readonly bytes: Budget;
}

export interface Budget {
  readonly used: number;
  readonly max: number;
}

export interface Member {
  readonly member: string;
  /** The messages, trimmed ones aside, that it has not acknowledged as delivered. */
  readonly behind: number;
  readonly unread: number;
}

/** The start of some bytes: as text if they are text, and otherwise in hexadecimal. */
export interface Preview {
  readonly start: string;
  readonly binary: boolean;
  readonly cut: boolean;
  readonly size: number;
}

export interface Message {
  readonly seq: number;
  readonly epochMs: number;
  readonly kind: number;
  /** Empty once the message is erased. */
  readonly sender: string;
  readonly deleted: boolean;
  readonly silent: boolean;
  /** The message that this one edits, and this one's newest edit. 0 if there is none. */
  readonly replacesSeq: number;
  readonly editedSeq: number;
  /** The message that this one replies to, or reacts to. 0 if there is none. */
  readonly parentSeq: number;
  readonly reactsToSeq: number;
  readonly mentions: readonly string[];
  readonly body: Preview;
}

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly more: boolean;
}

/** A post by the person at the page. */
export interface Draft {
  readonly session: string;
  readonly paneId: string;
  readonly persona: string;
  readonly text: string;
  /** The same for every attempt at one post. It also names the thread, if the post starts one. */
  readonly key: string;
  readonly threadId?: string;
  readonly replyTo?: number;
  readonly toPaneId?: string;
  readonly toPersona?: string;
}

/** Each call is a POST to `api/<name>`. */
export interface BoardCalls {
  sessions(request: object): Page<string>;
  /** Newest first. */
  posts(request: { session: string; beforeOrdinal: number; filter: PostFilter }): Page<Post>;
  /** The roots that are known, in any order. */
  roots(request: { session: string; threadIds: string[] }): Post[];
  say(request: Draft): { ordinal: number; durable: boolean };
  deleteSession(request: { session: string }): object;
}

export interface ChatCalls {
  rooms(request: { prefix: string; skip: number }): Page<Room>;
  /** The messages come newest first. A `beforeSeq` of 0 is the end. */
  room(request: { room: string; beforeSeq: number }): {
    room: Room;
    metadata: Preview;
    messages: Page<Message>;
    members: Page<Member>;
  };
}
