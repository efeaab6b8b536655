import { counterAt, setCounters } from "./counters.js";
import { seqOfKey } from "./keys.js";
import { NAME_SEPARATOR, rowNamed } from "./names.js";
import { amongRows, flushingRoutine, lock, routine, UNFLUSHED } from "./routine.js";
import { SPAN } from "./tallies.js";

/** How long the rows of an import outlast its replica. */
export const KEEP_STAGED = "clock_timestamp() + interval '1 minute'";
/** Marks a row of `rooms` for the sweep. */
export const ABANDON = "name = NULL, version = 0, keep_until = '-infinity'";

/** Rooms are given by their places in the batch, `at`, from 1. `contentsOf` makes these parameters. */
const CONTENTS = `_names text[], _states bigint[], _other_counters text[],
  _message_ats bigint[], _seqs bigint[], _times bigint[], _crcs bigint[], _kinds bigint[], _silent bigint[],
  _senders text[], _keys text[], _bodies bytea[],
  _replaced bigint[], _parents bigint[], _reacted bigint[], _mentions text[],
  _traced_ats bigint[], _traced text[], _cursors json, _details json`;

/** Writes the contents of each room whose entry in `_ids` is not 0. */
const STORE_CONTENTS = `
  -- Given an equal id, the planner may merge with the whole table.
  UPDATE rooms SET ${setCounters("at")} FROM generate_subscripts(_ids, 1) at WHERE id = ANY (ARRAY[_ids[at]]);

  IF cardinality(_seqs) > 0 THEN
    INSERT INTO messages (room_id, seq, epoch_ms, body_crc32, kind, silent, sender, key, body,
      replaces_seq, parent_seq, reacts_to_seq, mentions)
    SELECT * FROM (
      SELECT _ids[unnest(_message_ats)] AS room_id, unnest(_seqs), unnest(_times), unnest(_crcs),
        unnest(_kinds), unnest(_silent) <> 0, unnest(_senders), unnest(_keys), unnest(_bodies),
        nullif(unnest(_replaced), 0), nullif(unnest(_parents), 0), nullif(unnest(_reacted), 0),
        string_to_array(nullif(unnest(_mentions), ''), '${NAME_SEPARATOR}')
    ) m WHERE room_id <> 0;
    FOR _index IN 1 .. cardinality(_seqs) LOOP
      CONTINUE WHEN _seqs[_index] % ${SPAN} <> 0 OR _ids[_message_ats[_index]] = 0;
      PERFORM tally(_ids[_message_ats[_index]], ${counterAt("_message_ats[_index]", "firstSeq")},
        _seqs[_index] - ${SPAN - 1}, _seqs[_index], 1);
      PERFORM list_span(_ids[_message_ats[_index]], _seqs[_index]);
    END LOOP;
  END IF;

  IF _parents IS NOT NULL OR _reacted IS NOT NULL THEN
    PERFORM summarize(array_agg(_ids[at]), array_agg(seq), 1)
    FROM unnest(_message_ats, _seqs, _parents, _reacted) m (at, seq, parent, target) WHERE parent > 0 OR target > 0;
  END IF;
  IF _mentions IS NOT NULL THEN
    INSERT INTO mentions (room_id, member, own, seq, silent, replaces_seq)
    SELECT _ids[at], member, member = sender, seq, silent <> 0, coalesce(replaced, 0)
    FROM unnest(_message_ats, _seqs, _senders, _silent, _replaced, _mentions) m (at, seq, sender, silent, replaced, names),
      unnest(string_to_array(names, '${NAME_SEPARATOR}')) member
    WHERE _ids[at] <> 0;
  END IF;
  IF _traced IS NOT NULL THEN
    INSERT INTO traces (room_id, member, room)
    SELECT _ids[at], member, _names[at] FROM (SELECT unnest(_traced_ats) AS at, unnest(_traced) AS member) t
    WHERE _ids[at] <> 0 ON CONFLICT DO NOTHING;
  END IF;

  IF _cursors IS NOT NULL THEN
    INSERT INTO members (room_id, member, delivered_seq, read_seq, start_seq, hidden_seq, joined, has_left, devices,
      muted, metadata)
    SELECT _ids[at], member, "deliveredSeq", "readSeq", "startSeq", "hiddenSeq", joined, "left", devices,
      muted, decode(metadata, 'base64')
    FROM json_to_recordset(_cursors) AS c (at int, member text, "deliveredSeq" bigint, "readSeq" bigint,
      "startSeq" bigint, "hiddenSeq" bigint, joined boolean, "left" boolean, devices json, muted boolean,
      metadata text)
    WHERE _ids[at] <> 0
    ON CONFLICT (room_id, member) DO UPDATE
    SET (delivered_seq, read_seq, start_seq, hidden_seq, joined, has_left, devices, muted, metadata) =
      (excluded.delivered_seq, excluded.read_seq, excluded.start_seq, excluded.hidden_seq, excluded.joined,
        excluded.has_left, excluded.devices, excluded.muted, excluded.metadata);
  END IF;

  IF _details IS NOT NULL THEN
    FOR _room IN
      SELECT _ids[at] AS id, * FROM json_to_recordset(_details)
        AS d (at int, tombstones json, erased bigint[], removed text[], metadata text, "trimmedKeys" json,
          unmentioned text, "unmentionedSeqs" bigint[])
      WHERE _ids[at] <> 0
    LOOP
      IF _room.tombstones IS NOT NULL THEN
        WITH added AS (
          INSERT INTO deletions (room_id, seq, head_seq, ordinal)
          SELECT _room.id, * FROM json_to_recordset(_room.tombstones) AS t (seq bigint, "headSeq" bigint, index bigint)
          RETURNING seq
        ) SELECT array_agg(seq) INTO _deleted FROM added;
        PERFORM mark_deleted(_room.id, _deleted);
      END IF;
      IF _room.erased IS NOT NULL THEN
        PERFORM erase(_room.id, _room.erased, ${counterAt("_room.at", "keySalt")}, ${counterAt("_room.at", "createdMs")});
      END IF;
      IF _room.unmentioned IS NOT NULL THEN PERFORM unmention(_room.id, _room.unmentioned, _room."unmentionedSeqs"); END IF;
      IF _room.removed IS NOT NULL THEN
        DELETE FROM members WHERE ${amongRows("members", "_room.id", "member", "_room.removed")};
        PERFORM forget_traces(_room.id, _room.removed);
      END IF;
      INSERT INTO room_metadata SELECT _room.id, decode(_room.metadata, 'base64') WHERE _room.metadata IS NOT NULL
      ON CONFLICT (room_id) DO UPDATE SET metadata = excluded.metadata;
      INSERT INTO trimmed_keys (room_id, stand_in, seq)
      SELECT _room.id, pair ->> 0, (pair ->> 1)::bigint FROM json_array_elements(_room."trimmedKeys") pair
      ON CONFLICT DO NOTHING;
    END LOOP;
  END IF;`;
