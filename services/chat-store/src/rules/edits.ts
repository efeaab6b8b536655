import { invalidField, limitReached } from "@postroom/shared/refusal";
import type { ChatMessage, EditList } from "./room.js";

/** The message that an edit names. */
export interface EditTarget {
  readonly sender: string;
  /** Deleting an original deletes its edits, so this speaks for the original too. */
  readonly deleted: boolean;
  /** The edits of its original, which is itself unless it is an edit. */
  readonly list: EditList;
}

export function originalOf({ seq, replacesSeq }: ChatMessage): number {
  return replacesSeq || seq;
}

/** Gives the list that an edit of `seq` joins, if `sender` may make one. A trimmed message is no target. */
export function checkEdit(
  seq: number,
  target: EditTarget | undefined,
  sender: string,
  firstSeq: number,
): EditList {
  if (!target || target.list.seq < firstSeq)
    throw invalidField("replaces_seq", `is ${seq}, whose original has been trimmed`);
  if (target.deleted) throw invalidField("replaces_seq", `is ${seq}, which has been deleted`);
  if (target.sender !== sender) throw invalidField("replaces_seq", `is ${seq}, which another sender sent`);
  return target.list;
}

export function withEdit({ seq, edits }: EditList, editSeq: number, editsMax: number): EditList {
  if (edits.length >= editsMax)
    throw limitReached("message_edits_max", editsMax, `seq ${seq} can take no more edits`);
  return { seq, edits: [...edits, editSeq] };
}
