import type { ExportRoomResponseSchema } from "@postroom/contracts/chat";
import type { Draft } from "@postroom/server/rpc/handlers";
import type { ChatConf } from "../conf.js";
import type { RoomWalk } from "../read/walk.js";
import { ExportLines } from "./export-lines.js";

/** A room as plane text, in pieces of at most page_bytes_max. */
export class Export {
  readonly #walk: RoomWalk;
  readonly #lines: ExportLines;
  readonly #headSeq: number;
  readonly #pieceBytesMax: number;
  /** What is left of lines that were too long for one piece. Read again, their row might be erased. */
  #rest: { readonly bytes: Buffer; readonly exportedSeq: number } | undefined;
  /** The longest rest that `reserve` makes room for. */
  #restBytesMax = 0;

  constructor(walk: RoomWalk, conf: ChatConf) {
    this.#walk = walk;
    this.#lines = new ExportLines(walk, conf.page_size_max);
    this.#headSeq = walk.state.headSeq;
    this.#pieceBytesMax = conf.page_bytes_max;
  }

  get done(): boolean {
    return this.#lines.done && !this.#rest;
  }

  /** Waits for the memory that the export will keep after its next piece. Most keep none. */
  reserve(): Promise<void> {
    return this.#walk.holdAtLeast(this.#restBytesMax + this.#lines.keptBytes);
  }

  async next(wantedBytes: number): Promise<Draft<typeof ExportRoomResponseSchema>> {
    const size = this.#pieceBytesMax;
    if (this.#rest) {
      const { bytes, exportedSeq } = this.#rest;
      return this.#piece(bytes.subarray(0, size), bytes.subarray(size), exportedSeq);
    }
    const { text, exportedSeq, advance } = await this.#lines.next(wantedBytes);
    if (text.length - size > this.#restBytesMax) {
      // The lines are read again once there is room. Doubling keeps that rare.
      this.#restBytesMax = Math.max(text.length - size, 2 * this.#restBytesMax);
      return {};
    }
    const [chunk, rest] = [
      Buffer.from(text.slice(0, size), "latin1"),
      Buffer.from(text.slice(size), "latin1"),
    ];
    return this.#piece(chunk, rest, exportedSeq, advance);
  }

  #piece(
    chunk: Buffer,
    rest: Buffer,
    exportedSeq: number,
    advance?: () => void,
  ): Draft<typeof ExportRoomResponseSchema> {
    return {
      reply: chunk.length > 0 ? { chunk, exportedSeq, headSeq: this.#headSeq } : undefined,
      advance: () => {
        advance?.();
        this.#rest = rest.length > 0 ? { bytes: rest, exportedSeq } : undefined;
      },
    };
  }
}
