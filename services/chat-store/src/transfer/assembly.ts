import { BadLine } from "@postroom/server/line-splitter";
import type { ChatConf } from "../conf.js";
import { mentionBytes } from "../read/weights.js";
import { checkBudget, checkEraseAllowed, checkMetadata, checkName } from "../rules/checks.js";
import { isErased } from "../rules/erasure.js";
import { withEdit } from "../rules/links.js";
import {
  type ChatMessage,
  type Cursor,
  countMessage,
  type EditList,
  type RoomChange,
  scopedKey,
  type Tombstone,
  type TrimmedKey,
} from "../rules/room.js";
import { emptyRoom, type NextState, type RoomState } from "../rules/room-state.js";
import { ImportedCursors } from "./imported-cursors.js";
import {
  BadEarlierLine,
  type Fact,
  type Given,
  isRowFact,
  PLANE_VERSION,
  type RowFact,
  type Total,
} from "./lines.js";
import { LinkTargets } from "./link-targets.js";
import { misplaced, OpenRow } from "./open-row.js";
import { ReactionCheck } from "./reaction-check.js";
import { Removals } from "./removals.js";
import { SeqSet } from "./seq-set.js";

/** About what a message, a tombstone or a key takes in memory beside its body. */
const ITEM_BYTES = 512;
/** No room gets this far, and counting a room's deleted messages takes longer the higher its seqs are. */
export const FIRST_SEQ_MAX = 2 ** 32;

/** Rows and tombstones are checked against these, so they must come first. */
const LEADING_TOTALS: Partial<Record<Total, "firstSeq" | "bytesCliff" | "msgsCliff">> = {
  "meta:first": "firstSeq",
  "meta:bytes_cliff": "bytesCliff",
  "meta:msgs_cliff": "msgsCliff",
};

/**
 * Builds a room from the facts of a file, checking them against each other and the budgets. Rows must come in
 * order, each with its own lines straight after it; most other lines may stand anywhere. It does no I/O.
 */
export class Assembly {
  readonly reactions: ReactionCheck;
  readonly #room: string;
  readonly #limits: ChatConf;
  /** It counts a row once that is closed. */
  readonly #state: NextState;
  #row: OpenRow | undefined;
  #messages: ChatMessage[] = [];
  #tombstones: Tombstone[] = [];
  #trimmedKeys: TrimmedKey[] = [];
  readonly #keyedSeqs = new SeqSet();
  readonly #targets = new LinkTargets();
  #heldBytes = 0;
  readonly #totals = new Map<Total, Given>();
  readonly #members: ImportedCursors;
  readonly #removals = new Removals();
  /** By original. */
  readonly #editLists = new Map<number, EditList>();
  readonly #metadata: Buffer[] = [];

  constructor(room: string, nowMs: number, limits: ChatConf) {
    this.reactions = new ReactionCheck(limits);
    this.#room = room;
    this.#limits = limits;
    this.#members = new ImportedCursors(limits);
    this.#state = { ...emptyRoom(nowMs), version: 1 };
  }

