import { brokerConflicts, brokerRows, serverRows } from "@postroom/server/rows";
import type { Conflict } from "@postroom/shared/conf/load";
import { type ConfOf, flag, milliseconds, oneOf, path, whole } from "@postroom/shared/conf/values";
import { sessionPatterns } from "./intake/subjects.js";

const GRPC_BYTES_MAX = 4 * 1024 * 1024;
/** More than the tags, lengths and numbers of one post or roster entry take on the wire. */
export const WIRE_OVERHEAD_BYTES = 96;

/** conf/board.conf and conf/defaults/ explain each row. */
export const boardRows = {
  ...serverRows,
  ...brokerRows,
  store: oneOf("embedded", "jetstream", "none"),
  store_root: path,
  max_posts: whole(),
  retention_seconds: whole(1, 9_000_000_000, "since JetStream counts it in 64 bits of nanoseconds"),
  retention_bytes_max: whole(1024),
  watch_buffer_events: whole(),
  text_bytes_max: whole(1, 2_000_000, "or a root and one reply would not fit in a gRPC client's 4 MiB"),
  sessions_max: whole(),
  roster_max: whole(),
  agents_max: whole(),
  claims_max: whole(),
  claim_ttl_ms: milliseconds,
  claim_ttl_ms_max: milliseconds,
  files_bytes_max: whole(1, 262_144),
  tasks_max: whole(),
  plan_bytes_max: whole(),
  silent_after_ms: milliseconds,
  dead_after_ms: milliseconds,
  wakes_max: whole(),
  wake_retry_ms: milliseconds,
  questions_max: whole(),
  inbox_wait_ms_max: milliseconds,
  inbox_waits_max: whole(),
  thread_followers_max: whole(),
  field_bytes_max: whole(1, 8192),
  versions_max: whole(),
  view_bytes_max: whole(1024),
  session_idle_ms: milliseconds,
  batch_entries_max: whole(),
  batch_bytes_max: whole(),
  write_attempts_max: whole(),
  write_turn_ms: milliseconds,
  unsaved_bytes_max: whole(),
  upkeep_ms: milliseconds,
  sweep_ms: milliseconds,
  intake_bytes_max: whole(1024),
  drop_log_ms: milliseconds,
  intake_sessions: sessionPatterns,
  queries_max: whole(),
  allow_unauthenticated_queries: flag,
};

export type BoardRows = typeof boardRows;
export type BoardConf = ConfOf<BoardRows>;

export function boardConflicts(conf: BoardConf): Conflict[] {
  const conflicts = brokerConflicts(conf);
  if (conf.store === "jetstream" && conf.nats_url.length === 0) {
    conflicts.push({ row: "store", problem: "is jetstream, so nats_url must be set too" });
  }
  if (conf.roster_max * (2 * conf.field_bytes_max + WIRE_OVERHEAD_BYTES) > GRPC_BYTES_MAX) {
    conflicts.push({
      row: "roster_max",
      problem: "allows a roster too large for a gRPC client's 4 MiB; lower it or field_bytes_max",
    });
  }
  return conflicts;
}
