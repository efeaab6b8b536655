import { Refusal } from "@postroom/shared/refusal";
import { quote } from "@postroom/shared/text";
import type { Content } from "./checks.js";
import type { Device } from "./devices.js";
import { isErased } from "./erasure.js";
import { type LinkFacts, linkedSeq, linkField, linksTo, type Target } from "./links.js";
import type { Caller } from "./membership.js";
import type { ChatMessage, Cursor } from "./room.js";
import type { RoomState } from "./room-state.js";

export interface Opening {
  /** Distinct. */
  readonly members: readonly string[];
  readonly metadata: Uint8Array;
  /** As in `RoomState`. */
  readonly openKey: number;
  readonly retentionMs?: number;
}

export interface Append extends Content {
  readonly expectedHead: number | undefined;
  /** As in `Caller`, of the sender. */
  readonly mustBeIn: boolean;
}

export interface Appended {
  readonly seq: number;
  readonly epochMs: number;
  readonly duplicate: boolean;
}

/** The message that first used an append's key. */
export interface FirstUse {
  readonly seq: number;
  readonly epochMs: number;
  readonly sameContent: boolean;
}

/** What the store knows that bears on an append. */
export interface AppendFacts {
  readonly first?: FirstUse | undefined;
  readonly link?: LinkFacts | undefined;
  /** The sender's, if it may matter. */
  readonly cursor?: Cursor | undefined;
}

/** A change to a room's settings. What is undefined stays as it is. */
export interface Update {
  readonly metadata?: Uint8Array | undefined;
  readonly bytesCliff?: number | undefined;
  readonly msgsCliff?: number | undefined;
  readonly membersOnly?: boolean | undefined;
  readonly retentionMs?: number | undefined;
  /** Nothing changes unless this is the room's metadata. */
  readonly expectedMetadata?: Uint8Array | undefined;
}

/** A change to a member's settings in a room. What is undefined stays as it is. */
export interface MemberUpdate {
  readonly member: string;
  readonly muted?: boolean | undefined;
  readonly metadata?: Uint8Array | undefined;
}

/** What the store knows of a message that is to be deleted. */
export interface DeleteFacts {
  readonly deleted: boolean;
  /** Its edits that are neither deleted nor trimmed. */
  readonly edits: readonly number[];
  /** Only for a delete as a member: its cursor, and the message unless that is trimmed. */
  readonly cursor?: Cursor | undefined;
  readonly message?: ChatMessage | undefined;
}

export interface Receipt extends Caller {
  readonly device?: Device | undefined;
  readonly deliveredSeq: number;
  readonly readSeq: number;
}

/** An erased message has nothing to compare, so any repeat of its key counts as a retry. */
export function firstUse(
  first: ChatMessage,
  repeat: Content,
  target: Target | undefined,
  state: RoomState,
): FirstUse {
  const sameContent =
    isErased(first) ||
    (first.kind === repeat.kind &&
      first.silent === repeat.silent &&
      sameLinks(first, repeat, target) &&
      sameMentions(first, repeat, state) &&
      Buffer.compare(first.body, repeat.body) === 0);
  return { seq: first.seq, epochMs: first.epochMs, sameContent };
}

function sameLinks(first: ChatMessage, repeat: Content, target: Target | undefined): boolean {
  if (linkField(first) !== linkField(repeat)) return false;
  // A trimmed target no longer says which original it stood for.
  if (!target) return linkedSeq(first) > 0 === linkedSeq(repeat) > 0;
  return linkedSeq(first) === linkedSeq(linksTo(target, repeat));
}

/** The erasure of a member takes its name out of the stored mentions. */
function sameMentions({ seq, mentions }: ChatMessage, repeat: Content, state: RoomState): boolean {
  const mayBeErased = state.erasures > 0 || seq <= state.importedSeq;
  if (mentions.length !== repeat.mentions.length && !mayBeErased) return false;
  return mentions.every((member) => repeat.mentions.includes(member));
}

/** A key of a destroyed room is refused: to call its append a duplicate could lose a new message in silence. */
export function answerToRepeat(room: string, state: RoomState, key: string, first: FirstUse): Appended {
  const { seq, epochMs, sameContent } = first;
  if (sameContent && seq > state.openedSeq) return { seq, epochMs, duplicate: true };
  const how = seq > state.openedSeq ? "with other content" : "in a room of this name that was destroyed";
  throw new Refusal("KEY_REUSED", `the key ${quote(key)} stored seq ${seq} ${how}`, { room, seq });
}

/** A late retry of OpenRoom must not bring back the members and the metadata of a destroyed room. */
export function openedBefore(room: string): Refusal {
  return new Refusal("KEY_REUSED", `this call opened the room ${quote(room)} before, and it was destroyed`, {
    room,
  });
}
