import type { Cursor, EditList, RoomActivity, Tombstone } from "../../../rules/room.js";
import type { Rank } from "../../rank.js";
import { ACTIVITY, COUNTERS_JSON } from "./counters.js";
import { seqOfKey, standIn } from "./keys.js";
import { NAME_SEPARATOR, rowNamed } from "./names.js";
import { type Commit, inPage, type Routine, routine } from "./routine.js";
import { LIVE_NAME } from "./tables.js";
import { BADGE, DELETED_COUNT, LAST_MESSAGE_SEQ } from "./tallies.js";

/** One row: the latest commit, and as of that, each name's id and counters. */
export const FIND_ROOMS = routine<Commit & { rooms: Array<[id: number, counters: number[]] | null> }>(
  "find_rooms",
  {
    parameters: "_names text[]",
    returns: "number bigint, id uuid, rooms json",
    stable: true,
    body: `
  RETURN QUERY SELECT number, id, (
    SELECT json_agg((SELECT json_build_array(id, ${COUNTERS_JSON}) FROM ${rowNamed("wanted")} r))
    FROM unnest(_names) wanted)
  FROM commits ORDER BY number DESC LIMIT 1;`,
  },
);

export const LIST_ROOMS = routine<RoomActivity>("list_rooms", {
  parameters: "_member text, _markers boolean, _prefix text, _after text, _limit int",
  returns: 'name text, version bigint, "activityMs" bigint',
  stable: true,
  body: `
  IF _member IS NOT NULL THEN
    RETURN QUERY SELECT room, r.* FROM inboxes,
      LATERAL (SELECT version, ${ACTIVITY} FROM rooms WHERE name = room LIMIT 1) r
    WHERE member = _member AND ${inPage("room")} ORDER BY room LIMIT _limit;
  ELSIF _markers THEN
    RETURN QUERY SELECT name, version, ${ACTIVITY} FROM rooms WHERE ${inPage("name")} ORDER BY name LIMIT _limit;
  ELSE
    RETURN QUERY SELECT name, version, ${ACTIVITY} FROM rooms WHERE ${inPage(LIVE_NAME)} ORDER BY ${LIVE_NAME} LIMIT _limit;
  END IF;`,
});

/** Gives the member's rooms, and then with no version the place to go on from, if there is one. */
export const RANK_ROOMS = routine<Rank & { version: number | null }>("rank_rooms", {
  parameters: "_member text, _after_ms bigint, _after text, _limit int, _scan_max int",
  returns: 'name text, version bigint, "activityMs" bigint',
  variables: "_next record;",
  stable: true,
  body: `
  FOR _next IN
    SELECT room, age, (SELECT true FROM inboxes WHERE member = _member AND room = c.room) AS joined
    FROM room_changes c WHERE age IS NOT NULL AND (age, room) > (-_after_ms, _after) ORDER BY age, room
  LOOP
    IF _next.joined THEN
      RETURN QUERY SELECT name, version, ${ACTIVITY} FROM rooms WHERE name = _next.room;
      _limit := _limit - 1;
    END IF;
    _scan_max := _scan_max - 1;
    CONTINUE WHEN _limit > 0 AND _scan_max > 0;
    RETURN QUERY SELECT _next.room, NULL::bigint, -_next.age;
    RETURN;
  END LOOP;`,
});

/** `version` is the room's as of the answer. It is 0 or null once the room's rows are being removed. */
export interface Answer<Value> {
  readonly version: number | null;
  readonly value: Value;
}

/** A question to a room. Many are asked in one call, of any rooms. */
export interface Question<Request, Value> {
  readonly routine: Routine<Answer<Value>>;
  readonly fields: ReadonlyArray<readonly [field: keyof Request, type: "bigint" | "text"]>;
  /** How many are asked in one call, which bounds the size of its answer. */
  readonly batchMax: number;
}

/** `expression` gives the answer for one room `r` and one request `q`. */
function question<Request, Value>(
  name: string,
  types: Record<keyof Request, "bigint" | "text">,
  type: string,
  expression: string,
  batchMax = 1024,
): Question<Request, Value> {
  const fields = Object.entries(types) as Array<[keyof Request & string, "bigint" | "text"]>;
  const columns = [["id", "bigint"], ...fields];
  const body = `
  RETURN QUERY SELECT r.version, ${expression}
  FROM (SELECT ${columns.map(([field]) => `unnest(_${field}) AS "${field}"`)}) q
  LEFT JOIN LATERAL (SELECT * FROM rooms WHERE id = q.id LIMIT 1) r ON true;`;
  const parameters = columns.map(([field, kind]) => `_${field} ${kind}[]`).join(", ");
  const returns = `version bigint, value ${type}`;
  return { routine: routine(name, { parameters, returns, stable: true, body }), fields, batchMax };
}

/** A statement for a range of `seq` to `end`, up or down. Each direction has its own, to follow the index. */
function eitherWay(select: (range: string, order: string) => string): string {
  return `CASE WHEN q.seq <= q.end
    THEN (${select("seq BETWEEN q.seq AND q.end", "seq")})
    ELSE (${select("seq BETWEEN q.end AND q.seq", "seq DESC")}) END`;
}

const CURSOR_JSON = `json_strip_nulls(json_build_object('member', member, 'deliveredSeq', delivered_seq,
  'readSeq', read_seq, 'joined', joined, 'left', has_left, 'startSeq', start_seq, 'hiddenSeq', hidden_seq,
  'devices', devices, 'muted', muted, 'metadata', translate(encode(metadata, 'base64'), chr(10), '')))`;

const KEYS_ID = "coalesce(r.keys_id, r.id)";
/** The room `r`, and the destroyed rooms before it that are not swept yet. */
const ROWS_WITH_KEYS =
  "(SELECT r.id UNION ALL SELECT id FROM rooms WHERE keys_id = r.keys_id AND id <> r.id)";

type Seq = { seq: number };
type Range = { seq: number; end: number; count: number };
const RANGE = { seq: "bigint", end: "bigint", count: "bigint" } as const;

export const QUESTIONS = {
  /** The rows in PostgreSQL's binary form, as hex. It stops at the row whose body reaches `bytes`. */
  messages: question<Seq & { end: number; bytes: number }, string | null>(
    "read_messages",
    { seq: "bigint", end: "bigint", bytes: "bigint" },
    "text",
    eitherWay(
      (range, order) => `
      SELECT encode(string_agg(record_send(
        ROW(seq, epoch_ms, body_crc32, kind, silent, deleted, sender, key, body,
          replaces_seq, parent_seq, reacts_to_seq, array_to_string(mentions, '${NAME_SEPARATOR}'))), ''), 'hex')
      FROM (
        SELECT *, sum(length(body)) OVER (ORDER BY ${order} ROWS UNBOUNDED PRECEDING) - length(body) AS before
        FROM messages WHERE room_id = r.id AND ${range}
      ) page WHERE before <= q.bytes`,
    ),
    16,
  ),
  sentBy: question<Seq & { end: number; name: string }, number[] | null>(
    "read_sent_by",
    { seq: "bigint", end: "bigint", name: "text" },
    "json",
    "(SELECT json_agg(seq) FROM messages WHERE room_id = r.id AND seq BETWEEN q.seq AND q.end AND sender = q.name)",
    16,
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
