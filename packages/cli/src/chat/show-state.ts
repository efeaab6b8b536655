import type { StateEvent } from "@postroom/client";
import { printable } from "@postroom/shared/text";
import { opaque } from "../terminal/format.js";
import { print, printJson } from "../terminal/output.js";
import { paint } from "../terminal/style.js";

export function showState({ json }: { readonly json?: boolean }, event: StateEvent): Promise<void> {
  return json ? printJson(event) : print(paint("dim", printable(describe(event))));
}

function describe(event: StateEvent): string {
  if (event.type === "cursor") {
    const { member, joined, room, deliveredSeq, readSeq } = event.cursor;
    return `${member} is ${joined ? "in" : "not in"} ${room}: delivered ${deliveredSeq}, read ${readSeq}`;
  }
  const { name, closed, membersOnly, metadata } = event.room;
  const shown = opaque(metadata);
  return `${name} is ${closed ? "closed" : "open"}${membersOnly ? ", for members only" : ""}${shown && `: ${shown}`}`;
}