const CONTENT_VARIABLES = "_room record; _deleted bigint[];";

/**
 * Locks the rooms, all replicas in the same order, and finds which writes win.
 *
 * A replica that keeps winning never has to read the room, and so would beat a loser's every retry. So a loser
 * joins the room's queue, and only the head of that may write.
 */
const COMPARE = `
  FOR _room IN
    SELECT at, r.* FROM (SELECT * FROM unnest(_names) WITH ORDINALITY u (name, at) ORDER BY name COLLATE "C") w,
    LATERAL (
      SELECT id, version, name <> w.name AS hidden, waiting IS NOT NULL AS queued,
        CASE WHEN turn_ends > clock_timestamp() THEN waiting END AS queue
      FROM ${rowNamed("w.name", "id, version, name, waiting, turn_ends", "FOR NO KEY UPDATE")} found
    ) r
  LOOP
    _won[_room.at] := _room.version = _bases[_room.at] AND coalesce(_room.queue[1], _replica) = _replica;
    IF _won[_room.at] THEN
      IF _room.version < ${counterAt("_room.at", "version")} THEN _ids[_room.at] := _room.id; END IF;
      IF _room.hidden THEN _hidden := _hidden || _room.id; END IF;
      CONTINUE WHEN NOT _room.queued;
      UPDATE rooms SET waiting = nullif(_room.queue[2:], '{}'), turn_ends = clock_timestamp() + _turn WHERE id = _room.id;
    ELSIF _room.queue IS NULL THEN
      UPDATE rooms SET waiting = ARRAY[_replica], turn_ends = clock_timestamp() + _turn WHERE id = _room.id;
    ELSIF _replica <> ALL (_room.queue) THEN
      UPDATE rooms SET waiting = waiting || _replica WHERE id = _room.id;
    END IF;
  END LOOP;

  IF cardinality(_seqs) > 0 THEN
    FOR _room IN
      SELECT at FROM (SELECT unnest(_message_ats) AS at, unnest(_keys) AS key, unnest(_senders) AS sender) w
      WHERE key <> '' AND ${seqOfKey("_ids[at]", "w.key", "w.sender")} IS NOT NULL
    LOOP
      _won[_room.at] := false;
      _ids[_room.at] := 0;
    END LOOP;
  END IF;`;

