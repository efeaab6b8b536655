import { limitReached } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import { checkBudget, checkContent, checkName, type Limits } from "../rules/checks.js";
import {
  type ChatMessage,
  type Cursor,
  emptyRoom,
  type RoomChange,
  type RoomState,
  type Tombstone,
} from "../rules/room.js";
import { BadLine, type Fact, PLANE_VERSION, type Total } from "./lines.js";

/** About what a message or a tombstone takes in memory beside its body. */
const ITEM_BYTES = 512;
const SEQS_PER_WORD = 30;

/** A value, and the line that gave it. */
interface Given {
  readonly value: number;
  readonly line: number;
}

type Marks = Partial<Record<"cur" | "read" | "member", Given>>;

/** A problem with an earlier line, which only a later one revealed. */
export class BadEarlierLine extends BadLine {
  readonly line: number;

  constructor(line: number, problem: string) {
    super(problem);
    this.line = line;
  }
}

/**
 * Builds a room from the facts of a file, checking them against each other and the budgets. Rows must
 * come in order, each key straight after its row; the other lines may stand anywhere. It does no I/O.
 */
export class Assembly {
  readonly #room: string;
  readonly #limits: Limits;
  #state: RoomState;
  #messages: ChatMessage[] = [];
  #tombstones: Tombstone[] = [];
  #heldBytes = 0;
  readonly #totals = new Map<Total, Given>();
  readonly #members = new Map<string, Marks>();
  /** The deleted seqs, as bits. */
  readonly #deleted = new Map<number, number>();
  #latestDeletion: Given = { value: 0, line: 0 };

  constructor(room: string, nowMs: number, limits: Limits) {
    this.#room = room;
    this.#limits = limits;
    this.#state = { ...emptyRoom(nowMs), version: 1 };
  }

  /** About how much memory `take` would free. */
  get heldBytes(): number {
    return this.#heldBytes;
  }

  add(fact: Fact, line: number): void {
    if (fact.tag === "row") this.#addRow(fact.message);
    else if (fact.tag === "key") this.#addKey(fact.seq, fact.key);
    else if (fact.tag === "del") this.#addTombstone(fact.seq, fact.headSeq, line);
    else if ("member" in fact) this.#addMark(fact.member, fact.tag, { value: fact.value, line });
    else this.#addTotal(fact.tag, { value: fact.value, line });
  }

  /** The rows and tombstones added since the last call. */
  take(cursors: readonly Cursor[] = []): RoomChange {
    const joinedOrLeft = cursors.filter(({ joined }) => joined).map(({ member }) => member);
    const change = {
      room: this.#room,
      state: this.#state,
      messages: this.#messages,
      tombstones: this.#tombstones,
      cursors,
      joinedOrLeft,
    };
    this.#messages = [];
    this.#tombstones = [];
    this.#heldBytes = 0;
    return change;
  }

