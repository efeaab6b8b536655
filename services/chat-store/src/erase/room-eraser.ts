import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import { storedBytes } from "@postroom/shared/room-size";
import { quote } from "@postroom/shared/text";
import type { ChatConf } from "../conf.js";
import { liveRoom } from "../read/existing-room.js";
import { intactMessages } from "../read/intact-messages.js";
import { editsAfter, reactionsAfter } from "../read/links.js";
import { checkWithinHead } from "../rules/checks.js";
import type { RoomState } from "../rules/room-state.js";
import { rereading, unlessOutdated } from "../storage/outdated-view.js";
import type { RoomView } from "../storage/room-view.js";
import type { ChatStorage } from "../storage/storage.js";
import type { Span } from "../storage/traces.js";
import {
  type Amount,
  amountOf,
  erasables,
  eraseMessages,
  REACTIONS_PER_TRIM,
  trim,
  withEdits,
} from "../write/erasing-commands.js";
import type { Writer } from "../write/writer.js";

/** Other writes to the room wait while one commit's messages are read. */
const ERASED_PER_COMMIT = 256;
/** A long trim is committed in parts, so that one which is cut off has still made headway. */
const TRIMMED_PER_COMMIT = 65_536;
const MEASURED_PER_TURN = 1000;

export const NOTHING: Amount = { count: 0, bytes: 0 };

export function sum(a: Amount, b: Amount): Amount {
  return { count: a.count + b.count, bytes: a.bytes + b.bytes };
}

export interface Manner {
  /** Counts what would go, and writes nothing. */
  readonly dryRun: boolean;
  readonly pace: Pick<Call, "turn">;
  /** Hears of each part once it is committed, so that a call which fails later can still account for it. */
  counted(part: Amount): void;
}

/** Erases and trims the messages of one room, in steps that each take a turn. */
export class RoomEraser {
  readonly #storage: ChatStorage;
  readonly #writer: Pick<Writer, "run">;
  readonly #conf: ChatConf;

  constructor(storage: ChatStorage, writer: Pick<Writer, "run">, conf: ChatConf) {
    this.#storage = storage;
    this.#writer = writer;
    this.#conf = conf;
  }

