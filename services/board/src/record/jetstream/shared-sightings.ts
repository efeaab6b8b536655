import { randomUUID } from "node:crypto";
import type { Link } from "@postroom/broker/link/link";
import type { Sighting } from "../record.js";
import { sessionOfToken, tokenOf } from "./layout.js";

const PULSE = "-pulse";

/** Tells the other replicas that a pane was seen, in a plain NATS message that nothing stores. */
export class SharedSightings {
  readonly #link: Link;
  readonly #subject: string;
  readonly #self = randomUUID();
  onRivalSighting: (sighting: Sighting) => void = () => {};

  constructor(link: Link, subject: string) {
    this.#link = link;
    this.#subject = subject;
    link.subscribe(`${subject}.*.*`, ({ subject, data }) => {
      const [token = "", sender = ""] = subject.split(".").slice(-2);
      if (sender.startsWith(this.#self)) return;
      const paneId = Buffer.from(data).toString();
      this.onRivalSighting({ session: sessionOfToken(token), paneId, isPulse: sender.endsWith(PULSE) });
    });
  }

  tell({ session, paneId, isPulse }: Sighting): void {
    const sender = this.#self + (isPulse ? PULSE : "");
    this.#link.tell({ subject: `${this.#subject}.${tokenOf(session)}.${sender}`, data: paneId });
  }
}
