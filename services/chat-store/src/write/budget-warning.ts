import { storedBytes, storedCount } from "@postroom/shared/room-size";
import type { Logger } from "pino";
import type { ChatConf } from "../conf.js";
import { budgetsOf, percentUsed } from "../rules/checks.js";
import type { RoomState } from "../rules/room-state.js";

/** Logs the write that takes a room past room_warn_percent. */
export function warnIfFilling(
  log: Logger,
  conf: ChatConf,
  room: string,
  before: RoomState | undefined,
  after: RoomState,
): void {
  const percent = percentUsed(after, conf);
  if (percent < conf.room_warn_percent || (before && percentUsed(before, conf) >= conf.room_warn_percent))
    return;
  const { bytes: room_bytes_cliff, msgs: room_msgs_cliff } = budgetsOf(after, conf);
  const used = {
    stored_bytes: storedBytes(after),
    stored_msgs: storedCount(after),
    room_bytes_cliff,
    room_msgs_cliff,
  };
  log.warn({ room, percent: Math.floor(percent), ...used }, "a room is nearing its budget");
}
