import type { ExportRoomResponseSchema } from "@postroom/contracts/chat";
import type { Draft } from "@postroom/server/rpc/handlers";
import type { RoomWalk } from "../read/walk.js";
import { storedBytes } from "../rules/checks.js";
import type { Cursor, RoomState } from "../rules/room.js";
import type { TombstonePlace } from "../storage/room-view.js";
import {
  cursorLines,
  messageLines,
  metadataLines,
  optionalLines,
  PLANE_VERSION,
  tombstoneLine,
  totalLine,
} from "./lines.js";

/** About what the lines of a cursor or a tombstone take. */
const ITEM_BYTES = 64;
const ITEMS_MAX = 1000;

/** Where in the file an export stands. */
type Place =
  | { readonly part: "heading" | "totals" | "end" }
  | { readonly part: "messages"; readonly afterSeq: number }
  | { readonly part: "cursors"; readonly index: number }
  | { readonly part: "tombstones"; readonly after?: TombstonePlace };

/** Whole lines of ASCII, and the place after them. */
interface Lines {
  readonly text: string;
  readonly next: Place;
  /** The size of the bodies among them. */
  readonly bodyBytes?: number;
}

/**
 * A room as plane text. Between pieces it keeps only its place, so a caller that stops reading holds no
 * text. The required totals come last, so that an import notices a file that was cut short.
 */
export class Export {
  readonly #walk: RoomWalk;
  readonly #pieceBytesMax: number;
  #place: Place = { part: "heading" };
  #exportedSeq = 0;
  #exportedBytes = 0;
  /** For lines too long for one piece: how much has been sent, and the size that gives the same lines again. */
  #begun: { readonly sentBytes: number; readonly bytesMax: number } | undefined;

  constructor(walk: RoomWalk, pieceBytesMax: number) {
    this.#walk = walk;
    this.#pieceBytesMax = pieceBytesMax;
  }

  get done(): boolean {
    return this.#place.part === "end";
  }

  async next(wantedBytes: number): Promise<Draft<typeof ExportRoomResponseSchema>> {
    const { sentBytes, bytesMax } = this.#begun ?? { sentBytes: 0, bytesMax: wantedBytes };
    const { text, next, bodyBytes = 0 } = await this.#lines(this.#place, bytesMax);
    const chunk = Buffer.from(text.slice(sentBytes, sentBytes + this.#pieceBytesMax), "latin1");
    const whole = sentBytes + chunk.length === text.length;
    const exportedSeq = next.part === "messages" ? next.afterSeq : this.#exportedSeq;
    const headSeq = BigInt(this.#walk.state.headSeq);
    return {
      reply: chunk.length > 0 ? { chunk, exportedSeq: BigInt(exportedSeq), headSeq } : undefined,
      advance: () => {
        this.#exportedSeq = exportedSeq;
        this.#begun = whole ? undefined : { sentBytes: sentBytes + chunk.length, bytesMax };
        if (!whole) return;
        this.#place = next;
        this.#exportedBytes += bodyBytes;
      },
    };
  }

  async #lines(place: Place, bytesMax: number): Promise<Lines> {
    const walk = this.#walk;
    const { headSeq, firstSeq } = walk.state;
    const items = Math.min(ITEMS_MAX, Math.ceil(bytesMax / ITEM_BYTES));
    switch (place.part) {
      case "heading":
        return {
          text: heading(walk.state, await walk.cursors) + metadataLines(await walk.metadata),
          next: { part: "messages", afterSeq: firstSeq - 1 },
        };
      case "messages": {
        if (place.afterSeq === headSeq) return { text: "", next: { part: "cursors", index: 0 } };
        // Hex doubles the size of a body.
        const messages = await walk.messages(place.afterSeq + 1, headSeq, bytesMax / 2);
        const afterSeq = place.afterSeq + messages.length;
        const bodyBytes = messages.reduce((sum, { body }) => sum + body.length, 0);
        return { text: messages.map(messageLines).join(""), next: { part: "messages", afterSeq }, bodyBytes };
      }
      case "cursors": {
        const cursors = await walk.cursors;
        const index = place.index + items;
        return {
          text: cursors.slice(place.index, index).map(cursorLines).join(""),
          next: index < cursors.length ? { part: "cursors", index } : { part: "tombstones" },
        };
      }
      case "tombstones": {
        const { page, next: after } = await walk.tombstones(place.after, items);
        return {
          text: page.map(tombstoneLine).join(""),
          next: after ? { part: "tombstones", after } : { part: "totals" },
        };
      }
      default:
        return { text: totals(walk.state, this.#exportedBytes), next: { part: "end" } };
    }
  }
}

function heading(state: RoomState, cursors: readonly Cursor[]): string {
  const { createdMs, closed, bytesCliff, msgsCliff, firstSeq, headEpochMs, lastMessageMs } = state;
  // The rows that gave these times may be gone.
  const ofTrim = {
    "meta:first": firstSeq,
    "meta:head_ms": headEpochMs,
    "meta:last_message_ms": lastMessageMs,
  };
  const optional = optionalLines({
    "meta:closed": Number(closed),
    "meta:bytes_cliff": bytesCliff,
    "meta:msgs_cliff": msgsCliff,
    ...(firstSeq > 1 && ofTrim),
  });
  return (
    totalLine("meta:format", versionFor(state, cursors)) + totalLine("meta:created", createdMs) + optional
  );
}

/** A room that needs no line of version 2 is written in version 1, which release 0.1 imports. */
function versionFor(state: RoomState, cursors: readonly Cursor[]): number {
  const { silentCount, metadataBytes, bytesCliff, msgsCliff, erasedCount, firstSeq } = state;
  const isPlain =
    firstSeq === 1 &&
    silentCount + metadataBytes + bytesCliff + msgsCliff + erasedCount === 0 &&
    cursors.every(({ startSeq, devices }) => startSeq === undefined && !devices);
  return isPlain ? 1 : PLANE_VERSION;
}

function totals(state: RoomState, exportedBytes: number): string {
  const { headSeq, bodyBytes, trimmedBytes, erasedCount } = state;
  // A damaged message is erased without its size being known, so the counter may then be too high.
  const bytes = erasedCount > 0 ? exportedBytes : storedBytes(state);
  const gone = { "meta:trimmed_bytes": trimmedBytes, "meta:erased_bytes": bodyBytes - trimmedBytes - bytes };
  return optionalLines(gone) + totalLine("q:n", headSeq) + totalLine("meta:bytes", bytes);
}
