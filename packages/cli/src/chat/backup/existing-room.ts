import { createHash } from "node:crypto";
import type { Landmark } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import type { RoomEntry } from "./manifest.js";
import { linesOf } from "./stored-file.js";
import { piecesOf, type Run } from "./transfers.js";

/**
 * How a room that the store has stands to its namesake in a backup:
 * - same: their exports are equal;
 * - changed: it has the backup's history, and may have more, or other cursors or settings;
 * - other: it is another room, or an earlier state, or went another way.
 */
export type Likeness = "same" | "changed" | "other";

/** It goes by the store alone, so a restore keeps no notes that a kill could leave wrong. */
export async function compareRoom(run: Run, entry: RoomEntry): Promise<Likeness> {
  const { chat, call } = run;
  const { room } = entry;
  const saved = await outline(run, entry);
  const { createdMs, headSeq } = await chat.getRoom({ room }, call);
  if (createdMs !== saved.createdMs || headSeq < saved.headSeq) return "other";
  try {
    await chat.fetch({ room, afterSeq: headSeq, limit: 1, landmark: saved.lastRow }, call);
  } catch (error) {
    if (isRefusal(error, "HISTORY_CHANGED")) return "other";
    throw error;
  }
  if (headSeq > saved.headSeq) return "changed";
  const hash = createHash("sha256");
  for await (const { chunk } of piecesOf(run, (own) => chat.exportRoom({ room }, own))) hash.update(chunk);
  return hash.digest("hex") === saved.sha256 ? "same" : "changed";
}

interface Outline {
  readonly createdMs: number | undefined;
  readonly headSeq: number;
  readonly lastRow: Landmark | undefined;
  /** Of the plane text. */
  readonly sha256: string;
}

async function outline({ dir }: Run, { file }: RoomEntry): Promise<Outline> {
  const hash = createHash("sha256");
  const totals = new Map<string, number>();
  let lastRow: Landmark | undefined;
  for await (const line of linesOf(dir, file)) {
    hash.update(`${line}\n`);
    const [, seq, epochMs] = /^q:\d+\tm\|(\d+)\|(\d+)\|/.exec(line) ?? [];
    if (seq) lastRow = { seq: Number(seq), epochMs: Number(epochMs) };
    const [, total, value] = /^(meta:created|q:n)\t(\d+)$/.exec(line) ?? [];
    if (total) totals.set(total, Number(value));
  }
  const [createdMs, headSeq = 0] = [totals.get("meta:created"), totals.get("q:n")];
  return { createdMs, headSeq, lastRow, sha256: hash.digest("hex") };
}