/** For the writes that make, replace, join or leave a room. One lock keeps names unique and inboxes within bounds. */
const CHANGE_MEMBERSHIP = `
  ${lock("membership")}
  FOR _room IN
    SELECT _names[at] AS name, * FROM json_to_recordset(_membership)
      AS m (at int, joined text[], gone text[], "newRow" boolean, "stagedId" bigint, steps bigint,
        "pastInboxLimit" boolean)
    WHERE _won[at]
  LOOP
    IF _bases[_room.at] = 0 AND EXISTS ${rowNamed("_room.name", "id")} THEN
      _won[_room.at] := false;
      CONTINUE;
    END IF;
    _full := ARRAY(
      SELECT index - 1 FROM unnest(_room.joined) WITH ORDINALITY j (member, index)
      WHERE _room."pastInboxLimit" IS NOT true AND (SELECT rooms FROM inbox_sizes WHERE member = j.member) >= _inbox_rooms_max
        AND (SELECT true FROM inboxes WHERE member = j.member AND room = _room.name) IS NULL);
    IF _room."stagedId" IS NOT NULL THEN
      PERFORM FROM rooms WHERE id = _room."stagedId" AND version = _room.steps AND keep_until > clock_timestamp()
      FOR NO KEY UPDATE;
      IF NOT FOUND THEN _reasons := _reasons || jsonb_build_object(_room.at, 'expired'); END IF;
    END IF;
    IF cardinality(_full) > 0 THEN _reasons := _reasons || jsonb_build_object(_room.at, _full); END IF;
    IF _reasons ? _room.at::text THEN
      _won[_room.at] := false;
      _ids[_room.at] := 0;
      CONTINUE;
    END IF;

    IF _room."newRow" THEN
      UPDATE rooms SET ${ABANDON}, keys_id = coalesce(keys_id, id) WHERE id = _ids[_room.at] RETURNING keys_id INTO _keys_id;
      _id := _room."stagedId";
      IF _id IS NULL THEN
        INSERT INTO rooms (name, keys_id, swept_to_seq) VALUES (_room.name, _keys_id, ${counterAt("_room.at", "firstSeq")})
        RETURNING id INTO _id;
      ELSE UPDATE rooms SET name = _room.name, keep_until = NULL WHERE id = _id;
      END IF;
      _ids[_room.at] := _id;
    END IF;
    WITH added AS (
      INSERT INTO inboxes SELECT unnest(_room.joined), _room.name ON CONFLICT DO NOTHING RETURNING member, 1 AS change
    ), removed AS (
      DELETE FROM inboxes WHERE member = ANY (_room.gone) AND room = _room.name RETURNING member, -1
    )
    INSERT INTO inbox_sizes TABLE added UNION ALL TABLE removed
    ON CONFLICT (member) DO UPDATE SET rooms = inbox_sizes.rooms + excluded.rooms;
    DELETE FROM inbox_sizes WHERE member = ANY (_room.gone) AND rooms = 0;
  END LOOP;`;