  /** About how much memory `take` would free. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  get seqs(): Pick<RoomState, "firstSeq" | "headSeq"> {
    return { firstSeq: this.#state.firstSeq, headSeq: this.#row?.message.seq ?? this.#state.headSeq };
  }

  /** A row that was added since the last `take`. */
  held(seq: number): ChatMessage | undefined {
    if (seq === this.#row?.message.seq) return this.#row.message;
    return this.#messages[seq - (this.#messages[0]?.seq ?? 0)];
  }

  add(fact: Fact, line: number): void {
    if (fact.tag === "row") this.#addRow(fact.message);
    else if (isRowFact(fact)) this.#addToRow(fact, line);
    else if (fact.tag === "del") this.#addTombstone(fact.seq, fact.headSeq, line);
    else if (fact.tag === "metadata") this.#addMetadata(fact.index, fact.bytes);
    else if (fact.tag === "trimmed_key") this.#addTrimmedKey(fact.seq, fact.key);
    else if ("member" in fact) this.#members.add(fact, line);
    else this.#addTotal(fact.tag, { value: fact.value, line });
  }

  /** The rows, tombstones and keys added since the last call. The arguments are for the last of all. */
  take(last: Partial<RoomState> = {}, cursors: readonly Cursor[] = [], metadata?: Buffer): RoomChange {
    this.#closeRow();
    this.reactions.endStep();
    const messages = this.#messages;
    const erasedSeqs = messages.filter(isErased).map(({ seq }) => seq);
    const edited = new Set(messages.map(({ replacesSeq }) => replacesSeq));
    const editLists = [...edited].flatMap((original) => this.#editLists.get(original) ?? []);
    this.#state.erasedCount += erasedSeqs.length;
    const change = {
      room: this.#room,
      state: { ...this.#state, ...last },
      messages,
      tombstones: this.#tombstones,
      cursors,
      joinedOrLeft: cursors.filter(({ joined }) => joined).map(({ member }) => member),
      details: {
        erasedSeqs,
        editLists,
        ...(this.#trimmedKeys.length > 0 && { trimmedKeys: this.#trimmedKeys }),
        ...(metadata?.length && { metadata: metadata.toString("base64") }),
      },
    };
    this.#messages = [];
    this.#tombstones = [];
    this.#trimmedKeys = [];
    this.#heldBytes = 0;
    return change;
  }

  /** Checks the file as a whole, and gives all that remains of it. */
  finish(): RoomChange {
    this.#closeRow();
    const { headSeq, headEpochMs, lastMessageMs, bodyBytes, createdMs } = this.#state;
    this.#checkTotal("q:n", headSeq, "rows");
    this.#checkTotal("meta:bytes", bodyBytes, "bytes of bodies");
    this.#removals.check(headSeq);
    const opened = this.#totals.get("meta:opened");
    if (opened && opened.value >= this.#state.firstSeq)
      throw new BadEarlierLine(opened.line, "meta:opened must be less than the first seq");
    this.#targets.check(opened?.value ?? 0);
    const { cursors, ...counts } = this.#members.finish(headSeq);
    const given = (total: Total): number => this.#totals.get(total)?.value ?? 0;
    const [trimmedBytes, erasedBytes] = [given("meta:trimmed_bytes"), given("meta:erased_bytes")];
    const last = {
      createdMs: this.#totals.get("meta:created")?.value ?? createdMs,
      closed: given("meta:closed") === 1,
      membersOnly: given("meta:members_only") === 1,
      openedSeq: given("meta:opened"),
      openKey: given("meta:open_key"),
      keySalt: given("meta:key_salt"),
      keyDigests: given("meta:key_digests") === 1,
      retentionMs: given("meta:retention_ms"),
      ...counts,
      bodyBytes: bodyBytes + trimmedBytes + erasedBytes,
      trimmedBytes,
      erasedBytes,
      lastMessageMs: Math.max(lastMessageMs, given("meta:last_message_ms")),
      headEpochMs: Math.max(headEpochMs, given("meta:head_ms"), given("meta:last_message_ms")),
    };
    return this.take(last, cursors, Buffer.concat(this.#metadata));
  }

  #addRow(message: ChatMessage): void {
    this.#closeRow();
    const state = this.#state;
    const { seq, epochMs, body } = message;
    if (seq !== state.headSeq + 1)
      throw new BadLine(`row ${state.headSeq} must come next, but this is row ${seq - 1}`);
    if (epochMs < state.headEpochMs) throw new BadLine("epoch_ms is earlier than in the row before");
    this.#row = new OpenRow(message, this.#limits);
    checkBudget(this.#room, this.#budgeted(), body.length, this.#limits);
    if (isErased(message)) this.#removals.addErased(seq);
    this.#heldBytes += body.length + ITEM_BYTES;
    state.createdMs = Math.min(state.createdMs, epochMs);
  }

  #closeRow(): void {
    const message = this.#row?.close();
    if (!message) return;
    this.#row = undefined;
    this.#messages.push(message);
    this.#heldBytes += mentionBytes(message);
    countMessage(this.#state, message);
  }

  /**
   * The state to check the budgets against. A budget that the file gives is not enforced, since it may have been
   * lowered below what the room holds. The conf's applies only where the file gives none.
   */
  #budgeted(): RoomState {
    const state = this.#state;
    if (state.bytesCliff + state.msgsCliff === 0) return state;
    return { ...state, bytesCliff: state.bytesCliff && Infinity, msgsCliff: state.msgsCliff && Infinity };
  }

  #addToRow(fact: RowFact, line: number): void {
    if (this.#row?.message.seq !== fact.seq) throw misplaced(fact);
    this.#row.add(fact);
    if (!("targetSeq" in fact)) return;
    const { message } = this.#row;
    this.#targets.add(message, line);
    if (fact.tag === "edit") this.#addEdit(fact.seq, fact.targetSeq, line);
    // Nobody is shown the reactions to a trimmed message.
    if (message.reactsToSeq >= this.#state.firstSeq && !isErased(message)) this.reactions.add(message, line);
  }

  #addEdit(seq: number, original: number, line: number): void {
    const list = this.#editLists.get(original) ?? { seq: original, edits: [] };
    this.#editLists.set(original, withEdit(list, seq, this.#limits.message_edits_max));
    this.#removals.addEdit(seq, original, line);
  }

  #addTombstone(seq: number, headSeq: number, line: number): void {
    const { firstSeq, msgsCliff, deletedCount } = this.#state;
    if (seq < firstSeq || seq > headSeq)
      throw new BadLine(`a tombstone's seq must be from ${firstSeq} to the head that it gives`);
    if (headSeq - firstSeq >= this.#limits.room_msgs_cliff && msgsCliff === 0)
      throw new BadLine("the tombstone's head is past room_msgs_cliff");
    this.#removals.addTombstone(seq, headSeq, line);
    this.#tombstones.push({ seq, headSeq, index: deletedCount });
    this.#heldBytes += ITEM_BYTES;
    this.#state.deletedCount++;
  }

  #addTrimmedKey(seq: number, key: string): void {
    if (seq < 1 || seq >= this.#state.firstSeq)
      throw new BadLine("a trimmed key must come after meta:first, and its seq must be less than that");
    if (this.#keyedSeqs.has(seq)) throw new BadLine(`the key of seq ${seq} is already given`);
    this.#keyedSeqs.add(seq);
    this.#trimmedKeys.push([scopedKey({ key: checkName("key", key), sender: "" }), seq]);
    this.#heldBytes += ITEM_BYTES;
  }

  #addMetadata(index: number, bytes: Buffer): void {
    if (index !== this.#metadata.length || bytes.length === 0)
      throw new BadLine(`part ${this.#metadata.length} of the metadata must come next, and not be empty`);
    const metadataBytes = this.#state.metadataBytes + bytes.length;
    checkMetadata(metadataBytes, this.#limits);
    this.#metadata.push(bytes);
    this.#state.metadataBytes = metadataBytes;
    this.#state.metadataChanges = 1;
  }

  #addTotal(total: Total, given: Given): void {
    const earlier = this.#totals.get(total);
    if (earlier) throw new BadLine(`${total} is already given on line ${earlier.line}`);
    if (total === "meta:format" && given.value > PLANE_VERSION) {
      throw new BadLine(
        `the file has format version ${given.value}, but this release reads up to ${PLANE_VERSION}`,
      );
    }
    if (total === "meta:retention_ms" && given.value > 0) checkEraseAllowed(this.#limits);
    this.#totals.set(total, given);
    const field = LEADING_TOTALS[total];
    if (!field) return;
    const { headSeq, firstSeq } = this.seqs;
    if (headSeq >= firstSeq || this.#state.deletedCount > 0)
      throw new BadLine(`${total} must come before the rows and the del lines`);
    if (field === "firstSeq" && (given.value < 1 || given.value > FIRST_SEQ_MAX))
      throw new BadLine(`${total} must be from 1 to ${FIRST_SEQ_MAX}`);
    this.#state[field] = given.value;
    this.#state.headSeq = this.#state.firstSeq - 1;
  }

  #checkTotal(total: Total, found: number, what: string): void {
    const given = this.#totals.get(total);
    if (!given) throw new BadLine(`the file ends with no ${total} line; it may be cut short`);
    if (given.value !== found)
      throw new BadEarlierLine(given.line, `${total} is ${given.value}, but the file has ${found} ${what}`);
  }
}
