import { isUtf8 } from "node:buffer";
import type { StateEvent } from "@postroom/client";
import { printable } from "@postroom/shared/text";
import { count } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";

/** In JSON a room's metadata is base64. */
export function showState({ json }: { readonly json?: boolean }, event: StateEvent): Promise<void> {
  if (!json) return print(paint("dim", printable(describe(event))));
  if (event.type === "cursor") return printJson(event);
  return printJson({ ...event, room: { ...event.room, metadata: event.room.metadata.toString("base64") } });
}

function describe(event: StateEvent): string {
  if (event.type === "cursor") {
    const { member, joined, room, deliveredSeq, readSeq } = event.cursor;
    return `${member} is ${joined ? "in" : "not in"} ${room}: delivered ${deliveredSeq}, read ${readSeq}`;
  }
  const { name, closed, metadata } = event.room;
  const shown = isUtf8(metadata) ? metadata.toString() : `(${count(metadata.length, "byte")})`;
  return `${name} is ${closed ? "closed" : "open"}${shown && `: ${shown}`}`;
}
