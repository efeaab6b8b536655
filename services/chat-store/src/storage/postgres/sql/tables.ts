/**
 * The tables of format 3. Names are COLLATE "C", whose order no upgrade of the system changes. Columns that hold
 * users' text have no statistics, since those keep samples of it where no erasure reaches.
 */
export const TABLES = `
CREATE TABLE store (
  format text NOT NULL,
  indexed_through bigint NOT NULL DEFAULT 0
);
COMMENT ON TABLE store IS 'One row: the format, and the last commit that room_changes covers.';
INSERT INTO store (format) VALUES ('');

CREATE TABLE rooms (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  version bigint NOT NULL DEFAULT 0,
  created_ms bigint,
  head_seq bigint NOT NULL DEFAULT 0,
  head_epoch_ms bigint,
  first_seq bigint NOT NULL DEFAULT 1,
  last_message_ms bigint,
  body_bytes bigint,
  deleted_count bigint,
  silent_count bigint,
  cursor_count bigint,
  membership_changes bigint,
  bytes_cliff bigint,
  msgs_cliff bigint,
  metadata_bytes bigint,
  metadata_changes bigint,
  trimmed_bytes bigint,
  trimmed_deleted bigint,
  erased_count bigint,
  erased_bytes bigint,
  incarnation bigint,
  destroyed_ms bigint,
  erasures bigint,
  scrubbed bigint,
  swept_to_seq bigint NOT NULL DEFAULT 1,
  closed boolean,
  destroyed boolean,
  key_digests boolean,
  name text COLLATE "C" UNIQUE,
  keep_until timestamptz,
  waiting uuid[],
  turn_ends timestamptz
) WITH (fillfactor = 50);
CREATE INDEX rooms_to_sweep ON rooms (id) WHERE name IS NULL OR swept_to_seq < first_seq;
COMMENT ON TABLE rooms IS 'A room, or the marker of a destroyed one. A row with no name is being imported, or once keep_until has passed, removed.';
COMMENT ON COLUMN rooms.waiting IS 'The replicas that lost a race here. Only the first may write, until turn_ends.';

CREATE TABLE room_metadata (
  room_id bigint PRIMARY KEY,
  metadata bytea NOT NULL
);

CREATE TABLE messages (
  room_id bigint NOT NULL,
  seq bigint NOT NULL,
  epoch_ms bigint NOT NULL,
  replaces_seq bigint NOT NULL,
  body_crc32 bigint NOT NULL,
  kind smallint NOT NULL,
  silent boolean NOT NULL,
  deleted boolean NOT NULL DEFAULT false,
  sender text COLLATE "C" NOT NULL,
  key text COLLATE "C" NOT NULL,
  body bytea NOT NULL,
  PRIMARY KEY (room_id, seq)
);
CREATE UNIQUE INDEX messages_by_key ON messages (room_id, key, sender) WHERE key <> '';
CREATE INDEX messages_by_original ON messages (room_id, replaces_seq, seq) WHERE replaces_seq > 0;
COMMENT ON TABLE messages IS 'An erased message has no sender. Those before first_seq are trimmed, and about to go.';

CREATE TABLE deletions (
  room_id bigint NOT NULL,
  seq bigint NOT NULL,
  head_seq bigint NOT NULL,
  ordinal bigint NOT NULL,
  PRIMARY KEY (room_id, seq)
);
CREATE INDEX deletions_in_order ON deletions (room_id, head_seq, ordinal) WHERE head_seq > 0;
COMMENT ON TABLE deletions IS 'Each deleted message, with the head of its room at that moment.';

CREATE TABLE trimmed_keys (
  room_id bigint NOT NULL,
  seq bigint NOT NULL,
  stand_in text COLLATE "C" NOT NULL,
  PRIMARY KEY (room_id, stand_in)
);
COMMENT ON TABLE trimmed_keys IS 'Hashes of the idempotency keys of trimmed messages.';

CREATE TABLE tallies (
  room_id bigint NOT NULL,
  last_seq bigint NOT NULL,
  span integer NOT NULL,
  counted integer NOT NULL,
  deleted integer NOT NULL,
  sender text COLLATE "C" NOT NULL,
  PRIMARY KEY (room_id, span, sender, last_seq)
);
COMMENT ON TABLE tallies IS 'Counts over the span of seqs that ends at last_seq, for badges. No sender means all.';

CREATE TABLE members (
  room_id bigint NOT NULL,
  delivered_seq bigint NOT NULL,
  read_seq bigint NOT NULL,
  start_seq bigint,
  joined boolean NOT NULL,
  member text COLLATE "C" NOT NULL,
  devices json,
  PRIMARY KEY (room_id, member)
) WITH (fillfactor = 70);
COMMENT ON TABLE members IS 'The cursors.';

CREATE TABLE inboxes (
  member text COLLATE "C" NOT NULL,
  room text COLLATE "C" NOT NULL,
  PRIMARY KEY (member, room)
);
CREATE TABLE inbox_sizes (
  member text COLLATE "C" PRIMARY KEY,
  rooms bigint NOT NULL
);

CREATE SEQUENCE record_revisions;
CREATE TABLE records (
  key text COLLATE "C" PRIMARY KEY,
  revision bigint NOT NULL DEFAULT nextval('record_revisions'),
  value json NOT NULL
) WITH (fillfactor = 70);
COMMENT ON TABLE records IS 'Lists of devices, unfinished erasures, and the groups of the feed.';

CREATE TABLE commits (
  number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  id uuid NOT NULL DEFAULT gen_random_uuid(),
  made_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  losses json,
  news json DEFAULT '[]'
);
ALTER TABLE commits ALTER news SET STORAGE EXTERNAL;
COMMENT ON TABLE commits IS 'The flushes of the last minute, in the order in which they became visible.';
INSERT INTO commits DEFAULT VALUES;

CREATE TABLE room_changes (
  room text COLLATE "C" PRIMARY KEY,
  number bigint NOT NULL,
  version bigint NOT NULL
);
CREATE INDEX room_changes_in_order ON room_changes (number);
COMMENT ON TABLE room_changes IS 'The latest commit of each room, for the feed.';

ALTER TABLE messages ALTER sender SET STATISTICS 0, ALTER key SET STATISTICS 0, ALTER body SET STATISTICS 0;
ALTER TABLE room_metadata ALTER metadata SET STATISTICS 0;
ALTER TABLE tallies ALTER sender SET STATISTICS 0;
ALTER TABLE members ALTER member SET STATISTICS 0, ALTER devices SET STATISTICS 0;
ALTER TABLE inboxes ALTER member SET STATISTICS 0;
ALTER TABLE inbox_sizes ALTER member SET STATISTICS 0;
ALTER TABLE records ALTER key SET STATISTICS 0, ALTER value SET STATISTICS 0;
ALTER TABLE commits ALTER news SET STATISTICS 0;
`;

/** Each of these leads its key with room_id. */
export const ROOM_TABLES = ["messages", "deletions", "trimmed_keys", "tallies", "members", "room_metadata"];
export const ALL_TABLES = [
  ...ROOM_TABLES,
  ...["store", "rooms", "inboxes", "inbox_sizes", "records", "commits", "room_changes"],
];
