import { EventEmitter, once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { quote } from "@postroom/shared/text";
import { warn } from "../../terminal/output.js";
import type { Place } from "../session.js";
import { hasNewHistory, Notices } from "./notices.js";
import { isInstalled, type Notifier, runNotifier } from "./notifier.js";

/** An agent falls silent unannounced, so the board is looked at this often even while it reports no change. */
const LOOK_EVERY_MS = 5000;
/** Changes that come within this time share one look. */
const GATHER_MS = 300;
/** The watch serves only to hear of changes. */
const NO_POSTS = { sinceMs: Number.MAX_SAFE_INTEGER };

/** Runs until it is interrupted or refused. It waits for a board that has gone away, however long that takes. */
export async function notify({ board, session, call: { signal } }: Place, notifier: Notifier): Promise<void> {
  const call = { signal, timeoutMs: Infinity };
  const changes = new EventEmitter();
  const place = { board, session, call };
  if (!isInstalled(notifier.file))
    warn(`There is no program ${quote(notifier.file)}, so nobody will be told until there is.`);

  async function tell(): Promise<never> {
    const notices = new Notices(place);
    for (let isFirst = true; ; isFirst = false) {
      const changed = once(changes, "change");
      for await (const notice of notices.look()) await runNotifier(notifier, notice, signal);
      if (isFirst) warn(`Watching session ${quote(session)}.`);
      await changed;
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
