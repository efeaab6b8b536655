import { ACTIVITY } from "./counters.js";
import { isNotHidden } from "./names.js";
import { type CommitRow, flushingRoutine, lock, routine, UNFLUSHED } from "./routine.js";

export const COMMITS_PER_READ = 256;

/** What a commit did to one room. A check has none. */
export type News =
  | [
      room: string,
      version: number,
      headSeq: number,
      erasures: number,
      moved: string[] | null,
      joined: readonly string[],
    ]
  | null;

export const LATEST_COMMIT = routine<CommitRow>("latest_commit", {
  returns: "number bigint, id uuid",
  stable: true,
  body: "RETURN QUERY SELECT number, id FROM commits ORDER BY number DESC LIMIT 1;",
});

/** A write of nothing. Once it is answered, so is all before it. */
export const FLUSH = flushingRoutine<never>("flush", { body: "NULL;" });

/** News that is no longer kept is null. */
export type CommitNews = CommitRow & { readonly news: News[] | null };

/** The commits after one. */
export const READ_NEWS = routine<CommitNews>("read_news", {
  parameters: "_after bigint",
  returns: "number bigint, id uuid, news json",
  stable: true,
  body: `
  IF (_after = _seen AND _seen > 0) OR EXISTS (SELECT FROM commits WHERE number = _after) THEN
    RETURN QUERY SELECT number, id, news FROM commits WHERE number > _after ORDER BY number LIMIT ${COMMITS_PER_READ};
  ELSE
    RETURN QUERY SELECT number, id, NULL::json FROM commits ORDER BY number DESC LIMIT 1;
  END IF;`,
});

/**
 * Takes the next commits into room_changes, and gives the last that it covers. Done apart from the commits, it
 * writes a busy room once for many of them.
 */
export const INDEX_CHANGES = routine<{ through: number }>("index_changes", {
  returns: "through bigint",
  variables: "_after bigint; _through bigint;",
  body: `
  ${UNFLUSHED} ${lock("index")}
  SELECT indexed_through INTO _after FROM store;
  SELECT max(number) INTO _through
  FROM (SELECT number FROM commits WHERE number > _after ORDER BY number LIMIT ${COMMITS_PER_READ}) page;
  IF _through IS NOT NULL THEN
    INSERT INTO room_changes (room, number, version, age)
    SELECT *, (SELECT CASE WHEN cursor_count > 0 THEN -${ACTIVITY} END FROM rooms WHERE name = room) FROM (
      SELECT item ->> 0 AS room, max(number), max((item -> 1)::bigint) FROM commits, jsonb_array_elements(news::jsonb) item
      WHERE number > _after AND number <= _through AND jsonb_typeof(item) = 'array' GROUP BY 1
    ) changed WHERE ${isNotHidden("room")}
    ON CONFLICT (room) DO UPDATE SET (number, version, age) = (excluded.number, excluded.version, excluded.age);
    UPDATE store SET indexed_through = _through;
  END IF;
  RETURN QUERY SELECT coalesce(_through, _after);`,
});

export const CHANGED_ROOMS = routine<{ room: string; number: number; version: number }>("changed_rooms", {
  parameters: "_after bigint, _through bigint, _limit int",
  returns: "room text, number bigint, version bigint",
  stable: true,
  body: `
  RETURN QUERY SELECT room, number, version FROM room_changes WHERE number > _after AND number <= _through
  ORDER BY number FETCH FIRST (_limit) ROWS WITH TIES;`,
});

/**
 * Removes the commits from before the last minute, which is how long a replica may lag or a write be sent again. The
 * last of those stays, since it is the latest that a replica can have seen in a store that was idle.
 */
export const PRUNE_COMMITS = routine("prune_commits", {
  returns: "number bigint",
  body: `
  ${UNFLUSHED} ${lock("index")}
  DELETE FROM commits WHERE number < (
    SELECT max(number) FROM commits
    WHERE made_at < clock_timestamp() - interval '1 minute' AND number <= (SELECT indexed_through FROM store));`,
});

/** News names members. A replica that had not read it yet reads its rooms afresh. */
export const FORGET_NEWS = routine("forget_news", {
  parameters: "_through bigint",
  returns: "number bigint",
  body: `${UNFLUSHED} ${lock("index")} UPDATE commits SET news = NULL WHERE number <= _through AND news::text <> '[]';`,
});

export const COMMIT_ROUTINES = [
  LATEST_COMMIT,
  FLUSH,
  READ_NEWS,
  INDEX_CHANGES,
  CHANGED_ROOMS,
  PRUNE_COMMITS,
  FORGET_NEWS,
];