  /**
   * Takes rising seqs of the room that is in `state`. Calls of one dry run share `countedEdits`, so that an edit
   * which went with its original is not counted again.
   */
  async erase(
    name: string,
    state: RoomState,
    seqs: readonly number[],
    manner: Manner,
    countedEdits = new Set<number>(),
  ): Promise<void> {
    for (let at = 0; at < seqs.length; at += ERASED_PER_COMMIT) {
      await manner.pace.turn("bulk");
      const part = seqs.slice(at, at + ERASED_PER_COMMIT);
      if (manner.dryRun) {
        const count = async (): Promise<Amount> => {
          const room = await this.#sameRoom(name, state);
          return room ? wouldErase(room, part, countedEdits) : NOTHING;
        };
        manner.counted(await rereading(count));
      } else manner.counted(await this.#writer.run(name, eraseMessages(name, state.incarnation, part)));
    }
  }

  /** Trims the room that is in `start`. If that is destroyed meanwhile, nothing is left to do. */
  async trim(name: string, start: RoomState, throughSeq: number, manner: Manner): Promise<void> {
    checkWithinHead("through_seq", throughSeq, start);
    const [row, limit] = ["commit_attempts_max", this.#conf.commit_attempts_max];
    // A trim's commit erases the edits that it would leave behind, unless they are too many for one commit.
    const span = { fromSeq: start.firstSeq, toSeq: throughSeq };
    if (!manner.dryRun) await this.#eraseEdits(name, start, span, ERASED_PER_COMMIT, manner);
    for (let lost = 0; lost < limit; ) {
      if (!manner.dryRun) await this.#eraseReactionsAhead(name, start, throughSeq, manner);
      const state = (await liveRoom(this.#storage, name))?.state;
      if (state?.incarnation !== start.incarnation || state.firstSeq > throughSeq) return;
      const whole = manner.dryRun || throughSeq === state.headSeq;
      const lastSeq = whole ? throughSeq : Math.min(throughSeq, state.firstSeq + TRIMMED_PER_COMMIT - 1);
      const bytes = await this.#measure(name, state, lastSeq, manner).catch(unlessOutdated);
      const part = { throughSeq: lastSeq, bodyBytes: bytes ?? 0, measured: state, endSeq: throughSeq };
      if (bytes !== undefined && (manner.dryRun || (await this.#writer.run(name, trim(name, part))))) {
        manner.counted({ count: lastSeq - state.firstSeq + 1, bytes });
        if (lastSeq === throughSeq) return;
      } else lost++;
    }
    const problem = `other erasures in ${quote(name)} got ahead of every attempt; ${row} is ${limit}`;
    throw new Refusal("CHAT_RETRY", problem, { room: name, row, limit });
  }

  /** Erases the edits of messages that are trimmed already, as a trim by an earlier release left them. */
  eraseOrphanedEdits(name: string, start: RoomState, manner: Manner): Promise<void> {
    return this.#eraseEdits(
      name,
      start,
      { fromSeq: start.openedSeq + 1, toSeq: start.firstSeq - 1 },
      0,
      manner,
    );
  }

  /** Erases the edits past a span of the messages in it. Each part of the span may keep up to `spared` of them. */
  async #eraseEdits(
    name: string,
    start: RoomState,
    { fromSeq, toSeq }: Span,
    spared: number,
    manner: Manner,
  ): Promise<void> {
    if (start.silentCount === 0) return;
    for (let seq = fromSeq; seq <= toSeq; seq += TRIMMED_PER_COMMIT) {
      await manner.pace.turn("bulk");
      const edits = await rereading(async () => {
        const room = await this.#sameRoom(name, start);
        return room ? editsAfter(room, seq, Math.min(seq + TRIMMED_PER_COMMIT - 1, toSeq), toSeq) : [];
      });
      if (edits.length > spared) await this.erase(name, start, edits, uncounted(manner));
    }
  }

  /** Erases the later reactions to the messages through `throughSeq`, until one commit can take the rest. */
  async #eraseReactionsAhead(
    name: string,
    state: RoomState,
    throughSeq: number,
    manner: Manner,
  ): Promise<void> {
    for (;;) {
      const reactions = await rereading(async () => {
        const room = await this.#sameRoom(name, state);
        return room ? reactionsAfter(room, throughSeq, throughSeq, REACTIONS_PER_TRIM) : [];
      });
      if (reactions.length <= ERASED_PER_COMMIT) return;
      await this.erase(name, state, reactions, uncounted(manner));
    }
  }

  /** The size of the bodies up to `lastSeq`, or undefined if a trim or a destroy came between. */
  async #measure(
    name: string,
    state: RoomState,
    lastSeq: number,
    { pace }: Manner,
  ): Promise<number | undefined> {
    if (lastSeq === state.headSeq) return storedBytes(state);
    let bytes = 0;
    for (let seq = state.firstSeq; seq <= lastSeq; ) {
      await pace.turn("bulk");
      const room = await this.#sameRoom(name, state);
      if (room?.state.firstSeq !== state.firstSeq) return undefined;
      const { messages, damage } = await intactMessages(
        (toSeq) => room.messages(seq, toSeq, this.#conf.page_bytes_max),
        seq,
        Math.min(lastSeq, seq + MEASURED_PER_TURN - 1),
      );
      for (const { body } of messages) bytes += body.length;
      seq += messages.length + (damage ? 1 : 0);
    }
    return bytes;
  }

  async #sameRoom(name: string, { version, incarnation }: RoomState): Promise<RoomView | undefined> {
    const room = await liveRoom(this.#storage, name, version);
    return room?.state.incarnation === incarnation ? room : undefined;
  }
}

/** What a trim erases is no part of its count. */
function uncounted(manner: Manner): Manner {
  return { ...manner, counted: () => manner.counted(NOTHING) };
}

async function wouldErase(
  room: RoomView,
  seqs: readonly number[],
  countedEdits: Set<number>,
): Promise<Amount> {
  const fresh = (await withEdits(room, seqs)).filter((seq) => !countedEdits.has(seq));
  for (const seq of fresh) if (!seqs.includes(seq)) countedEdits.add(seq);
  return amountOf(await erasables(room, fresh));
}
