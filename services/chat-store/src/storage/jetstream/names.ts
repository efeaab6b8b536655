import type { Broker } from "@postroom/broker/exchange";
import { storedSubjects } from "@postroom/broker/jetstream/reads";
import { compareText } from "@postroom/shared/text";
import type { Barrier } from "./barrier.js";
import { decodeName, inboxSubject, LOG_STREAM, roomSubject } from "./subjects.js";

/** Lists rooms from the log's subjects. The broker has no ordered listing, so each page reads them all. */
export class Names {
  readonly #broker: Broker;
  readonly #barrier: Barrier;

  constructor(broker: Broker, barrier: Barrier) {
    this.#broker = broker;
    this.#barrier = barrier;
  }

  ofRooms(prefix: string, after: string, limit: number): Promise<string[]> {
    return this.#list(roomSubject(), prefix, after, limit);
  }

  ofInbox(member: string, after: string, limit: number): Promise<string[]> {
    return this.#list(inboxSubject(member), "", after, limit);
  }

  async #list(pattern: string, prefix: string, after: string, limit: number): Promise<string[]> {
    const subjects = await storedSubjects(this.#broker, LOG_STREAM, pattern, await this.#barrier.pass());
    return [...new Set(subjects)]
      .map((subject) => decodeName(subject.slice(pattern.length - 1)))
      .filter((name) => name.startsWith(prefix) && compareText(name, after) > 0)
      .sort(compareText)
      .slice(0, limit);
  }
}
