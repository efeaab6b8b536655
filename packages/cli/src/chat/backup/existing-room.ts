import { createHash } from "node:crypto";
import type { Landmark, Room } from "@postroom/client";
import { isRefusal, Refusal } from "@postroom/shared/refusal";
import type { RoomEntry } from "./manifest.js";
import { contentOf, splitLines } from "./stored-file.js";
import { piecesOf, type Run } from "./transfers.js";

/**
 * How the store stands to a room of a backup:
 * - absent: it has no room of that name, and has destroyed none since that one was made;
 * - destroyed: it has destroyed the room;
 * - reopened: likewise, and a later room has the name;
 * - same: it has the room, and their exports say the same;
 * - changed: it has the backup's history, and may have more, or other cursors or settings;
 * - other: it has another room, or an earlier state, or one that went another way.
 */
export type Standing = "absent" | "destroyed" | "reopened" | "same" | "changed" | "other";

/** The lines that a room may have in version 3, even if it has not changed since an earlier version was saved. */
const LINE_OF_VERSION_3 =
  /^(left|hidden|trimmed_key):|^meta:(members_only|opened|open_key|key_salt|key_digests)\t/;

/** It goes by the store alone, so a restore keeps no notes that a kill could leave wrong. */
export async function standingOf(run: Run, entry: RoomEntry): Promise<Standing> {
  const readSaved = (): Promise<Outline> => outline(contentOf(run.dir, entry.file));
  let room: Room;
  try {
    room = await run.chat.getRoom({ room: entry.room }, run.call);
  } catch (error) {
    if (!isRefusal(error, "ROOM_NOT_FOUND")) throw error;
    const destroyedMs = error.metadata.destroyed_ms;
    return destroyedMs && Number(destroyedMs) >= (await readSaved()).createdMs ? "destroyed" : "absent";
  }
  try {
    return await compare(run, room, await readSaved());
  } catch (error) {
    if (!isRefusal(error, "ROOM_NOT_FOUND", "INVALID_FIELD")) throw error;
    throw new Refusal("CHAT_RETRY", "the room was destroyed while it was compared with the backup");
  }
}

async function compare(
  run: Run,
  { name: room, createdMs, headSeq }: Room,
  saved: Outline,
): Promise<Standing> {
  const { chat, call } = run;
  if (createdMs !== saved.createdMs)
    return (await lastDestroyMs(run, room)) >= saved.createdMs ? "reopened" : "other";
  if (headSeq < saved.headSeq) return "other";
  try {
    await chat.fetch({ room, afterSeq: headSeq, limit: 1, landmark: saved.lastRow }, call);
  } catch (error) {
    if (isRefusal(error, "HISTORY_CHANGED")) return "other";
    throw error;
  }
  if (headSeq > saved.headSeq) return "changed";
  async function* exported(): AsyncGenerator<Buffer> {
    for await (const { chunk } of piecesOf(run, (own) => chat.exportRoom({ room }, own))) yield chunk;
  }
  const live = await outline(exported(), saved.version);
  return live.sha256 === saved.sha256 ? "same" : "changed";
}

/** An import of nothing can make no room, and its refusal says when the name was last destroyed. -1 is never. */
async function lastDestroyMs({ chat, call }: Run, room: string): Promise<number> {
  const refusal: unknown = await chat.importRoom({ room, chunks: [] }, call).catch((error: unknown) => error);
  if (!isRefusal(refusal, "ROOM_EXISTS")) throw refusal;
  return Number(refusal.metadata.destroyed_ms ?? -1);
}

interface Outline {
  readonly version: number;
  readonly createdMs: number;
  readonly headSeq: number;
  readonly lastRow: Landmark | undefined;
  /** Of the lines that `asVersion` of plane text has, but for the one that names the version. */
  readonly sha256: string;
}

async function outline(text: AsyncIterable<Buffer>, asVersion = Infinity): Promise<Outline> {
  let hash = createHash("sha256");
  const totals = new Map<string, number>();
  let lastRow: Landmark | undefined;
  for await (const line of splitLines(text)) {
    if (line === "meta:restart\t1") {
      [hash, lastRow] = [createHash("sha256"), undefined];
      continue;
    }
    const [, seq, epochMs] = /^q:\d+\tm\|(\d+)\|(\d+)\|/.exec(line) ?? [];
    if (seq) lastRow = { seq: Number(seq), epochMs: Number(epochMs) };
    const [, total, value] = /^(meta:format|meta:created|q:n)\t(\d+)$/.exec(line) ?? [];
    if (total) totals.set(total, Number(value));
    if (total !== "meta:format" && !(asVersion < 3 && LINE_OF_VERSION_3.test(line))) hash.update(`${line}\n`);
  }
  const [version = 1, createdMs = 0, headSeq = 0] = ["meta:format", "meta:created", "q:n"].map((total) =>
    totals.get(total),
  );
  return { version, createdMs, headSeq, lastRow, sha256: hash.digest("hex") };
}
