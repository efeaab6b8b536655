import type { Content } from "./checks.js";
import type { Device } from "./devices.js";
import type { EditTarget } from "./edits.js";
import { isErased } from "./erasure.js";
import type { ChatMessage } from "./room.js";

export interface Append extends Content {
  readonly expectedHead: number | undefined;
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
  readonly target?: EditTarget | undefined;
}

/** A change to a room's settings. What is undefined stays as it is. */
export interface Update {
  readonly metadata?: Uint8Array | undefined;
  readonly bytesCliff?: number | undefined;
  readonly msgsCliff?: number | undefined;
}

/** What the store knows of a message that is to be deleted. */
export interface DeleteFacts {
  readonly deleted: boolean;
  /** Its edits that are neither deleted nor trimmed. */
  readonly edits: readonly number[];
}

export interface Receipt {
  readonly member: string;
  readonly device?: Device | undefined;
  readonly deliveredSeq: number;
  readonly readSeq: number;
}

/** An erased message has nothing to compare, so any repeat of its key counts as a retry. */
export function firstUse(first: ChatMessage, repeat: Content, target: EditTarget | undefined): FirstUse {
  // A trimmed target no longer says which original it stood for.
  const sameOriginal = target
    ? first.replacesSeq === target.list.seq
    : first.replacesSeq > 0 === repeat.replacesSeq > 0;
  const sameManner = sameOriginal && first.kind === repeat.kind && first.silent === repeat.silent;
  const sameContent = isErased(first) || (sameManner && Buffer.compare(first.body, repeat.body) === 0);
  return { seq: first.seq, epochMs: first.epochMs, sameContent };
}
