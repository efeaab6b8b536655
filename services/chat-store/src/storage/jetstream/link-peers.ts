import type { Link } from "@postroom/broker/link/link";
import type { Peers } from "../feed-storage.js";

const SUBJECT = "postroom.chat.peer";
const ALL = "all";

/** Carries messages between replicas as plain NATS messages, which no stream stores. */
export class LinkPeers implements Peers {
  readonly #link: Link;
  readonly #listeners = new Map<string, (text: string) => void>();

  /** The link must not have started yet. */
  constructor(link: Link) {
    this.#link = link;
    link.subscribe(`${SUBJECT}.*`, ({ subject, data }) => {
      const to = subject.slice(SUBJECT.length + 1);
      for (const [replica, hear] of this.#listeners)
        if (to === ALL || to === replica) hear(Buffer.from(data).toString());
    });
  }

  tell(replica: string | undefined, text: string): void {
    this.#link.tell({ subject: `${SUBJECT}.${replica ?? ALL}`, data: text });
  }

  listen(replica: string, hear: (text: string) => void): void {
    this.#listeners.set(replica, hear);
  }
}
