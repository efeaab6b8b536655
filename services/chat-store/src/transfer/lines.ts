import { BadLine } from "@postroom/server/line-splitter";
import { Refusal } from "@postroom/shared/refusal";
import { type ChatMessage, NO_MENTIONS } from "../rules/room.js";

/** The version of plane text that is written. A file that names none is of version 1. */
export const PLANE_VERSION = 3;

/** What one line of plane text says. docs/formats.md describes the format. */
export type Fact =
  | { readonly tag: "row"; readonly message: ChatMessage }
  | RowFact
  | MemberFact
  | { readonly tag: "del"; readonly seq: number; readonly headSeq: number }
  | { readonly tag: "metadata"; readonly index: number; readonly bytes: Buffer }
  | { readonly tag: "trimmed_key"; readonly seq: number; readonly key: string }
  | { readonly tag: Total; readonly value: number };

/** More about the row that stands just before it. */
export type RowFact =
  | { readonly tag: "key"; readonly seq: number; readonly key: string }
  | { readonly tag: "silent"; readonly seq: number; readonly silent: boolean }
  | { readonly tag: "mention"; readonly seq: number; readonly member: string }
  | { readonly tag: LinkTag; readonly seq: number; readonly targetSeq: number };

export const LINK_FIELDS = { edit: "replacesSeq", reply: "parentSeq", reaction: "reactsToSeq" } as const;
export type LinkTag = keyof typeof LINK_FIELDS;
const ROW_TAGS = new Set(["key", "silent", "mention", ...Object.keys(LINK_FIELDS)]);

export type MemberMark = "cur" | "read" | "start" | "hidden" | "member" | "left" | "muted";
export type MemberFact =
  | { readonly tag: MemberMark; readonly member: string; readonly value: number }
  | { readonly tag: "member_metadata"; readonly member: string; readonly bytes: Buffer }
  | { readonly tag: "device"; readonly member: string; readonly device: string; readonly value: number };

export const TOTALS = [
  "q:n",
  "meta:bytes",
  "meta:format",
  "meta:created",
  "meta:restart",
  "meta:closed",
  "meta:members_only",
  "meta:opened",
  "meta:open_key",
  "meta:key_salt",
  "meta:key_digests",
  "meta:bytes_cliff",
  "meta:msgs_cliff",
  "meta:retention_ms",
  "meta:first",
  "meta:head_ms",
  "meta:last_message_ms",
  "meta:trimmed_bytes",
  "meta:erased_bytes",
] as const;
export type Total = (typeof TOTALS)[number];

const FLAGS: readonly Total[] = ["meta:restart", "meta:closed", "meta:members_only", "meta:key_digests"];
/** These may be any safe integer, and some of those have 16 digits. */
const WIDE_TOTALS: readonly string[] = [
  "meta:bytes_cliff",
  "meta:msgs_cliff",
  "meta:retention_ms",
  "meta:open_key",
];

/** A value, and the line that gave it. */
export interface Given {
  readonly value: number;
  readonly line: number;
}

/** A problem with an earlier line, which only a later one revealed. */
export class BadEarlierLine extends BadLine {
  readonly line: number;

  constructor(line: number, problem: string) {
    super(problem);
    this.line = line;
  }
}

/** What a file is refused with, for a problem on one of its lines. */
export function refusalAt(line: number, problem: BadLine | Refusal): Refusal {
  const { reason, detail, metadata } =
    problem instanceof Refusal ? problem : new Refusal("INVALID_FIELD", problem.message, { field: "chunk" });
  return new Refusal(reason, `line ${line}: ${detail}`, { ...metadata, line });
}

export function checkWithinFile(what: string, { value, line }: Given, headSeq: number): void {
  if (value > headSeq) throw new BadEarlierLine(line, `${what} is ${value}, past the last seq of ${headSeq}`);
}

export function isRowFact(fact: Fact): fact is RowFact {
  return ROW_TAGS.has(fact.tag);
}

