import { signal } from "@preact/signals";
import { recall, remember } from "../state/stored.js";

/** Where the person had read to in a session when they last looked at it. */
export class Visit {
  /** Posts past this ordinal came while they were away. 0 if none did, or on a first visit. */
  readonly lastSeen = signal(0);
  readonly #key: string;
  #away = true;

  constructor(session: string) {
    this.#key = `seen:${session}`;
  }

  leave(): void {
    this.#away = true;
  }

  /** The feed is on screen, with the posts up to `head`. */
  see(head: number): void {
    if (this.#away) {
      const seen = recall("localStorage", this.#key, 0);
      if (seen < head) this.lastSeen.value = seen;
      this.#away = false;
    }
    remember("localStorage", this.#key, head);
  }
}
