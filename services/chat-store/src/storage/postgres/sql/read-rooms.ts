import type { Cursor, EditList, Tombstone } from "../../../rules/room.js";
import { seqOfKey, standIn } from "./keys.js";
import { NAME_SEPARATOR } from "./names.js";
import { question, RANGE, type Range, type Seq } from "./question.js";
import { BADGE, DELETED_COUNT, LAST_MESSAGE_SEQ } from "./tallies.js";

const MENTIONS = `array_to_string(mentions, '${NAME_SEPARATOR}')`;
export const MENTION_BYTES = `coalesce(octet_length(${MENTIONS}), 0)`;
/** Of a row of `messages`: the columns that `readRow` takes. */
export const MESSAGE_COLUMNS = `seq, epoch_ms, body_crc32, kind, silent, deleted, sender, key, body,
  replaces_seq, parent_seq, reacts_to_seq, ${MENTIONS}`;

/** A statement for a range of `seq` to `end`, up or down. Each direction has its own, to follow the index. */
function eitherWay(select: (range: string, order: string) => string): string {
  return `CASE WHEN q.seq <= q.end
    THEN (${select("seq BETWEEN q.seq AND q.end", "seq")})
    ELSE (${select("seq BETWEEN q.end AND q.seq", "seq DESC")}) END`;
}

export const CURSOR_JSON = `json_strip_nulls(json_build_object('member', member, 'deliveredSeq', delivered_seq,
  'readSeq', read_seq, 'joined', joined, 'left', has_left, 'startSeq', start_seq, 'hiddenSeq', hidden_seq,
  'devices', devices, 'muted', muted, 'metadata', translate(encode(metadata, 'base64'), chr(10), '')))`;

const SMALL_MESSAGE_BYTES = 16 * 1024;

const KEYS_ID = "coalesce(r.keys_id, r.id)";
/** The room `r`, and the destroyed rooms before it that are not swept yet. */
const ROWS_WITH_KEYS =
  "(SELECT r.id UNION ALL SELECT id FROM rooms WHERE keys_id = r.keys_id AND id <> r.id)";

