import type { StoredRecord } from "../../record-store.js";
import { flushingRoutine, inPage, routine } from "./routine.js";

export const READ_RECORDS = routine<StoredRecord>("read_records", {
  parameters: "_keys text[]",
  returns: "key text, revision bigint, value json",
  stable: true,
  body: "RETURN QUERY SELECT key, revision, value FROM records WHERE key = ANY (_keys);",
});

export const LIST_RECORDS = routine<StoredRecord>("list_records", {
  parameters: "_prefix text, _after text, _limit int",
  returns: "key text, revision bigint, value json",
  stable: true,
  body: `RETURN QUERY SELECT key, revision, value FROM records WHERE ${inPage("key")} ORDER BY key LIMIT _limit;`,
});

/** Its losses are the indexes of the writes that lost. All replicas lock in the order of the keys. */
export const WRITE_RECORDS = flushingRoutine<number[]>("write_records", {
  parameters: "_writes json",
  variables: "_write record; _lost int[] := '{}';",
  body: `
  FOR _write IN
    SELECT * FROM json_to_recordset(_writes) AS w (index int, key text, revision bigint, value json)
    ORDER BY key COLLATE "C", index
  LOOP
    IF _write.revision = 0 AND _write.value IS NULL THEN
      PERFORM WHERE NOT EXISTS (SELECT FROM records WHERE key = _write.key);
    ELSIF _write.revision = 0 THEN
      INSERT INTO records (key, value) VALUES (_write.key, _write.value) ON CONFLICT DO NOTHING;
    ELSIF _write.value IS NULL THEN
      DELETE FROM records WHERE key = _write.key AND revision = _write.revision;
    ELSE
      UPDATE records SET value = _write.value, revision = DEFAULT WHERE key = _write.key AND revision = _write.revision;
    END IF;
    IF NOT FOUND THEN _lost := _lost || _write.index; END IF;
  END LOOP;
  _losses := to_json(_lost);`,
});

export const RECORD_ROUTINES = [READ_RECORDS, LIST_RECORDS, WRITE_RECORDS];