/** By `at`: why a write lost. For full inboxes, the indexes of those members among the joining ones. */
export type RoomLosses = Record<number, "conflict" | "expired" | number[]>;

/** A write whose version is its base changes nothing, and only checks the room. */
export const COMMIT_ROOMS = flushingRoutine<RoomLosses>("commit_rooms", {
  parameters: `_replica uuid, _turn_ms int, _inbox_rooms_max bigint, _bases bigint[],
    _membership json, _all_news json, ${CONTENTS}`,
  variables: `${CONTENT_VARIABLES} _id bigint; _keys_id bigint; _hidden bigint[]; _full bigint[]; _reasons jsonb := '{}';
    _turn interval := _turn_ms * interval '1 ms';
    _ids bigint[] := array_fill(0, ARRAY[cardinality(_names)]);
    _won boolean[] := array_fill(false, ARRAY[cardinality(_names)]);`,
  body: `
  FOR _at IN 1 .. cardinality(_names) LOOP
    IF _bases[_at] = 0 THEN _won[_at] := true; END IF;
  END LOOP;
  ${COMPARE}
  IF _membership IS NOT NULL THEN ${CHANGE_MEMBERSHIP} END IF;
  IF _hidden IS NOT NULL THEN
    UPDATE rooms SET name = _names[array_position(_ids, id)] WHERE id = ANY (_hidden) AND array_position(_ids, id) > 0;
  END IF;
  ${STORE_CONTENTS}
  _news := _all_news;
  IF false = ANY (_won) THEN
    _flush := true = ANY (_won);
    SELECT json_object_agg(at, coalesce(_reasons -> at::text, '"conflict"')) FILTER (WHERE NOT _won[at]),
      json_agg(item) FILTER (WHERE _won[at])
    INTO _losses, _news FROM json_array_elements(_all_news) WITH ORDINALITY n (item, at);
  END IF;`,
});

/** Adds a step to a room with no name, whose version counts its steps. It gives no row if an earlier one is gone. */
export const STAGE_ROOM = routine<{ id: number }>("stage_room", {
  parameters: `_id bigint, ${CONTENTS}`,
  returns: "id bigint",
  variables: `${CONTENT_VARIABLES} _ids bigint[]; _head_before bigint;`,
  body: `
  ${UNFLUSHED}
  IF ${counterAt("1", "version")} = 1 THEN INSERT INTO rooms (id, keep_until) VALUES (_id, ${KEEP_STAGED}); END IF;
  UPDATE rooms SET keep_until = ${KEEP_STAGED}
  WHERE id = _id AND version = ${counterAt("1", "version")} - 1 AND keep_until > clock_timestamp()
  RETURNING head_seq INTO _head_before;
  IF NOT FOUND THEN RETURN; END IF;
  _ids := ARRAY[_id];
  ${STORE_CONTENTS}
  -- For the tombstones that came before their messages.
  PERFORM mark_deleted(_id, ARRAY(
    SELECT seq FROM deletions WHERE room_id = _id AND seq > _head_before AND seq <= ${counterAt("1", "headSeq")}));
  RETURN QUERY SELECT _id;`,
});

export const DISCARD_ROOM = routine("discard_room", {
  parameters: "_id bigint",
  returns: "id bigint",
  body: `${UNFLUSHED} UPDATE rooms SET ${ABANDON} WHERE id = _id AND keep_until IS NOT NULL;`,
});
