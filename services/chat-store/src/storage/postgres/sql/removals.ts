import { standIn } from "./keys.js";
import { amongRows } from "./routine.js";
import { SPAN } from "./tallies.js";

/** Helpers of the routines that write. Each changes rows of `messages`, and all that is derived from them. */
export const REMOVAL_FUNCTIONS = `
-- It passes over the seqs that are trimmed, marked already, or not stored yet.
CREATE OR REPLACE FUNCTION mark_deleted(_room bigint, _seqs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  _first_seq bigint; _tallied_seq bigint; _seq bigint; _row record;
  _summarized bigint[]; _listed bigint[];
BEGIN
  SELECT first_seq, head_seq / ${SPAN} * ${SPAN} INTO _first_seq, _tallied_seq FROM rooms WHERE id = _room;
  FOREACH _seq IN ARRAY _seqs LOOP
    CONTINUE WHEN _seq < _first_seq;
    SELECT deleted, replaces_seq, coalesce(parent_seq, reacts_to_seq) AS target
    INTO _row FROM messages WHERE room_id = _room AND seq = _seq;
    CONTINUE WHEN _row.deleted IS NOT false;
    IF _seq <= _tallied_seq THEN PERFORM tally(_room, _first_seq, _seq, _seq, -1); END IF;
    UPDATE messages SET deleted = true WHERE room_id = _room AND seq = _seq;
    IF _seq <= _tallied_seq THEN PERFORM tally(_room, _first_seq, _seq, _seq, 1); END IF;
    IF _row.target IS NOT NULL THEN _summarized := array_append(_summarized, _seq);
    ELSIF _row.replaces_seq IS NULL AND _seq <= _tallied_seq THEN _listed := array_append(_listed, ${spanEnd("_seq")});
    END IF;
  END LOOP;

  IF _summarized IS NOT NULL THEN
    PERFORM summarize(array_fill(_room, ARRAY[cardinality(_summarized)]), _summarized, -1);
  END IF;
  FOR _seq IN SELECT DISTINCT unnest(_listed) LOOP
    DELETE FROM timeline_spans WHERE room_id = _room AND deleted IN (false, true) AND last_seq = _seq;
    PERFORM list_span(_room, _seq);
  END LOOP;
END $$;

-- For messages that are marked as deleted.
CREATE OR REPLACE FUNCTION erase(_room bigint, _seqs bigint[], _key_salt bigint, _created_ms bigint)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _senders text[]; _span_ends bigint[]; _mentioned text[]; _mentioning bigint[];
BEGIN
  SELECT array_agg(sender), array_agg(last_seq) INTO _senders, _span_ends FROM (
    SELECT DISTINCT sender, ${spanEnd("seq")} AS last_seq FROM messages
    WHERE ${amongRows("messages", "_room", "seq", "_seqs")} AND sender <> '') sent;
  SELECT array_agg(name), array_agg(seq) INTO _mentioned, _mentioning FROM messages, unnest(mentions) name
  WHERE ${amongRows("messages", "_room", "seq", "_seqs")};
  UPDATE messages SET key = ${standIn("_key_salt", "_created_ms")}, sender = '', body = '', body_crc32 = 0, mentions = NULL
  WHERE ${amongRows("messages", "_room", "seq", "_seqs")} AND sender <> '';

  DELETE FROM tallies WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM tallies WHERE (room_id, span, sender, last_seq) = (_room, ${SPAN}, name, span_end))
    FROM unnest(_senders, _span_ends) sent (name, span_end)
    WHERE name <> ALL (ARRAY(
      SELECT sender FROM messages WHERE room_id = _room AND seq > span_end - ${SPAN} AND seq <= span_end))));
  PERFORM forget_mentions(_room, _mentioned, _mentioning);
  PERFORM forget_traces(_room, _senders || _mentioned);
END $$;

CREATE OR REPLACE FUNCTION unmention(_room bigint, _member text, _seqs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  UPDATE messages SET mentions = nullif(array_remove(mentions, _member), '{}')
  WHERE ${amongRows("messages", "_room", "seq", "_seqs")};
  PERFORM forget_mentions(_room, array_fill(_member, ARRAY[cardinality(_seqs)]), _seqs);
  PERFORM forget_traces(_room, ARRAY[_member]);
END $$;`;

function spanEnd(seq: string): string {
  return `(${seq} + ${SPAN - 1}) / ${SPAN} * ${SPAN}`;
}
