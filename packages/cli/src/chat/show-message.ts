import { isUtf8 } from "node:buffer";
import type {
  ChatDeletedEvent,
  ChatDestroyedEvent,
  ChatMessageEvent,
  ChatTrimmedEvent,
  RoomLeftEvent,
} from "@postroom/client";
import { printable } from "@postroom/shared/text";
import { count, moment } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";

const PREVIEW_BYTES = 24;

/** In JSON the body is base64, with `text` beside it when it is UTF-8. */
export function showMessage(
  { json }: { readonly json?: boolean },
  event: (ChatMessageEvent & { readonly editedSeq?: number }) | ChatDeletedEvent,
  withRoom = false,
): Promise<void> {
  const { type, room, seq } = event;
  const place = `${withRoom ? `${printable(room)} ` : ""}${String(seq).padStart(4)}`;
  if (event.type === "deleted") {
    return json ? printJson({ type, room, seq }) : print(paint("dim", `${place}  (deleted)`));
  }
  const { epochMs, kind, sender, body, silent, replacesSeq, editedSeq } = event;
  const text = isUtf8(body) ? body.toString() : undefined;
  if (json)
    return printJson({ type, room, seq, epochMs, kind, sender, body, text, silent, replacesSeq, editedSeq });
  const note = editedSeq
    ? `edited in ${editedSeq}`
    : replacesSeq
      ? `edits ${replacesSeq}`
      : silent && "silent";
  const heading = `${paint("dim", `${place}  ${moment(epochMs)}  kind ${kind}`)}  ${paint("bold", printable(sender))}`;
  return print(
    `${heading}${note ? paint("dim", ` (${note})`) : ""}: ${text === undefined ? paint("dim", preview(body)) : printable(text)}`,
  );
}

export function showRemoval(
  { json }: { readonly json?: boolean },
  event: ChatTrimmedEvent | ChatDestroyedEvent | RoomLeftEvent,
): Promise<void> {
  const what = event.type === "trimmed" ? `trimmed through seq ${event.throughSeq}` : event.type;
  return json ? printJson(event) : print(paint("dim", `(${printable(event.room)} was ${what})`));
}

function preview(body: Buffer): string {
  const more = body.length > PREVIEW_BYTES ? "…" : "";
  return `(${count(body.length, "byte")}) ${body.toString("hex", 0, PREVIEW_BYTES)}${more}`;
}
