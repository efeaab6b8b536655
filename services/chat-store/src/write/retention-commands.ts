import { Refusal } from "@postroom/shared/refusal";
import { messageAt } from "../read/links.js";
import { withOldest } from "../rules/retention.js";
import type { RoomChange } from "../rules/room.js";
import type { RoomState } from "../rules/room-state.js";
import type { Command } from "./commands.js";

/** Raises a room's `oldestMs` to the time of its first message. */
export function raiseOldest(name: string): Command<void, RoomChange> {
  return {
    alone: true,
    async load(room) {
      const { state } = room;
      const first = await messageAt(room, state.firstSeq);
      return first && withOldest(name, state, first.epochMs);
    },
    decide(draft, change) {
      if (change) draft.adopt(change);
    },
  };
}

/** The same command, refused with CHAT_RETRY if the room's retention is no longer that of `start`. */
export function underRetention<Result, Fact>(
  { retentionMs }: RoomState,
  command: Command<Result, Fact>,
): Command<Result, Fact> {
  return {
    ...command,
    alone: true,
    async load(room, hasty) {
      if (room.state.retentionMs !== retentionMs)
        throw new Refusal("CHAT_RETRY", "the room's retention changed during a trim", { room: room.name });
      return command.load?.(room, hasty);
    },
  };
}
