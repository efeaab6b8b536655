import * as rules from "../rules/erasure.js";
import { roomNotFound } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { Command } from "../write/commands.js";

/** Erases a member's name from the mentions of messages in one incarnation of a room, unless they are gone already. */
export function eraseMentions(
  name: string,
  incarnation: number,
  member: string,
  seqs: readonly number[],
): Command<void, RoomState> {
  return {
    alone: true,
    load: async (room) => room.state,
    decide(draft, state) {
      if (!state) throw roomNotFound(name);
      const kept = state.incarnation === incarnation ? seqs.filter((seq) => seq >= state.firstSeq) : [];
      if (kept.length > 0) draft.adopt(rules.eraseMentions(name, state, member, kept));
    },
  };
}
