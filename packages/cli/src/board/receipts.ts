import type { BoardPost } from "@postroom/client";
import type { Directory } from "@postroom/client/agent/directory";
import type { Place } from "./session.js";

const POSTS_KEPT = 200;
/** Changes that come within this time share one look at the agents. */
const GATHER_MS = 300;

/** Keeps a followed tail's directory fresh, and tells when a post that it drew as unread has been read. */
export class Receipts {
  readonly #place: Place;
  readonly #directory: Directory;
  readonly #onRead: (post: BoardPost) => Promise<void>;
  #unread: BoardPost[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(place: Place, directory: Directory, onRead: (post: BoardPost) => Promise<void>) {
    this.#place = place;
    this.#directory = directory;
    this.#onRead = onRead;
  }

  drawn(post: BoardPost): void {
    if (!this.#directory.recipientsOf(post) || this.#directory.isRead(post)) return;
    if (this.#unread.push(post) > POSTS_KEPT) this.#unread.shift();
  }

  agentsChanged(): void {
    // The watch reports a board or an output that has failed, and the next change brings another look.
    this.#timer ??= setTimeout(() => this.#look().catch(() => {}), GATHER_MS);
  }

  async #look(): Promise<void> {
    this.#timer = undefined;
    await this.#directory.refresh(this.#place);
    const read = this.#unread.filter((post) => this.#directory.isRead(post));
    this.#unread = this.#unread.filter((post) => !read.includes(post));
    for (const post of read) await this.#onRead(post);
  }
}
