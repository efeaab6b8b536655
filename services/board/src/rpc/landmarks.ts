import type * as wire from "@postroom/contracts/board";
import { invalidField, isRefusal, Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Board } from "../model/board.js";
import type { Post } from "../model/post.js";
import { storeUnavailable } from "../session/post-reader.js";
import type { Session } from "../session/session.js";

type Landmark = Pick<wire.Landmark, "ordinal" | "arrivedMs">;
type Arrival = Pick<Post, "ordinal" | "arrivedMs">;

/**
 * Refuses with HISTORY_CHANGED if the session has not reached the post that a caller says it was given, or
 * has another in its place. Ordinals outlive their posts, so one that has expired passes.
 */
export async function checkLandmark(session: Session, landmark: Landmark): Promise<void> {
  const ordinal = Number(landmark.ordinal);
  if (ordinal === 0) throw invalidField("landmark", "must have an ordinal of 1 or more");
  const { head } = session.board;
  const post = await arrivalAt(session, ordinal);
  if (post?.arrivedMs === Number(landmark.arrivedMs)) return;
  if (isUnsettled(session, ordinal)) throw storeUnavailable(session.problem);
  if (!post && ordinal <= head) return;
  const sign = ordinal > head ? `now ends at post ${head}` : "now has another post there";
  const detail =
    `the reader had reached post ${ordinal} of the session ${quote(session.name)}, which ${sign}. It was ` +
    "restored from a backup or has lost posts, so read it again from the start";
  throw new Refusal("HISTORY_CHANGED", detail, { session: session.name, ordinal, head });
}

/** Ties one watch to the history that it has been reading, at its start and whenever the board is rebuilt. */
export class WatchedHistory {
  readonly #session: Session;
  /** The board in which `#passed` was last found. */
  #board: Board | undefined;
  /** The newest stored post that the watch has sent or left out. */
  #passed: Arrival | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  get inDoubt(): boolean {
    return this.#board !== this.#session.board;
  }

  /** Checks the caller's landmark, and gives that of the post at which the watch starts, if there is one. */
  async begin(afterOrdinal: bigint | undefined, given: Landmark | undefined): Promise<Landmark | undefined> {
    const session = this.#session;
    this.#board = session.board;
    if (given) await checkLandmark(session, given);
    const ordinal = Number(afterOrdinal ?? session.durableOrdinal);
    if (isUnsettled(session, ordinal)) return undefined;
    const start =
      given && given.ordinal === afterOrdinal
        ? { ordinal, arrivedMs: Number(given.arrivedMs) }
        : await arrivalAt(session, ordinal).catch(unlessUnavailable);
    if (start) this.pass(start);
    return start && landmarkOf(start);
  }

  pass(post: Arrival): void {
    if (post.ordinal <= this.#session.durableOrdinal && !this.inDoubt) this.#passed = post;
  }

  async recheck(): Promise<void> {
    this.#board = this.#session.board;
    if (this.#passed) await checkLandmark(this.#session, landmarkOf(this.#passed));
  }
}

/** While the record is out of reach, another replica may have stored a post that this one knows nothing of. */
function isUnsettled(session: Session, ordinal: number): boolean {
  return ordinal > session.durableOrdinal && session.problem !== undefined;
}

/** Looks in memory first, so that a reader who is nearly up to date costs no read of the record. */
async function arrivalAt(session: Session, ordinal: number): Promise<Arrival | undefined> {
  if (ordinal === 0 || ordinal > session.board.head) return undefined;
  for await (const [post] of session.posts.at([ordinal])) return post;
  return undefined;
}

function landmarkOf({ ordinal, arrivedMs }: Arrival): Landmark {
  return { ordinal: BigInt(ordinal), arrivedMs: BigInt(arrivedMs) };
}

function unlessUnavailable(error: unknown): undefined {
  if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
}
