// What Codex's events leave out about a conversation.

import { closeSync, openSync, readSync } from "node:fs";
import type { HookEvent } from "./event.js";

const UUID_V7 = /^([\da-f]{8})-([\da-f]{4})-7/;
const AGE_MS_MAX = 2 ** 32 - 1;
const HEAD_BYTES = 16_384;

/** Codex tells of a clear only at the next prompt. The new conversation's id has the time. 0 for any other id. */
export function ageMsOf(conversation: string): number {
  const [, high, low] = UUID_V7.exec(conversation) ?? [];
  return high ? Math.min(Math.max(Date.now() - Number.parseInt(high + low, 16), 0), AGE_MS_MAX) : 0;
}

/** Whether it is a run of `codex exec`, which only the start of its transcript shows. */
export function isCodexExec({ program, transcriptPath }: HookEvent): boolean {
  if (program !== "codex") return false;
  const head = Buffer.alloc(HEAD_BYTES);
  try {
    const file = openSync(transcriptPath, "r");
    readSync(file, head);
    closeSync(file);
  } catch {
    return false;
  }
  return head.includes('"source":"exec"');
}
