import { crc32 } from "node:zlib";
import type { Links, RoomChange } from "../../rules/room.js";
import { bigintArray, byteaArray, textArray } from "./arrays.js";
import { COUNTERS, otherCounters } from "./sql/counters.js";
import { NAME_SEPARATOR } from "./sql/names.js";

/**
 * What a batch of changes adds to the tables, as the last parameters of the routines that write rooms.
 * `tracedMembers` has for each change those who may lack a row of `traces`.
 */
export function contentsOf(
  changes: readonly RoomChange[],
  tracedMembers: ReadonlyArray<readonly string[]>,
): unknown[] {
  const states: number[] = [];
  const ats: number[] = [];
  const tracedAts: number[] = [];
  const traced: string[] = [];
  const cursors: object[] = [];
  const details: object[] = [];
  for (const [index, change] of changes.entries()) {
    const at = index + 1;
    for (const field of COUNTERS) states.push(Number(change.state[field]));
    for (const _ of change.messages) ats.push(at);
    for (const member of tracedMembers[index] ?? []) {
      tracedAts.push(at);
      traced.push(member);
    }
    for (const cursor of change.cursors) cursors.push({ at, ...cursor });
    if (change.details || change.tombstones.length > 0) details.push({ at, ...detailsOf(change) });
  }
  const messages = changes.flatMap((change) => change.messages);
  return [
    textArray(changes.map(({ room }) => room)),
    bigintArray(states, [changes.length, COUNTERS.length]),
    textArray(changes.map(({ state }) => otherCounters(state))),
    bigintArray(ats),
    bigintArray(messages.map(({ seq }) => seq)),
    bigintArray(messages.map(({ epochMs }) => epochMs)),
    bigintArray(messages.map(({ body }) => crc32(body))),
    bigintArray(messages.map(({ kind }) => kind)),
    bigintArray(messages.map(({ silent }) => Number(silent))),
    textArray(messages.map(({ sender }) => sender)),
    textArray(messages.map(({ key }) => key)),
    byteaArray(messages.map(({ body }) => body)),
    linkArray(messages, "replacesSeq"),
    linkArray(messages, "parentSeq"),
    linkArray(messages, "reactsToSeq"),
    messages.some(({ mentions }) => mentions.length > 0)
      ? textArray(messages.map(({ mentions }) => mentions.join(NAME_SEPARATOR)))
      : null,
    ...(traced.length > 0 ? [bigintArray(tracedAts), textArray(traced)] : [null, null]),
    jsonOrNull(cursors),
    jsonOrNull(details),
  ];
}

/** The members who need a row of `traces` for a change. One who has joined is found by its inbox. */
export function tracedBy({ messages, cursors }: RoomChange): string[] {
  const members = new Set<string>();
  for (const { sender, mentions } of messages) {
    if (sender) members.add(sender);
    for (const member of mentions) members.add(member);
  }
  for (const { member, joined } of cursors) if (!joined) members.add(member);
  return [...members];
}

export function jsonOrNull(items: readonly object[]): string | null {
  return items.length > 0 ? JSON.stringify(items) : null;
}

/** Null if no message has this link. */
function linkArray(messages: readonly Links[], link: keyof Links): Buffer | null {
  return messages.some((one) => one[link] > 0) ? bigintArray(messages.map((one) => one[link])) : null;
}

function detailsOf({ tombstones, details = {} }: RoomChange): object {
  return {
    tombstones: tombstones.length > 0 ? tombstones : undefined,
    erased: details.erasedSeqs,
    unmentioned: details.unmentioned?.member,
    unmentionedSeqs: details.unmentioned?.seqs,
    removed: details.removedMembers,
    metadata: details.metadata,
    // A stand-in is a scoped key with no sender, so it ends in the NUL that would come before one.
    trimmedKeys: details.trimmedKeys?.map(([standIn, seq]) => [standIn.slice(0, -1), seq]),
  };
}
