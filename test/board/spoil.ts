import { join } from "node:path";
import { open } from "lmdb";

/** Edits the embedded record of a board that is not running. */
export async function editEmbedded(root, key, value) {
  const db = open(join(root, "store.mdb"), { encoding: "binary", keyEncoding: "binary" });
  db.putSync(Buffer.from(key), Buffer.from(value));
  await db.close();
}

/** Overwrites a post of the default session with bytes that are no post. */
export async function spoilPost({ service, nats }, ordinal) {
  const key = `post.${String(ordinal).padStart(20, "0")}`;
  if (!nats) return editEmbedded(service.rows.store_root, `default/${key}`, "{junk");
  const bucket = await (await nats.connect()).jetstream().views.kv("postroom-board-default");
  await bucket.put(key, "{junk");
}
