import { setTimeout as delay } from "node:timers/promises";
import { type ChatClient, isRetryable } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import { startTimer } from "@postroom/shared/timer";
import type { Progress } from "../../terminal/progress.js";

/** Enough for the server to share its flushes among small rooms. */
export const ROOMS_AT_ONCE = 16;
const ATTEMPTS_MAX = 8;
const FIRST_PAUSE_MS = 50;

/** What a backup and a restore work with. */
export interface Run {
  readonly chat: ChatClient;
  readonly call: { readonly signal: AbortSignal };
  readonly dir: string;
  /** Only the rooms and groups under it are taken. */
  readonly prefix: string;
  /** How long the server may be away. */
  readonly patienceMs: number;
  /** Its `warn` says what is wrong with one room or group. The run goes on. */
  readonly progress: Pick<Progress, "update" | "warn">;
}

/** The client cannot repeat a transfer that broke half-way, or whose room was changed under it. This does. */
export async function repeating<Result>({ call }: Run, transfer: () => Promise<Result>): Promise<Result> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await transfer();
    } catch (error) {
      if (attempt === ATTEMPTS_MAX || !mayPass(error)) throw error;
      await delay(FIRST_PAUSE_MS * 2 ** attempt, undefined, call).catch(() => call.signal.throwIfAborted());
    }
  }
}

function mayPass(error: unknown): boolean {
  return isRetryable(error) || isRefusal(error, "CHAT_RETRY", "HISTORY_CHANGED");
}

/** Fails at once on a wrong address or token. */
export async function reachServer({ chat, call, prefix }: Run): Promise<void> {
  await chat.listRooms({ prefix, pageSize: 1 }, call).next();
}

/** An export may take any time, and would wait for ever for a server that has gone. Here no piece may take long. */
export async function* piecesOf<Piece>(
  { call, patienceMs }: Run,
  start: (call: Run["call"]) => AsyncIterable<Piece>,
): AsyncGenerator<Piece> {
  call.signal.throwIfAborted();
  const stop = new AbortController();
  const interrupt = (): void => stop.abort(call.signal.reason);
  const giveUp = (): void => stop.abort(new Error(`the server has sent nothing for ${patienceMs / 1000} s`));
  let stopTimer = startTimer(patienceMs, giveUp);
  call.signal.addEventListener("abort", interrupt);
  try {
    for await (const piece of start({ signal: stop.signal })) {
      stopTimer();
      yield piece;
      stopTimer = startTimer(patienceMs, giveUp);
    }
  } finally {
    stopTimer();
    call.signal.removeEventListener("abort", interrupt);
  }
}
