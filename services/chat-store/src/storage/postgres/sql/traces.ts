import type { Mention } from "../../room-view.js";
import type { Span } from "../../traces.js";
import { question, type Seq } from "./question.js";
import { amongRows, inPage, routine } from "./routine.js";
import { SPAN } from "./tallies.js";

/*
 * `inboxes` and `traces` lead from a member to its rooms. Within a room, `mentions` leads to the mentions of it, and
 * `tallies` to the spans in which it has sent. So an append adds no row for a sender that its room knows.
 */

/** The first seq past another at which `member` is mentioned in `_room`. */
function nextMention(member: string, afterSeq: string): string {
  return `(SELECT min(seq) FROM mentions WHERE room_id = _room AND member = ${member} AND seq > ${afterSeq})`;
}

/** The end of the first full span that starts past a seq, and in which `member` has sent. */
function nextTally(member: string, afterSeq: string): string {
  return `(SELECT min(last_seq) FROM tallies
    WHERE (room_id, span, sender) = (_room, ${SPAN}, ${member}) AND last_seq >= ${afterSeq} + ${SPAN})`;
}

export const TRACE_FUNCTIONS = `
-- Each name goes with the seq at its place.
CREATE OR REPLACE FUNCTION forget_mentions(_room bigint, _names text[], _seqs bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM mentions WHERE ctid = ANY (ARRAY(
    SELECT (SELECT ctid FROM mentions WHERE (room_id, member, seq) = (_room, name, wanted))
    FROM unnest(_names, _seqs) given (name, wanted)));
END $$;

-- Removes the traces of those members of whom the room holds nothing. The caller has updated the room's row, which
-- keeps out any commit that would count on one of them.
CREATE OR REPLACE FUNCTION forget_traces(_room bigint, _names text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE _first_seq bigint; _head bigint;
BEGIN
  SELECT first_seq, head_seq INTO _first_seq, _head FROM rooms WHERE id = _room;
  _names := ARRAY(
    SELECT name FROM (
      SELECT unnest(_names) COLLATE "C"
      EXCEPT SELECT sender FROM messages WHERE room_id = _room AND seq >= _first_seq AND seq < _first_seq + ${SPAN}
      EXCEPT SELECT sender FROM messages WHERE room_id = _room AND seq > greatest(_head - ${SPAN}, _first_seq)
    ) others (name)
    WHERE ${nextTally("name", "_first_seq")} IS NULL AND ${nextMention("name", "_first_seq - 1")} IS NULL
      AND (SELECT true FROM members WHERE room_id = _room AND member = name) IS NULL);
  DELETE FROM traces WHERE ${amongRows("traces", "_room", "member", "_names")};
END $$;

CREATE OR REPLACE FUNCTION spans_of(_room bigint, _head bigint, _member text, _after bigint, _count bigint)
RETURNS TABLE ("fromSeq" bigint, "toSeq" bigint) LANGUAGE plpgsql STABLE AS $$
DECLARE _end bigint;
BEGIN
  WHILE _after < _head AND _count > 0 LOOP
    _end := (_after / ${SPAN} + 1) * ${SPAN};
    SELECT min(seq), max(seq) INTO "fromSeq", "toSeq" FROM (
      SELECT seq FROM messages WHERE room_id = _room AND seq > _after AND seq <= _end
        AND (sender = _member OR _member = ANY (mentions)) OFFSET 0) own;
    IF "fromSeq" IS NOT NULL THEN
      RETURN NEXT;
      _count := _count - 1;
    END IF;
    _after := greatest(_end,
      least(${nextTally("_member", "_end")} - 1, ${nextMention("_member", "_end")} - 1, _head) / ${SPAN} * ${SPAN});
  END LOOP;
END $$;`;

export const TRACED_ROOMS = routine<{ room: string }>("traced_rooms", {
  parameters: "_member text, _prefix text, _after text, _limit int",
  returns: "room text",
  stable: true,
  body: `
  RETURN QUERY (SELECT room FROM inboxes WHERE member = _member AND ${inPage("room")} ORDER BY room LIMIT _limit)
  UNION (
    SELECT room FROM traces WHERE member = _member AND room <> '' AND ${inPage("room")}
      AND (SELECT name FROM rooms WHERE id = room_id) IS NOT NULL
    ORDER BY room LIMIT _limit)
  ORDER BY room LIMIT _limit;`,
});

type Page = Seq & { name: string; count: number };
const PAGE = { seq: "bigint", name: "text", count: "bigint" } as const;

export const TRACE_QUESTIONS = {
  /** It passes over deleted messages. To mark their mentions would make one delete rewrite those of all its edits. */
  mentions: question<Page, Mention[] | null>(
    "read_mentions",
    PAGE,
    "json",
    `(SELECT json_agg(page) FROM (
      SELECT seq, silent, replaces_seq AS "replacesSeq" FROM mentions m
      WHERE room_id = r.id AND member = q.name AND seq > greatest(q.seq, r.first_seq - 1) AND NOT own
        AND (r.deleted_count = 0 OR (SELECT true FROM deletions WHERE room_id = r.id AND seq = m.seq) IS NULL)
      ORDER BY seq LIMIT q.count) page)`,
    256,
  ),
  spans: question<Page, Span[] | null>(
    "read_spans",
    PAGE,
    "json",
    "(SELECT json_agg(span) FROM spans_of(r.id, r.head_seq, q.name, greatest(q.seq, r.first_seq - 1), q.count) span)",
    16,
  ),
};
