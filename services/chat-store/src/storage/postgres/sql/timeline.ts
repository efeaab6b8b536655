import type { Links } from "../../../rules/room.js";
import { question, RANGE, type Range, type Seq } from "./question.js";
import { MENTION_BYTES, MESSAGE_COLUMNS } from "./read-rooms.js";
import { LINKED_SEQ } from "./tables.js";
import { SPAN } from "./tallies.js";

/*
 * A timeline shows the messages that have no link. An index of those would cost every plain append an entry. So
 * `timeline_spans` lists them once for each full span of seqs, and only the rows past the last full span are searched.
 */
const IS_LINKED = "coalesce(replaces_seq, parent_seq, reacts_to_seq) IS NOT NULL";

/** Up to `_count` seqs of a thread, or of the full spans, that are `_deleted` or are not. */
function someSeqs(order: "ASC" | "DESC"): string {
  return `
      IF _parent > 0 THEN
        _seqs := _seqs || ARRAY(
          SELECT seq FROM messages WHERE room_id = _room AND parent_seq = _parent AND deleted = _deleted
            AND ${LINKED_SEQ} BETWEEN _first AND _last ORDER BY ${LINKED_SEQ} ${order} LIMIT _count);
      ELSE
        _seqs := _seqs || ARRAY(
          SELECT seq FROM (
            SELECT * FROM timeline_spans WHERE room_id = _room AND deleted = _deleted
              AND last_seq BETWEEN _first AND _last + ${SPAN - 1} ORDER BY last_seq ${order} OFFSET 0
          ) spans, LATERAL (SELECT last_seq - back AS seq FROM unnest(backs) back ORDER BY 1 ${order}) listed
          WHERE seq BETWEEN _first AND _last LIMIT _count);
      END IF;`;
}

export const TIMELINE_FUNCTIONS = `
CREATE OR REPLACE FUNCTION list_span(_room bigint, _last_seq bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO timeline_spans (room_id, deleted, last_seq, backs)
  SELECT _room, deleted, _last_seq, array_agg((_last_seq - seq)::smallint) FROM messages
  WHERE room_id = _room AND seq > _last_seq - ${SPAN} AND seq <= _last_seq AND NOT ${IS_LINKED} GROUP BY deleted;
END $$;

-- Takes replies and reactions into their targets' summaries, or with a sign of -1 out of them.
CREATE OR REPLACE FUNCTION summarize(_rooms bigint[], _seqs bigint[], _sign int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO summaries (room_id, seq, reply_count, last_reply_seq, bodies, counts)
  SELECT changed.room_id, target, coalesce(reply_count, 0) + _sign * replies,
    CASE WHEN replies = 0 THEN last_reply_seq ELSE (
      SELECT seq FROM messages WHERE room_id = changed.room_id AND parent_seq = target AND NOT deleted
      ORDER BY ${LINKED_SEQ} DESC LIMIT 1) END,
    merged.*
  FROM (
    SELECT room_id, coalesce(parent_seq, reacts_to_seq) AS target, count(parent_seq) AS replies,
      array_agg(body) FILTER (WHERE reacts_to_seq > 0 AND sender <> '') AS reacted
    FROM unnest(_rooms, _seqs) given (room, wanted),
      LATERAL (SELECT * FROM messages WHERE room_id = room AND seq = wanted LIMIT 1) m
    GROUP BY 1, 2
  ) changed
  LEFT JOIN LATERAL (SELECT * FROM summaries WHERE room_id = changed.room_id AND seq = target LIMIT 1) old ON true,
  LATERAL (
    SELECT array_agg(body), array_agg(count) FROM (
      SELECT body, sum(count)::bigint AS count FROM (
        SELECT * FROM unnest(old.bodies, old.counts) UNION ALL SELECT unnest(reacted), _sign
      ) parts (body, count) GROUP BY body HAVING sum(count) > 0 ORDER BY body) sums
  ) merged
  WHERE target >= (SELECT first_seq FROM rooms WHERE id = changed.room_id)
  ON CONFLICT (room_id, seq) DO UPDATE SET (reply_count, last_reply_seq, bodies, counts) =
    (excluded.reply_count, excluded.last_reply_seq, excluded.bodies, excluded.counts);
END $$;

-- The first seqs of a thread or of the timeline, from one seq towards another.
CREATE OR REPLACE FUNCTION timeline_seqs(
  _room bigint, _head bigint, _parent bigint, _from bigint, _to bigint, _count bigint, _with_deleted boolean
) RETURNS bigint[] LANGUAGE plpgsql STABLE AS $$
DECLARE
  _first bigint := least(_from, _to); _last bigint := greatest(_from, _to);
  _unlisted bigint := greatest(_first, _head / ${SPAN} * ${SPAN} + 1);
  _seqs bigint[]; _deleted boolean;
BEGIN
  IF _parent = 0 AND _unlisted <= _last THEN
    -- A seq whose row is missing stays in, so that the reader finds the damage.
    _seqs := ARRAY(
      SELECT generate_series(_unlisted, _last) EXCEPT SELECT seq FROM messages
      WHERE room_id = _room AND seq BETWEEN _unlisted AND _last AND (${IS_LINKED} OR deleted > _with_deleted));
  END IF;
  FOREACH _deleted IN ARRAY ARRAY[false, true] LOOP
    EXIT WHEN _deleted > _with_deleted;
    IF _from <= _to THEN ${someSeqs("ASC")}
    ELSE ${someSeqs("DESC")}
    END IF;
  END LOOP;
  RETURN ARRAY(SELECT seq FROM unnest(_seqs) seq ORDER BY abs(seq - _from) LIMIT _count);
END $$;`;

