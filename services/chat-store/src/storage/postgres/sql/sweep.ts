import { standIn } from "./keys.js";
import { hidden } from "./names.js";
import { lock, routine, UNFLUSHED } from "./routine.js";
import { ROOM_TABLES } from "./tables.js";
import { ABANDON, KEEP_STAGED } from "./write-rooms.js";

const ROWS_PER_STEP = 2000;

const KEYS_ID = "coalesce(_room.keys_id, _room.id)";

/** Deletes a step's worth of a room's rows that meet a condition. */
function deleteSome(table: string, roomId: string, condition: string): string {
  return `DELETE FROM ${table} WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM ${table} WHERE room_id = ${roomId} AND ${condition} LIMIT ${ROWS_PER_STEP}))`;
}

/** Ends the step if any rows may be left. */
const END_IF_FULL = `IF _count = ${ROWS_PER_STEP} THEN RETURN; END IF;`;

function deleteAll(table: string, roomId = "_room.id", condition = "true"): string {
  return `${deleteSome(table, roomId, condition)}; GET DIAGNOSTICS _count = ROW_COUNT; ${END_IF_FULL}`;
}

/**
 * Deletes a step's worth of the messages of `_room` that meet a condition, whose keys leave stand-ins. It sets `_count`,
 * and gives the names that they held.
 */
function keepKeysOf(condition: string): string {
  return `WITH gone AS (${deleteSome("messages", "_room.id", condition)} RETURNING seq, key, sender, mentions),
  kept AS (
    INSERT INTO trimmed_keys (room_id, seq, stand_in)
    SELECT ${KEYS_ID}, seq, ${standIn("_room.key_salt", "_room.created_ms")} FROM gone WHERE key <> '' ON CONFLICT DO NOTHING
  ) SELECT (SELECT count(*) FROM gone), ARRAY(SELECT DISTINCT sender FROM gone), array_agg(name), array_agg(seq)
  INTO _count, _senders, _mentioned, _mentioning FROM gone, unnest(mentions) name;`;
}

/**
 * One step of removing the rows of trimmed messages, destroyed rooms and abandoned imports. It gives a row if there
 * was any to remove.
 */
export const SWEEP = routine<{ id: number }>("sweep", {
  returns: "id bigint",
  variables: "_room record; _count bigint; _senders text[]; _mentioned text[]; _mentioning bigint[];",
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
    -- The last of the rooms that share their keys takes those with it.
    IF EXISTS (SELECT FROM rooms WHERE keys_id = _room.keys_id AND id <> _room.id) THEN
      ${keepKeysOf("true")} ${END_IF_FULL}
    ELSE ${deleteAll("trimmed_keys", KEYS_ID)}
    END IF;
    ${ROOM_TABLES.flatMap((table) => (table === "trimmed_keys" ? [] : deleteAll(table))).join("\n    ")}
    DELETE FROM rooms WHERE id = _room.id;
    RETURN;
  END IF;

  ${deleteAll("summaries", "_room.id", "seq < _room.first_seq")}
  ${deleteAll("timeline_spans", "_room.id", "deleted IN (false, true) AND last_seq < _room.first_seq")}
  ${keepKeysOf("seq < _room.first_seq")}
  PERFORM forget_mentions(_room.id, _mentioned, _mentioning);
  IF _count < ${ROWS_PER_STEP} THEN
    DELETE FROM tallies WHERE room_id = _room.id AND last_seq - span + 1 < _room.first_seq;
    _room.swept_to_seq := _room.first_seq;
  END IF;
  UPDATE rooms SET swept_to_seq = _room.swept_to_seq WHERE id = _room.id;
  PERFORM forget_traces(_room.id, _senders || _mentioned);`,
});

/** It locks the rooms in the order that commits do. Call it once room_changes covers those versions. */
export const HIDE_NAMES = routine("hide_names", {
  parameters: "_names text[], _versions bigint[]",
  returns: "id bigint",
  variables: "_marker record;",
  body: `
  ${UNFLUSHED} ${lock("index")}
  FOR _marker IN SELECT * FROM unnest(_names, _versions) m (name, version) ORDER BY name COLLATE "C" LOOP
    -- A backup's marker may have been imported just after the name was opened.
    UPDATE rooms SET ${ABANDON} WHERE name = ${hidden("_marker.name")} COLLATE "C"
      AND EXISTS (SELECT FROM rooms WHERE name = _marker.name AND version = _marker.version AND destroyed);
    UPDATE rooms SET name = ${hidden("name")} WHERE name = _marker.name AND version = _marker.version AND destroyed;
    IF FOUND THEN DELETE FROM room_changes WHERE room = _marker.name; END IF;
  END LOOP;`,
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

export const SWEEP_ROUTINES = [SWEEP, HIDE_NAMES, KEEP_STAGED_ROOMS, STORED_BYTES];
