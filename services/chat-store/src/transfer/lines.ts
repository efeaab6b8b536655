import { BadLine } from "@postroom/server/line-splitter";
import type { ChatMessage, Cursor, Tombstone } from "../rules/room.js";

/** The latest version of plane text. A file that names none is of version 1. */
export const PLANE_VERSION = 2;

/** Metadata is cut into lines of this many bytes, so that only a row's line can be long. */
const METADATA_LINE_BYTES = 1024;

/** What one line of plane text says. docs/chat-store.md describes the format. */
export type Fact =
  | { readonly tag: "row"; readonly message: ChatMessage }
  | RowFact
  | MemberFact
  | { readonly tag: "del"; readonly seq: number; readonly headSeq: number }
  | { readonly tag: "metadata"; readonly index: number; readonly bytes: Buffer }
  | { readonly tag: Total; readonly value: number };

/** More about the row that stands just before it. */
export type RowFact =
  | { readonly tag: "key"; readonly seq: number; readonly key: string }
  | { readonly tag: "silent"; readonly seq: number; readonly silent: boolean }
  | { readonly tag: "edit"; readonly seq: number; readonly originalSeq: number };

export type MemberFact =
  | { readonly tag: "cur" | "read" | "start" | "member"; readonly member: string; readonly value: number }
  | { readonly tag: "device"; readonly member: string; readonly device: string; readonly value: number };

const TOTALS = [
  "q:n",
  "meta:bytes",
  "meta:format",
  "meta:created",
  "meta:closed",
  "meta:bytes_cliff",
  "meta:msgs_cliff",
  "meta:first",
  "meta:head_ms",
  "meta:last_message_ms",
  "meta:trimmed_bytes",
  "meta:erased_bytes",
] as const;
export type Total = (typeof TOTALS)[number];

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

export function checkWithinFile(what: string, { value, line }: Given, headSeq: number): void {
  if (value > headSeq) throw new BadEarlierLine(line, `${what} is ${value}, past the last seq of ${headSeq}`);
}

export function isRowFact(fact: Fact): fact is RowFact {
  return fact.tag === "key" || fact.tag === "silent" || fact.tag === "edit";
}

export function totalLine(total: Total, value: number): string {
  return `${total}\t${value}\n`;
}

/** The lines of those totals that are not 0. */
export function optionalLines(totals: Partial<Record<Total, number>>): string {
  return TOTALS.map((total) => (totals[total] ? totalLine(total, totals[total]) : "")).join("");
}

export function metadataLines(metadata: Uint8Array): string {
  let text = "";
  for (let at = 0; at < metadata.length; at += METADATA_LINE_BYTES)
    text += `metadata:${at / METADATA_LINE_BYTES}\t${hexOf(metadata.subarray(at, at + METADATA_LINE_BYTES))}\n`;
  return text;
}

export function messageLines(message: ChatMessage): string {
  const { seq, epochMs, kind, sender, body, key, silent, replacesSeq } = message;
  let text = `q:${seq - 1}\tm|${seq}|${epochMs}|${kind}|${encodeURIComponent(sender)}|${hexOf(body)}\n`;
  if (key !== "") text += `key:${seq}\t${encodeURIComponent(key)}\n`;
  if (replacesSeq > 0) text += `edit:${seq}\t${replacesSeq}\n`;
  else if (silent) text += `silent:${seq}\t1\n`;
  return text;
}

export function cursorLines({
  member,
  deliveredSeq,
  readSeq,
  joined,
  startSeq,
  devices = [],
}: Cursor): string {
  const name = encodeURIComponent(member);
  let text = `cur:${name}\t${deliveredSeq}\n`;
  if (readSeq > 0) text += `read:${name}\t${readSeq}\n`;
  if (joined) text += `member:${name}\t1\n`;
  if (startSeq !== undefined) text += `start:${name}\t${startSeq}\n`;
  for (const mark of devices)
    text += `device:${name}/${encodeURIComponent(mark.device)}\t${mark.deliveredSeq}\n`;
  return text;
}

export function tombstoneLine({ seq, headSeq }: Tombstone): string {
  return `del:${seq}\t${headSeq}\n`;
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
  if (total) return { tag: total, value: total === "meta:closed" ? flag(value) : whole(total, value) };

  const colon = key.indexOf(":");
  const tag = key.slice(0, Math.max(colon, 0)).toLowerCase();
  const rest = key.slice(colon + 1).trim();
  switch (tag) {
    case "q":
      return { tag: "row", message: parseRow(whole("the row number", rest), value) };
    case "key":
      return { tag, seq: whole("the seq", rest), key: name(value) };
    case "silent":
      return { tag, seq: whole("the seq", rest), silent: flag(value) === 1 };
    case "edit":
      return { tag, seq: whole("the seq", rest), originalSeq: whole("the original's seq", value) };
    case "metadata":
      return { tag, index: whole("the part number", rest), bytes: fromHex("the metadata", value) };
    case "device":
      return { tag, ...parseDevice(rest), value: whole("the cursor", value) };
    case "del":
      return { tag, seq: whole("the seq", rest), headSeq: whole("the head", value) };
    case "cur":
    case "read":
    case "start":
      return { tag, member: name(rest), value: whole("the cursor", value) };
    case "member":
      return { tag, member: name(rest), value: flag(value) };
    default:
      throw new BadLine(
        "the key is none of q, key, silent, edit, cur, read, member, start, device, del, metadata and the known meta keys",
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
  };
}

function parseDevice(text: string): { member: string; device: string } {
  const [member = "", device, more] = text.split("/", 3);
  if (device === undefined || more !== undefined)
    throw new BadLine("the key must be device:<member>/<device>; a / in a name is written %2F");
  return { member: name(member.trim()), device: name(device.trim()) };
}

function hexOf(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("hex");
}

function fromHex(what: string, hex: string): Buffer {
  if (hex.length % 2 !== 0 || /[^0-9a-f]/i.test(hex)) throw new BadLine(`${what} is not whole bytes in hex`);
  return Buffer.from(hex, "hex");
}

function whole(what: string, text: string): number {
  // A budget may be any safe integer, and some of those have 16 digits.
  if (what.endsWith("_cliff") && /^\d+$/.test(text) && Number.isSafeInteger(Number(text)))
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