/** Of a row of `summaries`, and with `q.name`'s own: the columns that `readReactions` takes. */
const REACTION_COLUMNS = `bodies, counts, CASE WHEN bodies IS NOT NULL AND q.name <> '' THEN (
  SELECT string_agg(int4send(array_position(bodies, body)) || int8send(seq), '') FROM (
    SELECT seq, body FROM messages
    WHERE room_id = r.id AND reacts_to_seq = s.seq AND NOT deleted AND sender = q.name AND sender <> ''
    ORDER BY ${LINKED_SEQ}) own) END`;

/** Of a row of `summaries`: no more than its reactions take on the wire, and found without reading them. */
const REACTION_BYTES = "coalesce(CASE WHEN NOT deleted THEN pg_column_size(bodies) / 2 END, 0)";

/** Given an equal `replaces_seq`, the planner may search the whole room by seq. */
const NEWEST_EDIT = `
  SELECT seq, body_crc32, body FROM messages
  WHERE NOT m.deleted AND r.silent_count > r.reaction_count
    AND room_id = r.id AND replaces_seq > 0 AND replaces_seq BETWEEN m.seq AND m.seq AND NOT deleted
  ORDER BY replaces_seq DESC, seq DESC LIMIT 1`;

export const TIMELINE_QUESTIONS = {
  /**
   * As hex: how many seqs were found, which is at most `count` + 1, and then the rows that `encodeTimeline` takes. It
   * stops at the row that reaches `bytes`.
   */
  timeline: question<Range & { parent: number; skipDeleted: number; name: string; bytes: number }, string>(
    "read_timeline",
    { ...RANGE, parent: "bigint", skipDeleted: "bigint", name: "text", bytes: "bigint" },
    "text",
    `(SELECT encode(record_send(ROW(cardinality(seqs))) || coalesce((
      SELECT string_agg(
        record_send(ROW(${MESSAGE_COLUMNS}, edited_seq, reply_count, last_reply_seq, ${REACTION_COLUMNS})), '')
      FROM (
        SELECT *, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS before FROM (
          SELECT wanted AS seq, epoch_ms, coalesce(edit.body_crc32, m.body_crc32) AS body_crc32, kind, silent, deleted,
            sender, NULL::text AS key, coalesce(edit.body, m.body) AS body, replaces_seq, parent_seq, reacts_to_seq,
            mentions, edit.seq AS edited_seq, reply_count, last_reply_seq,
            CASE WHEN NOT deleted THEN bodies END AS bodies, CASE WHEN NOT deleted THEN counts END AS counts,
            coalesce(length(coalesce(edit.body, m.body)), 0) + ${MENTION_BYTES} + ${REACTION_BYTES} AS bytes
          FROM unnest(seqs[:q.count]) wanted
          LEFT JOIN LATERAL (SELECT * FROM messages WHERE room_id = r.id AND seq = wanted LIMIT 1) m ON true
          LEFT JOIN LATERAL (${NEWEST_EDIT}) edit ON true
          LEFT JOIN LATERAL (
            SELECT * FROM summaries WHERE r.reply_count + r.reaction_count > 0 AND room_id = r.id AND seq = wanted LIMIT 1
          ) summary ON true
        ) page
      ) s WHERE before <= q.bytes), ''), 'hex')
    FROM timeline_seqs(r.id, r.head_seq, q.parent, q.seq, q.end, q.count + 1, q."skipDeleted" = 0 AND r.deleted_count > 0) seqs)`,
    16,
  ),
  reactions: question<Seq & { name: string }, string | null>(
    "read_reactions",
    { seq: "bigint", name: "text" },
    "text",
    `(SELECT encode(record_send(ROW(${REACTION_COLUMNS})), 'hex') FROM summaries s WHERE room_id = r.id AND seq = q.seq)`,
    256,
  ),
  reactionSeqs: question<Range & { after: number }, number[] | null>(
    "read_reaction_seqs",
    { ...RANGE, after: "bigint" },
    "json",
    `(SELECT json_agg(seq) FROM (
      SELECT seq FROM messages
      WHERE room_id = r.id AND reacts_to_seq BETWEEN q.seq AND q.end AND sender <> '' AND ${LINKED_SEQ} > q.after
      ORDER BY reacts_to_seq LIMIT q.count) page)`,
    16,
  ),
  links: question<Seq, Links | null>(
    "read_links",
    { seq: "bigint" },
    "json",
    `(SELECT json_build_object('replacesSeq', coalesce(replaces_seq, 0), 'parentSeq', coalesce(parent_seq, 0),
      'reactsToSeq', coalesce(reacts_to_seq, 0)) FROM messages WHERE room_id = r.id AND seq = q.seq)`,
  ),
};
