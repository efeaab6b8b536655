/*
 * A badge counts the messages after a seq that are not silent, not deleted and not the member's own. Counting rows
 * would take longer the longer the room is. So each full span of seqs has a tally, and only the two ends are counted.
 */
export const SPAN = 128;
const WIDE_SPAN = SPAN * SPAN;

const COUNTS = "NOT silent AND NOT deleted AND sender <> ''";

/** A helper of the routines that write. */
export const TALLY_FUNCTIONS = `
-- Adds some messages of one span to their tallies, or with a sign of -1 takes them out. A span that is partly
-- trimmed has no tally.
CREATE OR REPLACE FUNCTION tally(_room bigint, _first_seq bigint, _from bigint, _through bigint, _sign int)
RETURNS void LANGUAGE plpgsql AS $$
DECLARE _tally record;
BEGIN
  FOR _tally IN
    INSERT INTO tallies AS t (room_id, span, last_seq, sender, counted, deleted)
    SELECT _room, span, last_seq, coalesce(sender, ''), _sign * counted, _sign * deleted
    FROM (
      SELECT sender, count(*) FILTER (WHERE ${COUNTS}) AS counted, count(*) FILTER (WHERE deleted) AS deleted
      FROM messages WHERE room_id = _room AND seq BETWEEN _from AND _through GROUP BY ROLLUP (sender)
    ) counts, (
      SELECT span, (_from + span - 1) / span * span AS last_seq FROM (VALUES (${SPAN}), (${WIDE_SPAN})) sizes (span)
    ) spans
    WHERE last_seq - span + 1 >= _first_seq AND (sender IS NULL OR counted > 0 OR span = ${SPAN} AND sender <> '')
    ON CONFLICT ON CONSTRAINT tallies_pkey
    DO UPDATE SET counted = t.counted + excluded.counted, deleted = t.deleted + excluded.deleted
    RETURNING *
  LOOP
    -- So no wide tally names a sender whose messages are all erased. A narrow one goes with the last of them.
    IF _tally.counted = 0 AND _tally.span > ${SPAN} AND _tally.sender <> '' THEN
      DELETE FROM tallies
      WHERE (room_id, span, sender, last_seq) = (_room, _tally.span, _tally.sender, _tally.last_seq);
    END IF;
  END LOOP;
END $$;`;

/** The seqs of the room `r` after a seq, cut into ranges of single messages and ranges of whole spans. */
function rangesAfter(seq: string): string {
  return `
    (SELECT greatest(${seq}, r.first_seq - 1) AS start, r.head_seq AS head) ends,
    LATERAL (SELECT least((start + ${SPAN - 1}) / ${SPAN} * ${SPAN}, head) AS spans_start) spans_start,
    LATERAL (SELECT greatest(head / ${SPAN} * ${SPAN}, spans_start) AS spans_end) spans_end,
    LATERAL (SELECT least((start + ${WIDE_SPAN - 1}) / ${WIDE_SPAN} * ${WIDE_SPAN}, spans_end) AS wide_start) wide_start,
    LATERAL (SELECT greatest(head / ${WIDE_SPAN} * ${WIDE_SPAN}, wide_start) AS wide_end) wide_end,
    LATERAL (VALUES (1, start, spans_start), (${SPAN}, spans_start, wide_start), (${WIDE_SPAN}, wide_start, wide_end),
      (${SPAN}, wide_end, spans_end), (1, spans_end, head))
      AS range (span, after, through)`;
}

const MESSAGES_IN_RANGE = "messages WHERE room_id = r.id AND seq > after AND seq <= through";

function talliesInRange(sender: string): string {
  return `tallies t WHERE (room_id, t.span, sender) = (r.id, range.span, ${sender}) AND last_seq > after AND last_seq <= through`;
}

/** These are expressions over a room `r` and a request `q`. */
export const BADGE = `(
  SELECT coalesce(sum(CASE span
    WHEN 1 THEN (SELECT count(*) FROM ${MESSAGES_IN_RANGE} AND ${COUNTS} AND sender <> q.name)
    ELSE (SELECT sum(counted) FROM ${talliesInRange("''")})
      - (SELECT coalesce(sum(counted), 0) FROM ${talliesInRange("q.name")})
  END), 0)::bigint FROM ${rangesAfter("q.seq")} WHERE after < through)`;

export const DELETED_COUNT = `(
  SELECT coalesce(sum(CASE span
    WHEN 1 THEN (SELECT count(*) FROM ${MESSAGES_IN_RANGE} AND deleted)
    ELSE (SELECT sum(deleted) FROM ${talliesInRange("''")})
  END), 0)::bigint FROM ${rangesAfter("q.seq")} WHERE after < through)`;

/** It looks past the last full span, then in the newest span that has one, and then in the first span. */
export const LAST_MESSAGE_SEQ = `coalesce(
  (SELECT max(seq) FROM messages
    WHERE room_id = r.id AND seq > greatest(r.head_seq / ${SPAN} * ${SPAN}, r.first_seq - 1) AND ${COUNTS}),
  (SELECT max(seq) FROM messages WHERE room_id = r.id AND seq >= r.first_seq AND ${COUNTS} AND seq <= coalesce(
    (SELECT max(last_seq) FROM tallies
      WHERE (room_id, span, sender) = (r.id, ${SPAN}, '') AND last_seq >= r.first_seq + ${SPAN - 1} AND counted > 0),
    r.first_seq + ${SPAN})),
  0)`;