  /** Checks the file as a whole, and gives all that remains of it. */
  finish(): RoomChange {
    const { headSeq, bodyBytes, createdMs } = this.#state;
    this.#checkTotal("q:n", headSeq, "rows");
    this.#checkTotal("meta:bytes", bodyBytes, "bytes of bodies");
    this.#checkWithinHead("the tombstone's head", this.#latestDeletion);
    const cursors = [...this.#members].map(([member, { cur, read, member: joined }]): Cursor => {
      for (const mark of [cur, read]) if (mark) this.#checkWithinHead("the cursor", mark);
      if (read && read.value > (cur?.value ?? 0))
        throw new BadEarlierLine(read.line, "the read cursor is past the delivered one");
      return {
        member,
        deliveredSeq: cur?.value ?? 0,
        readSeq: read?.value ?? 0,
        joined: joined?.value === 1,
      };
    });
    this.#state = {
      ...this.#state,
      createdMs: this.#totals.get("meta:created")?.value ?? createdMs,
      closed: this.#totals.get("meta:closed")?.value === 1,
      cursorCount: cursors.length,
    };
    return this.take(cursors);
  }

  #addRow(message: ChatMessage): void {
    const state = this.#state;
    const { seq, epochMs, body } = message;
    if (seq !== state.headSeq + 1)
      throw new BadLine(`row ${state.headSeq} must come next, but this is row ${seq - 1}`);
    if (epochMs < state.headEpochMs) throw new BadLine("epoch_ms is earlier than in the row before");
    checkContent(message, this.#limits);
    checkBudget(this.#room, state, body.length, this.#limits);
    this.#messages.push(message);
    this.#heldBytes += body.length + ITEM_BYTES;
    const createdMs = Math.min(state.createdMs, epochMs);
    this.#state = {
      ...state,
      createdMs,
      headSeq: seq,
      headEpochMs: epochMs,
      lastMessageMs: epochMs,
      bodyBytes: state.bodyBytes + body.length,
    };
  }

  #addKey(seq: number, key: string): void {
    const message = this.#messages.pop();
    if (message?.seq !== seq || message.key !== "")
      throw new BadLine(`a key must come once, straight after the row of seq ${seq}`);
    this.#messages.push({ ...message, key: checkName("key", key) });
  }

  /** The latest row, while its key can still be added. */
  get lastMessage(): ChatMessage | undefined {
    return this.#messages.at(-1);
  }

  #addTombstone(seq: number, headSeq: number, line: number): void {
    if (seq < 1 || seq > headSeq)
      throw new BadLine("a tombstone's seq must be from 1 to the head that it gives");
    if (headSeq > this.#limits.room_msgs_cliff)
      throw new BadLine("the tombstone's head is past room_msgs_cliff");
    const [word, bit] = [Math.floor(seq / SEQS_PER_WORD), 1 << (seq % SEQS_PER_WORD)];
    const bits = this.#deleted.get(word) ?? 0;
    if (bits & bit) throw new BadLine(`seq ${seq} is deleted twice`);
    this.#deleted.set(word, bits | bit);
    if (headSeq > this.#latestDeletion.value) this.#latestDeletion = { value: headSeq, line };
    this.#tombstones.push({ seq, headSeq, index: this.#state.deletedCount });
    this.#heldBytes += ITEM_BYTES;
    this.#state = { ...this.#state, deletedCount: this.#state.deletedCount + 1 };
  }

  #addMark(member: string, tag: keyof Marks, given: Given): void {
    const marks = this.#members.get(checkName("member", member)) ?? {};
    if (marks[tag])
      throw new BadLine(`${tag} of ${quote(member)} is already given on line ${marks[tag].line}`);
    this.#members.set(member, { ...marks, [tag]: given });
    const { room_members_max: limit } = this.#limits;
    if (this.#members.size > limit)
      throw limitReached("room_members_max", limit, "the file has too many members");
  }

  #addTotal(total: Total, given: Given): void {
    const earlier = this.#totals.get(total);
    if (earlier) throw new BadLine(`${total} is already given on line ${earlier.line}`);
    if (total === "meta:format" && given.value > PLANE_VERSION) {
      throw new BadLine(
        `the file has format version ${given.value}, but this release reads up to ${PLANE_VERSION}`,
      );
    }
    this.#totals.set(total, given);
  }

  #checkTotal(total: Total, found: number, what: string): void {
    const given = this.#totals.get(total);
    if (!given) throw new BadLine(`the file ends with no ${total} line; it may be cut short`);
    if (given.value !== found)
      throw new BadEarlierLine(given.line, `${total} is ${given.value}, but the file has ${found} ${what}`);
  }

  #checkWithinHead(what: string, { value, line }: Given): void {
    if (value > this.#state.headSeq)
      throw new BadEarlierLine(line, `${what} is ${value}, past the last seq of ${this.#state.headSeq}`);
  }
}
