import { payloadBytes, serverRows, unmetNeeds } from "@postroom/server/rows";
import type { Conflict } from "@postroom/shared/conf/load";
import {
  type ConfOf,
  flag,
  milliseconds,
  oneOf,
  optionalPath,
  path,
  whole,
} from "@postroom/shared/conf/values";
import { z } from "zod";
import { postgresUrl } from "./storage/postgres/url.js";

export const CONF_FILE = "chatstore.conf";
export const ENV_PREFIX = "POSTROOM_CHAT_STORE_";
/** The list of groups is one record. */
export const GROUPS_CEILING = 500;

const MOVE_FROM_JETSTREAM =
  "chat-store now runs on PostgreSQL or embedded. Keep this file as OLD.conf, write a NEW.conf with store|postgres " +
  "or store|embedded, stop every old replica, and run: postroom chat migrate --from OLD.conf --to NEW.conf";

/** conf/chatstore.conf and conf/defaults/chatstore.conf explain each row. */
export const chatRows = {
  ...serverRows,
  store_root: path,
  room_bytes_cliff: whole(),
  room_msgs_cliff: whole(),
  body_bytes_max: payloadBytes,
  store: z
    .string()
    .refine((text) => text.toLowerCase() !== "jetstream", MOVE_FROM_JETSTREAM)
    .pipe(oneOf("embedded", "postgres")),
  room_members_max: whole(),
  inbox_rooms_max: whole(),
  followed_rooms_max: whole(),
  open_members_max: whole(),
  metadata_bytes_max: whole(0, 2 ** 18),
  member_metadata_bytes_max: whole(0, 2 ** 14),
  message_edits_max: whole(0, 10_000),
  message_mentions_max: whole(0, 10_000),
  reaction_bytes_max: whole(1, 256),
  reaction_bodies_max: whole(0, 1000),
  signal_bytes_max: whole(0, 4096),
  signal_queue_bytes_max: whole(2 ** 13),
  signal_memory_bytes_max: whole(2 ** 13),
  badge_max: whole(),
  badge_members_max: whole(),
  member_devices_max: whole(1, 256),
  device_use_interval_ms: milliseconds,
  left_keep_ms: whole(),
  state_interval_ms: milliseconds,
  room_warn_percent: whole(1, 100),
  allow_erase: flag,
  erase_seqs_max: whole(),
  erase_members_max: whole(1, 1000),
  erase_resume_ms: milliseconds,
  retention_ms: whole(0),
  retention_interval_ms: milliseconds,
  retention_slack_ms_max: whole(0),
  frame_appends_max: whole(),
  stream_frames_max: whole(),
  pending_bytes_max: whole(1, 2 ** 29),
  commit_bytes_max: whole(1, 2 ** 28),
  commit_attempts_max: whole(),
  groups_max: whole(1, GROUPS_CEILING),
  group_workers_max: whole(1, 64),
  group_lease_ms: whole(60, 3_600_000),
  commit_wait_ms: milliseconds,
  position_keep_ms: milliseconds,
  uncommitted_frames_max: whole(),
  lag_rooms_max: whole(),
  passed_over_max: whole(1, 1000),
  cache_bytes_max: whole(),
  journal_bytes_max: whole(1, 2 ** 28),
  quick_flush_ms: whole(0),
  disk_retry_ms: milliseconds,
  postgres_url: postgresUrl,
  postgres_listen_url: postgresUrl,
  postgres_schema: z
    .string()
    .toLowerCase()
    .regex(
      /^(?!pg_)[a-z_][a-z0-9_]{0,62}$/,
      "must be up to 63 letters, digits and _, and not start with a digit or pg_",
    ),
  postgres_password_file: optionalPath,
  postgres_tls_ca: optionalPath,
  postgres_tls_cert: optionalPath,
  postgres_tls_key: optionalPath,
  postgres_connections_max: whole(4, 1000),
  postgres_timeout_ms: milliseconds,
  postgres_poll_ms: milliseconds,
  turn_ms: milliseconds,
};

export type ChatConf = ConfOf<typeof chatRows>;

export function chatConflicts(conf: ChatConf): Conflict[] {
  const conflicts = unmetNeeds(conf, [
    ["postgres_tls_cert", "postgres_tls_key"],
    ["postgres_tls_key", "postgres_tls_cert"],
  ]);
  if (conf.store === "postgres" && !conf.postgres_url)
    conflicts.push({ row: "store", problem: "is postgres, so postgres_url must be set" });
  if (conf.retention_ms > 0 && !conf.allow_erase)
    conflicts.push({ row: "retention_ms", problem: "is set, so allow_erase must be true" });
  for (const url of ["postgres_url", "postgres_listen_url"] as const) {
    if (conf.postgres_password_file && conf[url]?.password)
      conflicts.push({ row: "postgres_password_file", problem: `is set, so ${url} must hold no password` });
  }
  return conflicts;
}
