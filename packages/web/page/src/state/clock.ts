import { signal } from "@preact/signals";

const TICK_MS = 5000;
let offsetMs = 0;

/** The server's time, in steps. Ages are taken from it, since a browser's own clock may be wrong. */
export const nowMs = signal(Date.now());
setInterval(tick, TICK_MS);

export function setServerTime(serverMs: number): void {
  offsetMs = serverMs - Date.now();
  if (Math.abs(serverMs - nowMs.peek()) > TICK_MS) tick();
}

function tick(): void {
  nowMs.value = Date.now() + offsetMs;
}
