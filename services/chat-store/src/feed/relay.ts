import { type Reason, Refusal } from "@postroom/shared/refusal";
import { messageOf } from "@postroom/shared/text";
import { z } from "zod";
import type { Peers } from "../storage/feed-storage.js";

const COMMIT = z.object({
  groupId: z.string(),
  worker: z.string(),
  frame: z.number(),
  throughSeq: z.number(),
});
const NOTE = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("changed"), from: z.string(), groupId: z.string() }),
  z.object({ kind: z.literal("commit"), from: z.string(), number: z.number(), commit: COMMIT }),
  z.object({ kind: z.literal("answer"), number: z.number(), stored: z.boolean() }),
  z.object({
    kind: z.literal("refusal"),
    number: z.number(),
    reason: z.string(),
    detail: z.string(),
    metadata: z.record(z.string(), z.string()),
  }),
]);

type Note = z.infer<typeof NOTE>;

/** A commit of one worker's frames. With a `throughSeq` other than 0, the last frame counts only that far. */
export type FrameCommit = z.infer<typeof COMMIT>;

export interface RelayListener {
  /** A group's workers or slots have changed, or it is gone. */
  groupChanged(groupId: string): void;
  /** False if the worker's frames have been forgotten. */
  commitHere(commit: FrameCommit): Promise<boolean>;
}

/** What replicas tell one another about groups. A lost note only causes a delay, or a repeat of some frames. */
export class Relay {
  readonly #peers: Peers;
  readonly #replica: string;
  readonly #timeoutMs: number;
  readonly #listener: RelayListener;
  readonly #waiting = new Map<number, (outcome: boolean | Refusal) => void>();
  #asked = 0;

  constructor(peers: Peers, replica: string, timeoutMs: number, listener: RelayListener) {
    this.#peers = peers;
    this.#replica = replica;
    this.#timeoutMs = timeoutMs;
    this.#listener = listener;
    peers.listen(replica, (text) => this.#hear(text));
  }

  announce(groupId: string): void {
    this.#tell(undefined, { kind: "changed", from: this.#replica, groupId });
  }

  /** Has the replica that sent the frames commit them. False if it has forgotten them, or does not answer. */
  commitOn(replica: string, commit: FrameCommit): Promise<boolean> {
    const number = ++this.#asked;
    return new Promise((resolve, reject) => {
      const end = (outcome: boolean | Refusal): void => {
        clearTimeout(timer);
        this.#waiting.delete(number);
        if (outcome instanceof Refusal) reject(outcome);
        else resolve(outcome);
      };
      const timer = setTimeout(end, this.#timeoutMs, false);
      this.#waiting.set(number, end);
      this.#tell(replica, { kind: "commit", from: this.#replica, number, commit });
    });
  }

  #hear(text: string): void {
    const note = parse(text);
    if (note?.kind === "changed" && note.from !== this.#replica) this.#listener.groupChanged(note.groupId);
    else if (note?.kind === "commit") void this.#answer(note.from, note.number, note.commit);
    else if (note?.kind === "answer") this.#waiting.get(note.number)?.(note.stored);
    else if (note?.kind === "refusal")
      this.#waiting.get(note.number)?.(new Refusal(note.reason as Reason, note.detail, note.metadata));
  }

  async #answer(to: string, number: number, commit: FrameCommit): Promise<void> {
    try {
      this.#tell(to, { kind: "answer", number, stored: await this.#listener.commitHere(commit) });
    } catch (error) {
      const { reason, detail, metadata } =
        error instanceof Refusal ? error : new Refusal("STORE_UNAVAILABLE", messageOf(error));
      this.#tell(to, { kind: "refusal", number, reason, detail, metadata });
    }
  }

  #tell(replica: string | undefined, note: Note): void {
    this.#peers.tell(replica, JSON.stringify(note));
  }
}

/** A note of a later release is passed over. */
function parse(text: string): Note | undefined {
  try {
    return NOTE.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
