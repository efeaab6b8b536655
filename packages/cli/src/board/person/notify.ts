import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { quote } from "@postroom/shared/text";
import type { Command } from "commander";
import { isRunnable } from "../../runnable.js";
import { duration } from "../../terminal/format.js";
import { warn } from "../../terminal/output.js";
import type { Place } from "../session.js";
import { hasNewHistory, type Notice, Notices } from "./notices.js";
import { type Notifier, runNotifier } from "./notifier.js";
import { Retries } from "./retries.js";

/** An agent falls silent unannounced, so the board is looked at this often even while it reports no change. */
const LOOK_EVERY_MS = 5000;
/** Changes that come within this time share one look. */
const GATHER_MS = 300;
/** The watch serves only to hear of changes. */
const NO_POSTS = { sinceMs: Number.MAX_SAFE_INTEGER };

/** Runs until it is interrupted or refused. It waits for a board that has gone away, however long that takes. */
export async function notify(
  group: Command,
  { board, session, call: { signal } }: Place,
  notifier: Notifier,
): Promise<void> {
  const call = { signal, timeoutMs: Infinity };
  const changes = new EventEmitter();
  const notices = new Notices(group, { board, session, call });
  const retries = new Retries();
  // Its first run may be hours away, with nobody there to see it fail.
  if (!isRunnable(notifier.file))
    warn(`There is no program ${quote(notifier.file)}, so nobody will be told until there is.`);

  /** A run that fails may have told the person all the same, but twice is better than never. */
  async function run(notice: Notice): Promise<void> {
    const problem = await runNotifier(notifier, notice, signal);
    if (!problem) return;
    const pauseMs = retries.add(notice, performance.now());
    const sequel = pauseMs ? `is tried again in ${duration(pauseMs)}` : "is not tried again";
    warn(`${quote(notifier.file)} ${problem}, and ${sequel}. It was to tell: ${notice.summary}`);
  }

  /**
   * Tells what is new, or else tries one failed notice again. So old notices do not keep back new ones, and no run
   * comes between a retry and the look that says its need stands. False if there was nothing to do.
   */
  async function tellSome(): Promise<boolean> {
    let hasNews = false;
    for await (const notice of notices.look()) {
      hasNews = true;
      await run(notice);
    }
    if (hasNews) return true;
    const failed = retries.take(performance.now());
    if (failed && !notices.withdrawIfOver(failed)) await run(failed);
    return failed !== undefined;
  }

  async function tell(): Promise<never> {
    for (let isFirst = true; ; isFirst = false) {
      const changed = once(changes, "change");
      const wasBusy = await tellSome();
      if (isFirst) warn(`Watching session ${quote(session)}.`);
      if (!wasBusy) await changed;
      await delay(GATHER_MS);
    }
  }

  async function listen(): Promise<void> {
    for (;;) {
      try {
        for await (const _ of board.watch({ session, filter: NO_POSTS, withAgents: true }, call))
          changes.emit("change");
        return;
      } catch (error) {
        if (!hasNewHistory(error)) throw error;
        await delay(GATHER_MS);
      }
    }
  }

  const timer = setInterval(() => changes.emit("change"), LOOK_EVERY_MS);
  await Promise.race([tell(), listen()]).finally(() => clearInterval(timer));
}
