import type { ChatMessage, Cursor, Tombstone } from "../rules/room.js";

/** The version of plane text that this release writes. A file that names none is of version 1. */
export const PLANE_VERSION = 1;

/** What one line of plane text says. docs/chat-store.md describes the format. */
export type Fact =
  | { readonly tag: "row"; readonly message: ChatMessage }
  | { readonly tag: "key"; readonly seq: number; readonly key: string }
  | { readonly tag: "del"; readonly seq: number; readonly headSeq: number }
  | { readonly tag: "cur" | "read" | "member"; readonly member: string; readonly value: number }
  | { readonly tag: Total; readonly value: number };

const TOTALS = ["q:n", "meta:bytes", "meta:format", "meta:created", "meta:closed"] as const;
export type Total = (typeof TOTALS)[number];

/** What is wrong with a line. The importer adds the line's number. */
export class BadLine extends Error {}

export function totalLine(total: Total, value: number): string {
  return `${total}\t${value}\n`;
}

export function messageLines({ seq, epochMs, kind, sender, body, key }: ChatMessage): string {
  const hex = Buffer.from(body.buffer, body.byteOffset, body.length).toString("hex");
  const row = `q:${seq - 1}\tm|${seq}|${epochMs}|${kind}|${encodeURIComponent(sender)}|${hex}\n`;
  return key === "" ? row : `${row}key:${seq}\t${encodeURIComponent(key)}\n`;
}

export function cursorLines({ member, deliveredSeq, readSeq, joined }: Cursor): string {
  const name = encodeURIComponent(member);
  const read = readSeq > 0 ? `read:${name}\t${readSeq}\n` : "";
  return `cur:${name}\t${deliveredSeq}\n${read}${joined ? `member:${name}\t1\n` : ""}`;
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
    case "del":
      return { tag, seq: whole("the seq", rest), headSeq: whole("the head", value) };
    case "cur":
    case "read":
      return { tag, member: name(rest), value: whole("the cursor", value) };
    case "member":
      return { tag, member: name(rest), value: flag(value) };
    default:
      throw new BadLine("the key is none of q, key, cur, read, member, del and the known meta keys");
  }
}

function parseRow(index: number, value: string): ChatMessage {
  const fields = value.split("|", 7).map((field) => field.trim());
  const [mark = "", seqText = "", epochText = "", kindText = "", sender = "", hex = ""] = fields;
  if (fields.length !== 6 || mark.toLowerCase() !== "m")
    throw new BadLine("a row must be m|seq|epoch_ms|kind|sender|hex body");
  const seq = whole("the seq", seqText);
  if (seq !== index + 1) throw new BadLine(`row ${index} must hold seq ${index + 1}, but holds ${seq}`);
  if (hex.length % 2 !== 0 || /[^0-9a-f]/i.test(hex)) throw new BadLine("the body is not whole bytes in hex");
  const body = Buffer.from(hex, "hex");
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

function whole(what: string, text: string): number {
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
