import { BadLine, LineSplitter, LineTooLong } from "@postroom/server/line-splitter";
import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { inboxFull } from "../rules/checks.js";
import { isErased } from "../rules/erasure.js";
import {
  type ChatMessage,
  type Cursor,
  type RoomChange,
  type RoomState,
  roomExists,
  scopedKey,
} from "../rules/room.js";
import type { ChatStorage, Outcome, StagedRoom } from "../storage/storage.js";
import type { Devices } from "../write/devices.js";
import { Assembly } from "./assembly.js";
import { BadEarlierLine, isRowFact, parseLine } from "./lines.js";

/** More than a row's line needs beside its body. */
const LINE_OVERHEAD_BYTES = 4096;

/** How much text is parsed in one turn. */
const TURN_BYTES = 64 * 1024;
const KEY_TAKEN = "this sender has already used this key";

/**
 * A room within both bounds is stored as one ordinary commit, which shares its flush with others. A larger one is
 * staged, which takes at least two flushes.
 */
const SMALL_BYTES_MAX = 128 * 1024;
const SMALL_ITEMS_MAX = 512;

type Pace = Pick<Call, "turn">;
type AdmitDevices = (cursors: readonly Cursor[]) => Promise<Cursor[]>;

/** About the most memory that an import takes: one step, parsed and encoded, and an unfinished line. */
export function importBytes(conf: ChatConf): number {
  return 2 * conf.commit_bytes_max + lineBytesMax(conf);
}

function lineBytesMax(conf: ChatConf): number {
  return 2 * conf.body_bytes_max + LINE_OVERHEAD_BYTES;
}

/** Creates a room from plane text. It shows only once the whole file is found sound, and is staged until then. */
export async function importRoom(
  storage: ChatStorage,
  devices: Devices,
  conf: ChatConf,
  name: string,
  chunks: AsyncIterable<Uint8Array>,
  call: Pick<Call, "turn" | "grant">,
): Promise<RoomState> {
  const before = await storage.room(name);
  if (before && !before.state.destroyed) throw nameTaken(name, before.state);
  const staged = storage.stage(name);
  const admitDevices: AdmitDevices = (cursors) =>
    devices.admitImported(cursors, {
      prefixes: call.grant.prefixes,
      room: name,
    });
  try {
    const last = await new Import(staged, conf).read(chunks, call, admitDevices);
    if (!before && staged.room.state.version === 0 && isSmall(last)) {
      const state = { ...last.state, membershipChanges: Math.min(1, last.joinedOrLeft.length) };
      const [outcome = "conflict"] = await storage.commit([{ ...last, state }]);
      if (isStored(outcome, conf)) return state;
      // The name has been used meanwhile. If that room is destroyed already, `publish` can still succeed.
    }
    await staged.add(last);
    if (!isStored(await staged.publish(), conf)) throw roomExists(name);
    return staged.room.state;
  } finally {
    await staged.discard();
  }
}

/** It says when an earlier room of the name was destroyed, by which a restore knows that one for gone. */
function nameTaken(name: string, { destroyedMs }: RoomState): Refusal {
  const { reason, detail, metadata } = roomExists(name);
  return new Refusal(reason, detail, { ...metadata, ...(destroyedMs > 0 && { destroyed_ms: destroyedMs }) });
}

/** False after a conflict. Any other loss is thrown. */
function isStored(outcome: Outcome, conf: ChatConf): boolean {
  if (typeof outcome === "string") return outcome === "stored";
  throw outcome instanceof Refusal ? outcome : inboxFull(outcome.fullInboxes[0] ?? "", conf);
}

function isSmall({ state, messages, cursors, tombstones }: RoomChange): boolean {
  const bytes = messages.reduce((sum, { body }) => sum + body.length, state.metadataBytes);
  return bytes <= SMALL_BYTES_MAX && messages.length + cursors.length + tombstones.length <= SMALL_ITEMS_MAX;
}