export function parseLine(line: string): Fact {
  const tab = line.indexOf("\t");
  if (tab < 0)
    throw new BadLine(
      "there is no tab between key and value; is the file cut short, or were its tabs replaced?",
    );
  const key = line.slice(0, tab).trim();
  const value = line.slice(tab + 1).trim();
  const total = TOTALS.find((known) => known === key.toLowerCase());
  if (total) return { tag: total, value: FLAGS.includes(total) ? flag(value) : whole(total, value) };

  const colon = key.indexOf(":");
  const tag = key.slice(0, Math.max(colon, 0)).toLowerCase();
  const rest = key.slice(colon + 1).trim();
  switch (tag) {
    case "q":
      return { tag: "row", message: parseRow(whole("the row number", rest), value) };
    case "key":
    case "trimmed_key":
      return { tag, seq: whole("the seq", rest), key: name(value) };
    case "silent":
      return { tag, seq: whole("the seq", rest), silent: flag(value) === 1 };
    case "edit":
    case "reply":
    case "reaction":
      return { tag, seq: whole("the seq", rest), targetSeq: whole("the seq that it names", value) };
    case "mention":
      return { tag, seq: whole("the seq", rest), member: name(value) };
    case "member_metadata":
      return { tag, member: name(rest), bytes: fromHex("the metadata", value) };
    case "metadata":
      return { tag, index: whole("the part number", rest), bytes: fromHex("the metadata", value) };
    case "device":
      return { tag, ...parseDevice(rest), value: whole("the cursor", value) };
    case "del":
      return { tag, seq: whole("the seq", rest), headSeq: whole("the head", value) };
    case "cur":
    case "read":
    case "start":
    case "hidden":
      return { tag, member: name(rest), value: whole("the cursor", value) };
    case "member":
    case "left":
    case "muted":
      return { tag, member: name(rest), value: flag(value) };
    default:
      throw new BadLine(
        "the key is none of q, key, silent, edit, reply, reaction, mention, trimmed_key, cur, read, member, left, muted, member_metadata, hidden, start, device, del, metadata and the known meta keys",
      );
  }
}

function parseRow(index: number, value: string): ChatMessage {
  const fields = value.split("|", 7).map((field) => field.trim());
  const [mark = "", seqText = "", epochText = "", kindText = "", sender = "", hex = ""] = fields;
  if (fields.length !== 6 || mark.toLowerCase() !== "m")
    throw new BadLine("a row must be m|seq|epoch_ms|kind|sender|hex body");
  const seq = whole("the seq", seqText);
  if (seq !== index + 1) throw new BadLine(`row ${index} must hold seq ${index + 1}, but holds ${seq}`);
  const body = fromHex("the body", hex);
  return {
    seq,
    epochMs: whole("epoch_ms", epochText),
    kind: whole("the kind", kindText),
    sender: name(sender),
    body,
    key: "",
    silent: false,
    replacesSeq: 0,
    parentSeq: 0,
    reactsToSeq: 0,
    mentions: NO_MENTIONS,
  };
}

function parseDevice(text: string): { member: string; device: string } {
  const [member = "", device, more] = text.split("/", 3);
  if (device === undefined || more !== undefined)
    throw new BadLine("the key must be device:<member>/<device>; a / in a name is written %2F");
  return { member: name(member.trim()), device: name(device.trim()) };
}

function fromHex(what: string, hex: string): Buffer {
  if (hex.length % 2 !== 0 || /[^0-9a-f]/i.test(hex)) throw new BadLine(`${what} is not whole bytes in hex`);
  return Buffer.from(hex, "hex");
}

function whole(what: string, text: string): number {
  if (WIDE_TOTALS.includes(what) && /^\d{1,16}$/.test(text) && Number.isSafeInteger(Number(text)))
    return Number(text);
  if (!/^\d{1,15}$/.test(text)) throw new BadLine(`${what} must be a whole number of at most 15 digits`);
  return Number(text);
}

function flag(text: string): number {
  if (text !== "0" && text !== "1") throw new BadLine("the value must be 0 or 1");
  return Number(text);
}

/** The name is copied, because a substring keeps its whole line in memory, and that may be megabytes. */
function name(text: string): string {
  try {
    return Buffer.from(decodeURIComponent(text)).toString();
  } catch {
    throw new BadLine("a name is not valid percent-encoding; a % itself is written %25");
  }
}
