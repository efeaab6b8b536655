import { BinaryReader } from "@bufbuild/protobuf/wire";
import { SubscribeInboxResponseSchema } from "@postroom/contracts/chat";
import { Frame } from "@postroom/server/rpc/frame";
import { earlierSubject, unlessHidden } from "../../wire/hidden-subjects.js";
import type { LeftNotice } from "../../write/departures.js";
import type { Notice, Step } from "../engine/step.js";

/** Subscribe has the same numbers for the fields that it shares. */
const FIELD = SubscribeInboxResponseSchema.field;

/** For each shared frame that a late joiner has read, the oldest message that it edits or reacts to. */
const oldestOriginals = new WeakMap<Frame, number>();

/** The frame of a step's messages or notice, for a member who may not see the messages through `hiddenSeq`. */
export function stepFrame(room: string, { messages, notice }: Step, hiddenSeq: number): Frame | undefined {
  if (messages) return hiddenSeq > 0 ? withoutHidden(room, messages.frame, hiddenSeq) : messages.frame;
  const shown = notice?.deletedSeqs && hiddenSeq > 0 ? visibleDeletions(notice, hiddenSeq) : notice;
  return shown && Frame.encode(SubscribeInboxResponseSchema, { room, ...shown });
}

/** An edit of or a reaction to a hidden message came as deleted already. */
function visibleDeletions(
  { deletedSeqs = [], deletions = [] }: Notice,
  hiddenSeq: number,
): Notice | undefined {
  const subjects = new Map(
    deletions.map(({ seq, replacesSeq, reactsToSeq }) => [seq, replacesSeq || reactsToSeq]),
  );
  const isVisible = (seq: number): boolean => (subjects.get(seq) || seq) > hiddenSeq;
  if (!deletedSeqs.some(isVisible)) return undefined;
  return {
    deletedSeqs: deletedSeqs.filter(isVisible),
    deletions: deletions.filter(({ seq }) => isVisible(seq)),
  };
}

export function leftFrame(notice: LeftNotice): Frame {
  return Frame.encode(SubscribeInboxResponseSchema, { ...notice, left: true });
}

function withoutHidden(room: string, frame: Frame, hiddenSeq: number): Frame {
  const oldest =
    oldestOriginals.get(frame) ??
    messagesOf(frame).reduce((least, message) => Math.min(least, earlierSubject(message)), Infinity);
  oldestOriginals.set(frame, oldest);
  if (oldest > hiddenSeq) return frame;
  const shown = messagesOf(frame).map((message) => unlessHidden(message, hiddenSeq));
  return Frame.encode(SubscribeInboxResponseSchema, { room, messages: shown });
}

function messagesOf(frame: Frame): Uint8Array[] {
  const messages: Uint8Array[] = [];
  for (const reader = new BinaryReader(frame.message); reader.pos < reader.len; ) {
    const [field, type] = reader.tag();
    if (field === FIELD.messages.number) messages.push(reader.bytes());
    else reader.skip(type);
  }
  return messages;
}