class Import {
  readonly #staged: StagedRoom;
  readonly #conf: ChatConf;
  readonly #lines: LineSplitter;
  readonly #assembly: Assembly;
  /** The keys that the assembly holds and the staged room does not yet. */
  readonly #heldKeys = new Set<string>();
  /** Those of them that have yet to be looked for in the staged room, which is done for many at once. */
  readonly #unchecked: Array<{ readonly key: string; readonly line: number }> = [];

  constructor(staged: StagedRoom, conf: ChatConf) {
    this.#staged = staged;
    this.#conf = conf;
    this.#lines = new LineSplitter(lineBytesMax(conf));
    this.#assembly = new Assembly(staged.room.name, Date.now(), conf);
  }

  /** Stages all but the last step, and gives that. */
  async read(chunks: AsyncIterable<Uint8Array>, pace: Pace, admitDevices: AdmitDevices): Promise<RoomChange> {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += TURN_BYTES) {
        await pace.turn("bulk");
        await this.#withLineNumber(() => this.#take(this.#lines.push(chunk.subarray(at, at + TURN_BYTES))));
      }
    }
    return this.#withLineNumber(async () => {
      await this.#take(this.#lines.finish());
      const last = this.#assembly.finish();
      return { ...last, cursors: await admitDevices(last.cursors) };
    });
  }

  async #take(lines: Iterable<string>): Promise<void> {
    const assembly = this.#assembly;
    for (const line of lines) {
      const fact = parseLine(line);
      if (!isRowFact(fact) && assembly.heldBytes >= this.#conf.commit_bytes_max) {
        await this.#checkKeys();
        await this.#staged.add(assembly.take());
        this.#heldKeys.clear();
      }
      assembly.add(fact, this.#lines.number);
      const message = isRowFact(fact) && assembly.held(fact.seq);
      if (message && fact.tag === "key") this.#claimKey(scopedKey(message));
      if (message && fact.tag === "edit") await this.#checkOriginal(message);
    }
    await this.#checkKeys();
  }

  async #checkOriginal(edit: ChatMessage): Promise<void> {
    const seq = edit.replacesSeq;
    const { room } = this.#staged;
    const isStaged = seq >= room.state.firstSeq && seq <= room.state.headSeq;
    const original = isStaged ? (await room.messages(seq, seq, 0))[0] : this.#assembly.held(seq);
    // A trimmed original is in neither place.
    if (!original) return;
    if (original.replacesSeq > 0) throw new BadLine(`seq ${seq} is an edit itself, so it is no original`);
    if (original.sender !== edit.sender && !isErased(original) && !isErased(edit))
      throw new BadLine(`seq ${seq} has another sender than its edit`);
  }

  #claimKey(key: string): void {
    if (this.#heldKeys.has(key)) throw new BadLine(KEY_TAKEN);
    this.#heldKeys.add(key);
    this.#unchecked.push({ key, line: this.#lines.number });
  }

  async #checkKeys(): Promise<void> {
    const claims = this.#unchecked.splice(0);
    const seqs = await Promise.all(claims.map(({ key }) => this.#staged.room.seqOfKey(key)));
    const taken = claims.find((_, index) => seqs[index] !== undefined);
    if (taken) throw new BadEarlierLine(taken.line, KEY_TAKEN);
  }

  /** Puts the line's number on whatever the file is refused for. */
  async #withLineNumber<Result>(step: () => Promise<Result>): Promise<Result> {
    try {
      return await step();
    } catch (error) {
      const line = error instanceof BadEarlierLine ? error.line : this.#lines.number;
      const { reason, detail, metadata } = this.#refusalFor(error);
      throw new Refusal(reason, `line ${line}: ${detail}`, { ...metadata, line });
    }
  }

  #refusalFor(error: unknown): Refusal {
    if (error instanceof Refusal) return error;
    if (error instanceof BadLine) return new Refusal("INVALID_FIELD", error.message, { field: "chunk" });
    if (!(error instanceof LineTooLong)) throw error;
    const [row, limit] = ["body_bytes_max", this.#conf.body_bytes_max];
    return new Refusal("BODY_TOO_LARGE", `the line is too long for any row; ${row} is ${limit}`, {
      row,
      limit,
    });
  }
}
