import type { RoomActivity } from "../../../rules/room.js";
import type { Rank } from "../../rank.js";
import type { UnreadRoom } from "../../storage.js";
import { ACTIVITY, COUNTERS_JSON, type StoredCounters } from "./counters.js";
import { rowNamed } from "./names.js";
import { CURSOR_JSON } from "./read-rooms.js";
import { type CommitRow, inPage, routine } from "./routine.js";
import { LIVE_NAME } from "./tables.js";

/** One row: the latest commit, and as of that, each name's id and counters. */
export const FIND_ROOMS = routine<
  CommitRow & { rooms: Array<[id: number, counters: StoredCounters] | null> }
>("find_rooms", {
  parameters: "_names text[]",
  returns: "number bigint, id uuid, rooms json",
  stable: true,
  body: `
  RETURN QUERY SELECT number, id, (
    SELECT json_agg((SELECT json_build_array(id, ${COUNTERS_JSON}) FROM ${rowNamed("wanted")} r))
    FROM unnest(_names) wanted)
  FROM commits ORDER BY number DESC LIMIT 1;`,
});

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

/** A row for each member. */
export const FIND_UNREAD = routine<{ rooms: UnreadRoom[] | null }>("find_unread", {
  parameters: "_members text[]",
  returns: "rooms json",
  stable: true,
  body: `
  RETURN QUERY SELECT (
    SELECT json_agg(json_build_object('name', room, 'version', version, 'activityMs', activity, 'cursor', ${CURSOR_JSON}))
    FROM (SELECT room FROM inboxes WHERE member = wanted) inbox,
      LATERAL (SELECT id, version, head_seq, ${ACTIVITY} AS activity FROM rooms WHERE name = room LIMIT 1) r,
      LATERAL (SELECT * FROM members WHERE room_id = r.id AND member = wanted LIMIT 1) m
    WHERE joined AND read_seq < head_seq)
  FROM unnest(_members) wanted;`,
});

/** The expired rooms that have a retention of their own or have none, and to whose `due_ms` some more is added. */
function expired(hasOwn: boolean, addedMs: string): string {
  return `(SELECT name, due_ms + ${addedMs} AS due_ms FROM rooms r
    WHERE (retention_ms > 0) = ${hasOwn} AND due_ms < _now_ms - ${addedMs} AND name IS NOT NULL ORDER BY r.due_ms LIMIT _limit)`;
}

/** The longest overdue come first. */
export const EXPIRED_ROOMS = routine<{ name: string }>("expired_rooms", {
  parameters: "_now_ms bigint, _retention_ms bigint, _limit int",
  returns: "name text",
  stable: true,
  body: `
  RETURN QUERY SELECT name FROM (${expired(true, "0")} UNION ALL ${expired(false, "nullif(_retention_ms, 0)")}) due
  ORDER BY due_ms LIMIT _limit;`,
});

export const FIND_ROUTINES = [FIND_ROOMS, LIST_ROOMS, RANK_ROOMS, FIND_UNREAD, EXPIRED_ROOMS];
