import { statfsSync } from "node:fs";

/** With less than this, a disk counts as full: a file system refuses writes a little before its last block. */
const FULL_BYTES = 256 * 1024;

/** What `df` shows as available. A file system that gives no sizes has no known limit. */
export function freeBytes(path: string): number {
  const { blocks, bavail, bsize } = statfsSync(path);
  return blocks === 0 ? Infinity : bavail * bsize;
}

export function isFull(path: string): boolean {
  return freeBytes(path) < FULL_BYTES;
}

export function noSpace(cause?: unknown): Error {
  return Object.assign(new Error("no space left on device", { cause }), { code: "ENOSPC" });
}
