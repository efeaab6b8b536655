import { standIn } from "./keys.js";
import { lock, routine, UNFLUSHED } from "./routine.js";
import { ROOM_TABLES } from "./tables.js";
import { ABANDON, KEEP_STAGED } from "./write-rooms.js";

const ROWS_PER_STEP = 2000;

/** Deletes a step's worth of the rows of the room `_room` that meet a condition. */
function deleteSome(table: string, condition = "true"): string {
  return `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM ${table} WHERE room_id = _room.id AND ${condition} LIMIT ${ROWS_PER_STEP}))`;
}

/**
 * One step of removing the rows of trimmed messages, destroyed rooms and abandoned imports. It gives a row if there
 * was any to remove.
 */
export const SWEEP = routine<{ id: number }>("sweep", {
  returns: "id bigint",
  variables: "_room record; _count bigint;",
  body: `
  ${UNFLUSHED} ${lock("sweep")}
  SELECT * INTO _room FROM rooms WHERE (name IS NULL OR swept_to_seq < first_seq)
    AND (name IS NOT NULL OR keep_until < clock_timestamp())
  LIMIT 1;
  IF NOT FOUND THEN RETURN; END IF;
  RETURN QUERY SELECT _room.id;

  IF _room.name IS NULL THEN
    -- An import may have gone on, or been published, since the row was read.
    UPDATE rooms SET ${ABANDON} WHERE id = _room.id AND keep_until = _room.keep_until;
    IF NOT FOUND THEN RETURN; END IF;
    ${ROOM_TABLES.map((table) => `${deleteSome(table)}; IF FOUND THEN RETURN; END IF;`).join("\n    ")}
    DELETE FROM rooms WHERE id = _room.id;
    RETURN;
  END IF;

  WITH gone AS (${deleteSome("messages", "seq < _room.first_seq")} RETURNING seq, key, sender),
  kept AS (
    INSERT INTO trimmed_keys (room_id, seq, stand_in)
    SELECT _room.id, seq, ${standIn("_room.key_salt", "_room.created_ms")} FROM gone WHERE key <> '' ON CONFLICT DO NOTHING
  ) SELECT count(*) INTO _count FROM gone;
  IF _count = ${ROWS_PER_STEP} THEN RETURN; END IF;
  DELETE FROM tallies WHERE room_id = _room.id AND last_seq - span + 1 < _room.first_seq;
  UPDATE rooms SET swept_to_seq = _room.first_seq WHERE id = _room.id;`,
});

/** One step of forgetting the keys that are not among a room's latest messages. It gives a row if there were any. */
export const FORGET_KEYS = routine<{ id: number }>("forget_keys", {
  parameters: "_name text, _keys_max bigint",
  returns: "id bigint",
  variables: "_room record;",
  body: `
  ${UNFLUSHED} ${lock("sweep")}
  SELECT * INTO _room FROM rooms WHERE name = _name;
  ${deleteSome("trimmed_keys", "seq <= _room.head_seq - _keys_max")};
  IF FOUND THEN RETURN QUERY SELECT _room.id; END IF;`,
});

/** Keeps the rows of the imports that a replica is still working on. */
export const KEEP_STAGED_ROOMS = routine("keep_staged_rooms", {
  parameters: "_ids bigint[]",
  returns: "id bigint",
  body: `
  ${UNFLUSHED}
  UPDATE rooms SET keep_until = ${KEEP_STAGED} WHERE id = ANY (ARRAY(
    SELECT id FROM rooms WHERE id = ANY (_ids) AND keep_until > clock_timestamp() FOR NO KEY UPDATE SKIP LOCKED));`,
});

export const STORED_BYTES = routine<{ bytes: number }>("stored_bytes", {
  parameters: "_tables text[]",
  returns: "bytes bigint",
  body: "RETURN QUERY SELECT sum(pg_total_relation_size(name::regclass))::bigint FROM unnest(_tables) name;",
});

export const SWEEP_ROUTINES = [SWEEP, FORGET_KEYS, KEEP_STAGED_ROOMS, STORED_BYTES];
