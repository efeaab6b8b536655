import type { Incoming } from "@postroom/broker/exchange";
import type { Link } from "@postroom/broker/link/link";
import type { RoomProgress, StorageListener } from "../storage.js";
import { inboxTopic } from "./heard.js";
import type { InboxNames } from "./inbox-names.js";
import type { Snapshots } from "./snapshots.js";
import { DIRECTORY, decodeName, encodeName, type Subjects } from "./subjects.js";

const VERSION = "Postroom-Version";
const HEAD_SEQ = "Postroom-Head";
/** The members whose cursors a record changed, a line each, as one token. It is absent if there are none. */
const CURSORS = "Postroom-Cursors";
/** Stands for more members than fit. The broker takes 64 KiB of headers. */
const TOO_MANY = "*";
export const CURSORS_BYTES_MAX = 32 * 1024;
/** News may trail the ack of a write, or be lost in an election, but not for this many probes running. */
const SILENT_PROBES_MAX = 3;

/** The headers that tell other replicas what a record did. */
export function progressHeaders(
  { version, headSeq }: RoomProgress,
  movedCursors: readonly string[] | undefined,
): Record<string, number | string> {
  const headers: Record<string, number | string> = {};
  headers[VERSION] = version;
  headers[HEAD_SEQ] = headSeq;
  if (movedCursors?.length === 0) return headers;
  const members = movedCursors && encodeName(movedCursors.join("\n"));
  headers[CURSORS] = members && members.length <= CURSORS_BYTES_MAX ? members : TOO_MANY;
  return headers;
}

/** The room's version after a record, if the record's headers are at hand. */
export function versionIn(headers: Incoming["headers"]): number | undefined {
  return Number(headers?.get(VERSION)) || undefined;
}

function movedCursorsOf(header: string | undefined): string[] | undefined {
  if (header === TOO_MANY) return undefined;
  return header ? decodeName(header).split("\n") : [];
}

/**
 * Passes on the headers that the broker republishes for each message in the log. This needs no consumer.
 * Some may be lost, but the log's seqs are consecutive and probes keep coming, so a loss soon shows as a gap.
 */
export class News {
  readonly #subjects: Subjects;
  readonly #link: Link;
  readonly #snapshots: Snapshots;
  readonly #inboxNames: InboxNames;
  readonly #listener: StorageListener;
  #silentProbes = 0;

  constructor(
    link: Link,
    subjects: Subjects,
    snapshots: Snapshots,
    inboxNames: InboxNames,
    listener: StorageListener,
  ) {
    this.#subjects = subjects;
    this.#link = link;
    this.#snapshots = snapshots;
    this.#inboxNames = inboxNames;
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
    const { heard } = this.#snapshots;
    if (!heard.reach(seq)) this.#missedSome();
    this.#silentProbes = 0;
    const [kind, first, second] = subject.slice(this.#subjects.news.length + 1).split(".");
    if (kind === "inbox") {
      const [member, room] = [decodeName(first), decodeName(second)];
      heard.note(inboxTopic(member), seq);
      this.#inboxNames.add(member, room);
      this.#listener.mayHaveJoined(member, room);
    }
    if (kind !== "room") return;
    const room = decodeName(first);
    heard.note(room, seq);
    if (room === DIRECTORY) return;
    const progress = { version: Number(headers.get(VERSION)), headSeq: Number(headers.get(HEAD_SEQ)) };
    this.#listener.roomChanged(room, progress, movedCursorsOf(headers.get(CURSORS)));
  }

  #missedSome(): void {
    this.#snapshots.doubtAll();
    this.#listener.mayHaveMissedNews();
  }
}
