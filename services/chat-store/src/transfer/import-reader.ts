import { BadLine, LineSplitter, LineTooLong } from "@postroom/server/line-splitter";
import type { Call } from "@postroom/server/rpc/handlers";
import { Refusal } from "@postroom/shared/refusal";
import type { ChatConf } from "../conf.js";
import { isErased } from "../rules/erasure.js";
import { type ChatMessage, type RoomChange, scopedKey } from "../rules/room.js";
import type { StagedRoom } from "../storage/storage.js";
import { Assembly } from "./assembly.js";
import { BadEarlierLine, type Fact, isRowFact, parseLine, refusalAt } from "./lines.js";
import type { ReactionCheck } from "./reaction-check.js";

/** More than a row's line needs beside its body. */
const LINE_OVERHEAD_BYTES = 4096;

/** How much text is parsed in one turn. */
const TURN_BYTES = 64 * 1024;
const KEY_TAKEN = "this sender has already used this key";

/** About the most memory that an import takes: one step, parsed and encoded, and an unfinished line. */
export function importBytes(conf: ChatConf): number {
  return 2 * conf.commit_bytes_max + lineBytesMax(conf);
}

function lineBytesMax(conf: ChatConf): number {
  return 2 * Math.max(conf.body_bytes_max, conf.member_metadata_bytes_max) + LINE_OVERHEAD_BYTES;
}

/** Reads a file of plane text into a staged room. */
export class ImportReader {
  readonly #stage: () => StagedRoom;
  readonly #conf: ChatConf;
  readonly #lines: LineSplitter;
  #staged: StagedRoom;
  #assembly: Assembly;
  /** The rows that follow a restart must begin past this. */
  #restartedAtSeq = 0;
  /** The keys that the assembly holds and the staged room does not yet. */
  readonly #heldKeys = new Set<string>();
  /** Those of them that have yet to be looked for in the staged room, which is done for many at once. */
  readonly #unchecked: Array<{ readonly key: string; readonly line: number }> = [];

  constructor(stage: () => StagedRoom, conf: ChatConf) {
    this.#stage = stage;
    this.#staged = stage();
    this.#conf = conf;
    this.#lines = new LineSplitter(lineBytesMax(conf));
    this.#assembly = new Assembly(this.#staged.room.name, Date.now(), conf);
  }

  /** The caller publishes or discards it. */
  get staged(): StagedRoom {
    return this.#staged;
  }

  /** The caller runs it, once it has staged the last step. */
  get reactions(): ReactionCheck {
    return this.#assembly.reactions;
  }

  /** Stages all but the last step, and gives that. */
  async read(chunks: AsyncIterable<Uint8Array>, pace: Pick<Call, "turn">): Promise<RoomChange> {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += TURN_BYTES) {
        await pace.turn("bulk");
        await this.#withLineNumber(() => this.#take(this.#lines.push(chunk.subarray(at, at + TURN_BYTES))));
      }
    }
    return this.#withLineNumber(async () => {
      await this.#take(this.#lines.finish());
      return this.#assembly.finish();
    });
  }

  async #take(lines: Iterable<string>): Promise<void> {
    for (const line of lines) {
      const fact = parseLine(line);
      if (fact.tag === "meta:restart" && fact.value === 1) {
        await this.#restart();
        continue;
      }
      const assembly = this.#assembly;
      if (!isRowFact(fact) && assembly.heldBytes >= this.#conf.commit_bytes_max) {
        await this.#checkKeys();
        await this.#staged.add(assembly.take());
        this.#heldKeys.clear();
      }
      assembly.add(fact, this.#lines.number);
      if (line.length - 2 * payloadBytes(fact) > LINE_OVERHEAD_BYTES)
        throw new BadLine("the line is too long for what it holds; it is mostly blank");
      if (fact.tag === "trimmed_key") this.#claimKey(scopedKey({ key: fact.key, sender: "" }));
      const message = isRowFact(fact) && assembly.held(fact.seq);
      if (message && fact.tag === "key") this.#claimKey(scopedKey(message));
      if (message && fact.tag === "edit") await this.#checkOriginal(message);
    }
    await this.#checkKeys();
  }

  /** Drops all that came before, which a trim took while the file was written. */
  async #restart(): Promise<void> {
    const { firstSeq, headSeq } = this.#assembly.seqs;
    if (firstSeq <= this.#restartedAtSeq)
      throw new BadLine("after a restart, the rows must begin at a later seq");
    this.#restartedAtSeq = Math.max(firstSeq, headSeq);
    this.#assembly = new Assembly(this.#staged.room.name, Date.now(), this.#conf);
    this.#heldKeys.clear();
    this.#unchecked.length = 0;
    if (this.#staged.room.state.version === 0) return;
    await this.#staged.discard();
    this.#staged = this.#stage();
  }

  async #checkOriginal(edit: ChatMessage): Promise<void> {
    const seq = edit.replacesSeq;
    const { room } = this.#staged;
    const isStaged = seq >= room.state.firstSeq && seq <= room.state.headSeq;
    const original = isStaged ? (await room.messages(seq, seq, 0))[0] : this.#assembly.held(seq);
    // A trimmed original is in neither place.
    if (!original) return;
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
      throw refusalAt(line, this.#problemOf(error));
    }
  }

  #problemOf(error: unknown): BadLine | Refusal {
    if (error instanceof Refusal || error instanceof BadLine) return error;
    if (!(error instanceof LineTooLong)) throw error;
    const [row, limit] = ["body_bytes_max", this.#conf.body_bytes_max];
    return new Refusal("BODY_TOO_LARGE", `the line is too long for any row; ${row} is ${limit}`, {
      row,
      limit,
    });
  }
}

function payloadBytes(fact: Fact): number {
  if (fact.tag === "row") return fact.message.body.length;
  return "bytes" in fact ? fact.bytes.length : 0;
}