export const QUESTIONS = {
  /** The rows in PostgreSQL's binary form, as hex. It stops at the row that reaches `bytes`. */
  messages: question<Seq & { end: number; bytes: number }, string | null>(
    "read_messages",
    { seq: "bigint", end: "bigint", bytes: "bigint" },
    "text",
    eitherWay(
      (range, order) => `
      SELECT encode(string_agg(record_send(ROW(${MESSAGE_COLUMNS})), ''), 'hex')
      FROM (
        SELECT *, sum(bytes) OVER (ORDER BY ${order} ROWS UNBOUNDED PRECEDING) - bytes AS before
        FROM messages, LATERAL (SELECT length(body) + ${MENTION_BYTES} AS bytes) size WHERE room_id = r.id AND ${range}
      ) page WHERE before <= q.bytes`,
    ),
    16,
  ),
  /** The same for one message, unless it is large. That bound lets far more share a call. */
  smallMessage: question<Seq, string | null>(
    "read_small_message",
    { seq: "bigint" },
    "text",
    `(SELECT encode(record_send(ROW(${MESSAGE_COLUMNS})), 'hex') FROM messages
      WHERE room_id = r.id AND seq = q.seq AND length(body) + ${MENTION_BYTES} <= ${SMALL_MESSAGE_BYTES})`,
    256,
  ),
  metadata: question<object, string | null>(
    "read_metadata",
    {},
    "text",
    "(SELECT encode(metadata, 'hex') FROM room_metadata WHERE room_id = r.id)",
    256,
  ),
  /** One question for all forms of a key, since a sweep turns one into another. */
  seqOfKey: question<{ key: string; sender: string; standIn: string; digest: string }, number | null>(
    "read_key",
    { key: "text", sender: "text", standIn: "text", digest: "text" },
    "bigint",
    `coalesce(
      (SELECT max(coalesce(${seqOfKey("o.id", "q.key", "q.sender")}, ${seqOfKey("o.id", 'q."standIn"', "''")}))
        FROM ${ROWS_WITH_KEYS} o),
      ${['q."standIn"', "q.digest"].map((form) => `(SELECT seq FROM trimmed_keys WHERE room_id = ${KEYS_ID} AND stand_in = ${form})`)})`,
  ),
  /** The keys of the messages before `first_seq` that still have their rows. */
  unsweptKeys: question<Seq & { count: number }, Array<[string, number]> | null>(
    "read_unswept_keys",
    { seq: "bigint", count: "bigint" },
    "json",
    `(SELECT json_agg(json_build_array(${standIn("r.key_salt", "r.created_ms")}, seq)) FROM (
      SELECT m.* FROM ${ROWS_WITH_KEYS} o, LATERAL (
        SELECT key, sender, seq FROM messages WHERE room_id = o.id AND seq > q.seq AND seq < r.first_seq
        ORDER BY seq LIMIT q.count) m
      ORDER BY seq LIMIT q.count) page)`,
    16,
  ),
  sweptKeys: question<{ name: string; count: number }, Array<[string, number]> | null>(
    "read_swept_keys",
    { name: "text", count: "bigint" },
    "json",
    `(SELECT json_agg(json_build_array(stand_in, seq)) FROM (
      SELECT * FROM trimmed_keys WHERE room_id = ${KEYS_ID} AND stand_in > q.name ORDER BY stand_in LIMIT q.count) page)`,
    16,
  ),
  cursor: question<{ name: string }, Cursor | null>(
    "read_cursor",
    { name: "text" },
    "json",
    `(SELECT ${CURSOR_JSON} FROM members WHERE room_id = r.id AND member = q.name)`,
  ),
  cursorsAfter: question<{ name: string; count: number }, Cursor[] | null>(
    "read_cursors",
    { name: "text", count: "bigint" },
    "json",
    `(SELECT json_agg(${CURSOR_JSON}) FROM (
      SELECT * FROM members WHERE room_id = r.id AND member > q.name ORDER BY member LIMIT q.count) page)`,
    32,
  ),
  tombstones: question<{ seq: number; ordinal: number; count: number }, Tombstone[] | null>(
    "read_deletions",
    { seq: "bigint", ordinal: "bigint", count: "bigint" },
    "json",
    `(SELECT json_agg(page) FROM (
      SELECT seq, head_seq AS "headSeq", ordinal AS index FROM deletions
      WHERE room_id = r.id AND head_seq > 0 AND (head_seq, ordinal) > (q.seq, q.ordinal)
      ORDER BY head_seq, ordinal LIMIT q.count) page)`,
    32,
  ),
  isDeleted: question<Seq, true | null>(
    "read_deleted",
    { seq: "bigint" },
    "boolean",
    "(SELECT true FROM deletions WHERE room_id = r.id AND seq = q.seq)",
  ),
  isErased: question<Seq, boolean | null>(
    "read_erased",
    { seq: "bigint" },
    "boolean",
    "(SELECT sender = '' FROM messages WHERE room_id = r.id AND seq = q.seq)",
  ),
  undeletedSeqs: question<Range, number[] | null>(
    "read_undeleted",
    RANGE,
    "json",
    eitherWay(
      (range, order) => `SELECT json_agg(seq) FROM (
        SELECT seq FROM messages WHERE room_id = r.id AND ${range} AND NOT deleted ORDER BY ${order} LIMIT q.count) page`,
    ),
    64,
  ),
  editLists: question<Seq & { end: number }, EditList[] | null>(
    "read_edits",
    { seq: "bigint", end: "bigint" },
    "json",
    `(SELECT json_agg(list) FROM (
      SELECT replaces_seq AS seq, array_agg(seq) AS edits FROM (
        SELECT replaces_seq, seq FROM messages
        WHERE room_id = r.id AND replaces_seq > 0 AND replaces_seq BETWEEN q.seq AND q.end ORDER BY replaces_seq, seq
      ) edits GROUP BY replaces_seq ORDER BY replaces_seq) list)`,
    256,
  ),
  badge: question<Seq & { name: string }, number>(
    "read_badge",
    { seq: "bigint", name: "text" },
    "bigint",
    BADGE,
    256,
  ),
  deletedCount: question<Seq, number>("read_deleted_count", { seq: "bigint" }, "bigint", DELETED_COUNT, 256),
  lastMessageSeq: question<object, number>("read_last_message", {}, "bigint", LAST_MESSAGE_SEQ, 256),
  /** How many members have joined by their cursors and not by their inboxes, or the other way round. */
  strayMembers: question<object, number>(
    "read_stray_members",
    {},
    "bigint",
    `(SELECT count(*) FROM members m WHERE room_id = r.id
      AND joined <> coalesce((SELECT true FROM inboxes WHERE member = m.member AND room = r.name), false))`,
    1,
  ),
};
