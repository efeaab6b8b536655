import { isUtf8 } from "node:buffer";
import type {
  ChatDeletedEvent,
  ChatMessageEvent,
  FeedEvent,
  InboxEvent,
  Message,
  StateEvent,
} from "@postroom/client";
import { printable } from "@postroom/shared/text";
import { count, moment, opaque } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";

const PREVIEW_BYTES = 24;

/** What only a fetched message has. */
type Fetched = Partial<Pick<Message, "editedSeq" | "replyCount" | "lastReplySeq" | "reactions">>;
type Shown = (ChatMessageEvent | ChatDeletedEvent) & Fetched;

/** The events that a command deals with itself are left out. */
type Printed = Shown | Exclude<InboxEvent | StateEvent | FeedEvent, { type: "caught_up" | "damaged" }>;

/** In JSON a body is base64, with `text` beside it when it is UTF-8. */
export function showEvent(
  { json }: { readonly json?: boolean },
  event: Printed,
  withRoom = false,
): Promise<void> {
  if (event.type === "message" || event.type === "deleted")
    return json ? printJson(jsonOf(event)) : print(messageLine(event, withRoom));
  if (event.type !== "signal")
    return json ? printJson(event) : print(paint("dim", printable(noticeOf(event))));
  if (json) return printJson({ ...event, text: textOf(event.body) });
  const heading = paint("dim", `${withRoom ? `${printable(event.room)} ` : ""}signal`);
  return print(`${heading}  ${paint("bold", printable(event.sender))}: ${shownBody(event.body)}`);
}

function messageLine(event: Shown, withRoom: boolean): string {
  const place = `${withRoom ? `${printable(event.room)} ` : ""}${String(event.seq).padStart(4)}`;
  const notes = printable(notesOf(event).join("; "));
  if (event.type === "deleted") return paint("dim", `${place}  (deleted${notes && `; ${notes}`})`);
  const { epochMs, kind, sender, body } = event;
  const heading = `${paint("dim", `${place}  ${moment(epochMs)}  kind ${kind}`)}  ${paint("bold", printable(sender))}`;
  return `${heading}${notes && paint("dim", ` (${notes})`)}: ${shownBody(body)}`;
}

function jsonOf(event: Shown): object {
  const { type, room, seq, replacesSeq, parentSeq, reactsToSeq, editedSeq, replyCount, lastReplySeq } = event;
  if (event.type === "deleted") {
    const numbers = Object.entries({ replacesSeq, parentSeq, reactsToSeq, replyCount, lastReplySeq });
    return { type, room, seq, ...Object.fromEntries(numbers.filter(([, value]) => value)) };
  }
  const { epochMs, kind, sender, body, silent, mentions } = event;
  const reactions = event.reactions?.map((reaction) => ({ ...reaction, text: textOf(reaction.body) }));
  return {
    ...{ type, room, seq, epochMs, kind, sender, body, text: textOf(body), silent, mentions },
    ...{ replacesSeq, parentSeq, reactsToSeq, editedSeq, replyCount, lastReplySeq, reactions },
  };
}

function notesOf(event: Shown): string[] {
  const { replacesSeq, parentSeq, reactsToSeq, editedSeq, replyCount, reactions = [] } = event;
  const live = event.type === "message" ? event : undefined;
  return [
    replacesSeq && `edits ${replacesSeq}`,
    parentSeq && `replies to ${parentSeq}`,
    reactsToSeq && `reacts to ${reactsToSeq}`,
    live && editedSeq && `edited in ${editedSeq}`,
    live?.silent && !replacesSeq && !reactsToSeq && "silent",
    live?.mentions.length && `mentions ${live.mentions.join(", ")}`,
    replyCount && `${replyCount} ${replyCount === 1 ? "reply" : "replies"}`,
    ...reactions.map(
      ({ body, count, ownSeq }) => `${opaque(body)} ×${count}${ownSeq ? `, yours is ${ownSeq}` : ""}`,
    ),
  ].filter((note) => typeof note === "string");
}

function noticeOf(event: Exclude<Printed, { type: "message" | "deleted" | "signal" }>): string {
  if (event.type === "cursor") {
    const { member, joined, room, deliveredSeq, readSeq } = event.cursor;
    return `${member} is ${joined ? "in" : "not in"} ${room}: delivered ${deliveredSeq}, read ${readSeq}`;
  }
  if (event.type === "room") {
    const { name, closed, membersOnly, metadata } = event.room;
    const shown = opaque(metadata);
    return `${name} is ${closed ? "closed" : "open"}${membersOnly ? ", for members only" : ""}${shown && `: ${shown}`}`;
  }
  if (event.type === "signals_lost") return `(signals of ${event.room} were lost)`;
  if (event.type === "rewound") return `(${event.room} was restored, through seq ${event.toSeq})`;
  return `(${event.room} was ${event.type === "trimmed" ? `trimmed through seq ${event.throughSeq}` : event.type})`;
}

export function textOf(body: Buffer): string | undefined {
  return isUtf8(body) ? body.toString() : undefined;
}

function shownBody(body: Buffer): string {
  const text = textOf(body);
  return text === undefined ? paint("dim", preview(body)) : printable(text);
}

function preview(body: Buffer): string {
  const more = body.length > PREVIEW_BYTES ? "…" : "";
  return `(${count(body.length, "byte")}) ${body.toString("hex", 0, PREVIEW_BYTES)}${more}`;
}
