import type { Point } from "../storage/change-log.js";
import type { Signal } from "./signal.js";

const SHAPE = /^\d+ (\d+) (\d+) (\d+) (\d+) (\d+) ([\w+/=]*) (.+)$/s;

/**
 * A signal as the payload of a NOTIFY, with a point that is past its room's version. The longest has about 6,200 of
 * the 8,000 bytes that are allowed. `index` keeps PostgreSQL from folding the equal signals of a batch into one.
 */
export function payloadOf(signal: Signal, point: Point, index: number): string {
  const { incarnation, version, headSeq, membershipChanges, encoded, room } = signal;
  const base64 = Buffer.from(encoded).toString("base64");
  return `${index} ${point} ${incarnation} ${version} ${headSeq} ${membershipChanges} ${base64} ${room}`;
}

export function parsePayload(payload: string): { signal: Signal; point: Point } | undefined {
  const [, point, incarnation, version, headSeq, changes, base64 = "", room] = SHAPE.exec(payload) ?? [];
  if (!room) return undefined;
  const signal = {
    room,
    incarnation: Number(incarnation),
    version: Number(version),
    headSeq: Number(headSeq),
    membershipChanges: Number(changes),
    // A copy, since a small Buffer keeps a whole pool of them in memory.
    encoded: new Uint8Array(Buffer.from(base64, "base64")),
  };
  return { signal, point: Number(point) };
}
