/**
 * The seq of the message that has a key, or null. It asks for the first entry from that sender on, which only the
 * index of keys can give in order. Asked for an equal one, the planner may search the whole room by seq.
 */
export function seqOfKey(room: string, key: string, sender: string): string {
  return `(
    SELECT CASE WHEN m.sender = ${sender} THEN m.seq END FROM messages m
    WHERE m.room_id = ${room} AND m.key = ${key} AND m.key <> '' AND m.sender >= ${sender} ORDER BY m.sender LIMIT 1)`;
}

/** What takes the place of the key of the row `messages`, as `asErased` makes it. An erased row has that already. */
export function standIn(keySalt: string, createdMs: string): string {
  const hashed = `convert_to(coalesce(nullif(${keySalt}, 0), ${createdMs})::text, 'UTF8') || decode('00', 'hex') || convert_to(key, 'UTF8')
    || decode('00', 'hex') || convert_to(sender, 'UTF8')`;
  return `CASE WHEN key = '' OR sender = '' THEN key
    ELSE '!' || left(translate(encode(sha256(${hashed}), 'base64'), '+/', '-_'), 22) END`;
}
