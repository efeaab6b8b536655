import type { Incoming } from "@postroom/broker/exchange";
import type { Link } from "@postroom/broker/link/link";
import type { RoomProgress, StorageListener } from "../storage.js";
import type { Snapshots } from "./snapshots.js";
import { decodeName, type Subjects } from "./subjects.js";

const VERSION = "Postroom-Version";
const HEAD_SEQ = "Postroom-Head";
/** News may trail the ack of a write, or be lost in an election, but not for this many probes running. */
const SILENT_PROBES_MAX = 3;

/** The headers that tell other replicas what a record did. */
export function progressHeaders({ version, headSeq }: RoomProgress): Record<string, number> {
  return { [VERSION]: version, [HEAD_SEQ]: headSeq };
}

/**
 * Passes on the headers that the broker republishes for each message in the log. This needs no consumer.
 * Some may be lost, but the log's seqs are consecutive and probes keep coming, so a loss soon shows as a gap.
 */
export class News {
  readonly #subjects: Subjects;
  readonly #link: Link;
  readonly #snapshots: Snapshots;
  readonly #listener: StorageListener;
  #lastSeq = 0;
  #silentProbes = 0;

  constructor(link: Link, subjects: Subjects, snapshots: Snapshots, listener: StorageListener) {
    this.#subjects = subjects;
    this.#link = link;
    this.#snapshots = snapshots;
    this.#listener = listener;
    link.subscribe(`${this.#subjects.news}.>`, (message) => this.#hear(message));
  }

  /** Called for each probe that is written. A broker drops denied news without a word, which leaves no gap. */
  expectSome(): void {
    if (++this.#silentProbes <= SILENT_PROBES_MAX) return;
    this.#link.noteTrouble(
      `nothing arrives on ${this.#subjects.news}.>; does the broker let this user subscribe to all of it?`,
    );
    this.#missedSome();
  }

  #hear({ subject, headers }: Incoming): void {
    if (!headers) return;
    const seq = Number(headers.get("Nats-Sequence"));
    if (seq > this.#lastSeq + 1) this.#missedSome();
    this.#lastSeq = Math.max(this.#lastSeq, seq);
    this.#silentProbes = 0;
    const [kind, first, second] = subject.slice(this.#subjects.news.length + 1).split(".");
    if (kind === "inbox") this.#listener.mayHaveJoined(decodeName(first), decodeName(second));
    if (kind !== "room") return;
    const room = decodeName(first);
    this.#snapshots.heardOf(room, seq);
    this.#listener.roomChanged(room, {
      version: Number(headers.get(VERSION)),
      headSeq: Number(headers.get(HEAD_SEQ)),
    });
  }

  #missedSome(): void {
    this.#snapshots.doubtAll();
    this.#listener.mayHaveMissedNews();
  }
}
