import { payloadBytes, serverRows } from "@postroom/server/rows";
import type { Conflict } from "@postroom/shared/conf/load";
import { type ConfOf, flag, milliseconds, oneOf, path, whole } from "@postroom/shared/conf/values";

/** conf/chatstore.conf and conf/defaults/chatstore.conf explain each row. */
export const chatRows = {
  ...serverRows,
  store_root: path,
  room_bytes_cliff: whole(),
  room_msgs_cliff: whole(),
  body_bytes_max: payloadBytes,
  store: oneOf("embedded", "jetstream"),
  room_members_max: whole(),
  inbox_rooms_max: whole(),
  followed_rooms_max: whole(),
  open_members_max: whole(),
  metadata_bytes_max: whole(0, 2 ** 18),
  message_edits_max: whole(0, 10_000),
  badge_max: whole(),
  member_devices_max: whole(1, 256),
  state_interval_ms: milliseconds,
  room_warn_percent: whole(1, 100),
  allow_erase: flag,
  erase_seqs_max: whole(),
  erase_members_max: whole(1, 1000),
  erase_resume_ms: milliseconds,
  trimmed_keys_max: whole(0),
  frame_appends_max: whole(),
  stream_frames_max: whole(),
  pending_bytes_max: whole(1, 2 ** 29),
  commit_bytes_max: whole(1, 2 ** 28),
  commit_attempts_max: whole(),
  groups_max: whole(1, 500),
  group_workers_max: whole(1, 64),
  group_lease_ms: whole(60, 3_600_000),
  commit_wait_ms: milliseconds,
  position_keep_ms: milliseconds,
  uncommitted_frames_max: whole(),
  lag_rooms_max: whole(),
  cache_bytes_max: whole(),
  journal_bytes_max: whole(1, 2 ** 28),
  quick_flush_ms: whole(0),
  disk_retry_ms: milliseconds,
  unsure_attempts_max: whole(),
  turn_ms: milliseconds,
  page_keep_ms: milliseconds,
  sweep_percent: whole(1, 100),
  compact_grace_ms: milliseconds,
  stream_bytes_max: whole(0),
  shards: whole(1, 1024),
};

export type ChatConf = ConfOf<typeof chatRows>;

export function chatConflicts(conf: ChatConf): Conflict[] {
  return conf.store === "jetstream" && conf.nats_url.length === 0
    ? [{ row: "store", problem: "is jetstream, so nats_url must be set" }]
    : [];
}
