import type { ExportRoomResponseSchema } from "@postroom/contracts/chat";
import type { Draft } from "@postroom/server/rpc/handlers";
import type { ChatConf } from "../conf.js";
import type { RoomWalk } from "../read/walk.js";
import { storedBytes } from "../rules/checks.js";
import type { RoomState } from "../rules/room.js";
import { exportedKeysBytes } from "./export-keys.js";
import { ExportLines } from "./export-lines.js";

/** About the most memory that an export keeps between its pieces, beside the cursors. */
export function exportBytes(state: RoomState, conf: ChatConf): number {
  return 2 * Math.min(storedBytes(state), conf.body_bytes_max) + exportedKeysBytes(state);
}

/** A room as plane text, in pieces of at most page_bytes_max. */
export class Export {
  readonly #lines: ExportLines;
  readonly #headSeq: bigint;
  readonly #pieceBytesMax: number;
  /** What is left of lines that were too long for one piece. Read again, their row might be erased. */
  #rest: { readonly bytes: Buffer; readonly exportedSeq: number } | undefined;

  constructor(walk: RoomWalk, conf: ChatConf) {
    this.#lines = new ExportLines(walk, conf.page_size_max);
    this.#headSeq = BigInt(walk.state.headSeq);
    this.#pieceBytesMax = conf.page_bytes_max;
  }

  get done(): boolean {
    return this.#lines.done && !this.#rest;
  }

  async next(wantedBytes: number): Promise<Draft<typeof ExportRoomResponseSchema>> {
    const size = this.#pieceBytesMax;
    if (this.#rest) {
      const { bytes, exportedSeq } = this.#rest;
      return this.#piece(bytes.subarray(0, size), bytes.subarray(size), exportedSeq);
    }
    const { text, exportedSeq, advance } = await this.#lines.next(wantedBytes);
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
      reply:
        chunk.length > 0 ? { chunk, exportedSeq: BigInt(exportedSeq), headSeq: this.#headSeq } : undefined,
      advance: () => {
        advance?.();
        this.#rest = rest.length > 0 ? { bytes: rest, exportedSeq } : undefined;
      },
    };
  }
}
