import { setImmediate as nextTurn } from "node:timers/promises";
import { BodySizes } from "../read/body-sizes.js";
import { editsAfter, editsOf, reactionsAfter } from "../read/links.js";
import * as rules from "../rules/erasure.js";
import { type RoomChange, roomNotFound } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import { unlessDamaged } from "../storage/damage.js";
import type { RoomView } from "../storage/room-view.js";
import type { Command } from "./commands.js";
import type { Departures } from "./departures.js";

const CURSORS_PER_TURN = 2000;
/** A trim's commit erases fewer reactions than this. */
export const REACTIONS_PER_TRIM = 1024;

/** A count of messages, and the size of their bodies. */
export interface Amount {
  readonly count: number;
  readonly bytes: number;
}

interface Decided<Result> {
  readonly change?: RoomChange | undefined;
  readonly result: Result;
}

/** An erasing command has its commit to itself, so what it loads is all that there is to know. */
function erasing<Result>(
  name: string,
  decide: (room: RoomView, state: RoomState) => Promise<Decided<Result>>,
): Command<Result, Decided<Result>> {
  return {
    alone: true,
    load: (room) => decide(room, room.state),
    decide(draft, decided) {
      if (!decided) throw roomNotFound(name);
      if (decided.change) draft.adopt(decided.change);
      return decided.result;
    },
  };
}

/** Erases seqs of one incarnation of a room, with their edits. If that has been destroyed, they are gone already. */
export function eraseMessages(name: string, incarnation: number, seqs: readonly number[]): Command<Amount> {
  const sizes = new BodySizes();
  return erasing(name, async (room, state) => {
    const messages =
      state.incarnation === incarnation ? await erasables(room, await withEdits(room, seqs), sizes) : [];
    const change = messages.length > 0 ? rules.eraseMessages(name, state, messages) : undefined;
    return { change, result: amountOf(messages) };
  });
}

/** The seqs and those of their edits, each once and in order. */
export async function withEdits(room: RoomView, seqs: readonly number[]): Promise<number[]> {
  const edits = room.state.silentCount > 0 ? await Promise.all(seqs.map((seq) => editsOf(room, seq))) : [];
  const all = new Set([...seqs, ...edits.flat()]);
  return [...all].sort((a, b) => a - b);
}

/** Those of the seqs that are neither trimmed nor erased. */
export async function erasables(
  room: RoomView,
  seqs: readonly number[],
  sizes = new BodySizes(),
): Promise<rules.Erasable[]> {
  const kept = seqs.filter((seq) => seq >= room.state.firstSeq);
  const [erased, deleted] = await Promise.all([
    Promise.all(kept.map((seq) => room.isErased(seq))),
    Promise.all(kept.map((seq) => room.isDeleted(seq))),
  ]);
  const found: rules.Erasable[] = [];
  for (const [at, seq] of kept.entries())
    if (!erased[at]) found.push({ seq, bodyBytes: await sizes.of(room, seq), deleted: deleted[at] === true });
  return found;
}

export function amountOf(messages: readonly rules.Erasable[]): Amount {
  return { count: messages.length, bytes: messages.reduce((sum, { bodyBytes }) => sum + bodyBytes, 0) };
}

/** Erases a member's name from the mentions of messages in one incarnation of a room, unless they are gone already. */
export function eraseMentions(
  name: string,
  incarnation: number,
  member: string,
  seqs: readonly number[],
): Command<void> {
  return erasing(name, async (_, state) => {
    const kept = state.incarnation === incarnation ? seqs.filter((seq) => seq >= state.firstSeq) : [];
    return {
      change: kept.length > 0 ? rules.eraseMentions(name, state, member, kept) : undefined,
      result: undefined,
    };
  });
}

/** Gives whether the member had a cursor. */
export function eraseCursor(name: string, member: string): Command<boolean> {
  return erasing(name, async (room, state) => {
    const cursor = await room.cursor(member);
    return { change: cursor && rules.eraseCursor(name, state, cursor), result: cursor !== undefined };
  });
}

/** One commit of a trim. */
export interface TrimPart {
  readonly throughSeq: number;
  /** The size of the messages that go, as it was in `measured`. */
  readonly bodyBytes: number;
  readonly measured: RoomState;
  /** Where the whole trim ends. The part's edits and reactions past this are erased. */
  readonly endSeq: number;
}

/**
 * Gives false, with nothing trimmed, if an erasure has changed the part's size since it was measured, or if it would
 * leave too many reactions behind.
 */
export function trim(name: string, { throughSeq, bodyBytes, measured, endSeq }: TrimPart): Command<boolean> {
  return erasing(name, async (room, state) => {
    const { incarnation, firstSeq, erasedBytes } = measured;
    if (state.incarnation !== incarnation || state.firstSeq !== firstSeq || state.erasedBytes !== erasedBytes)
      return { result: false };
    const deletedCount =
      state.deletedCount - state.trimmedDeleted - (await room.countDeletedAfter(throughSeq));
    const trimmed = rules.trim(name, state, { throughSeq, bodyBytes, deletedCount });
    const [edits, reactions] = await Promise.all([
      editsAfter(room, firstSeq, throughSeq, endSeq),
      reactionsAfter(room, throughSeq, endSeq, REACTIONS_PER_TRIM),
    ]);
    if (reactions.length === REACTIONS_PER_TRIM) return { result: false };
    const leftBehind = await erasables(
      room,
      [...edits, ...reactions].sort((a, b) => a - b),
    );
    if (leftBehind.length === 0) return { change: trimmed, result: true };
    const { version, erasures } = state;
    return {
      change: rules.eraseMessages(name, { ...trimmed.state, version, erasures }, leftBehind),
      result: true,
    };
  });
}

/** Destroys one incarnation of a room. Gives false if that is gone already. */
export function destroy(name: string, incarnation: number, departures: Departures): Command<boolean> {
  // A long list is kept between attempts. Read anew each time, it would lose for ever in a room that is never quiet.
  let joined: { readonly asOf: number; readonly members: string[] } | undefined;
  return erasing(name, async (room, state) => {
    if (state.incarnation !== incarnation) return { result: false };
    const asOf = state.membershipChanges;
    if (joined?.asOf !== asOf) {
      const members = await joinedMembers(room);
      await departures.expect(name, state, members);
      joined = { asOf, members };
    }
    return { change: rules.destroy(name, state, joined.members, Date.now()), result: true };
  });
}

/** Damage ends the list, so that a damaged room can be destroyed. An inbox passes over an entry that is left. */
export async function joinedMembers(room: RoomView, enough = Infinity): Promise<string[]> {
  const members: string[] = [];
  for (let after = ""; ; await nextTurn()) {
    const page = (await room.cursorsAfter(after, CURSORS_PER_TURN).catch(unlessDamaged)) ?? [];
    for (const { member, joined } of page) if (joined) members.push(member);
    const last = page[CURSORS_PER_TURN - 1];
    if (!last || members.length >= enough) return members;
    after = last.member;
  }
}

export function markScrubbed(name: string, erasures: number): Command<void, RoomState> {
  return {
    alone: true,
    load: async (room) => room.state,
    decide(draft, state) {
      if (state && !state.destroyed && state.scrubbed < erasures)
        draft.adopt(rules.scrubbed(name, state, erasures));
    },
  };
}
