import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import { ChatClient } from "@postroom/client";
import { awaitNote } from "@postroom/server/restore-note";
import type { Preparation } from "@postroom/server/service";
import { StartupError } from "@postroom/shared/startup-error";
import { problemOf } from "@postroom/shared/system-error";
import { cannot } from "../../file-errors.js";
import { findManifest } from "./folder.js";
import { hashOfManifest } from "./manifest.js";
import { Restore } from "./restore.js";
import type { Choice } from "./selection.js";
import type { Run } from "./transfers.js";

/** How long the store may be away once the restore has begun. */
const PATIENCE_MS = 60_000;
const PROGRESS_LOG_MS = 5000;
/** The log has every problem, and the last words of the process have this many. */
const PROBLEMS_SHOWN_MAX = 10;

/** Restores a backup into a service that takes no calls yet. A store that has had this restore is left alone. */
export async function restoreBeforeServing(
  given: string,
  choice: Choice,
  preparation: Preparation,
): Promise<void> {
  const { address, token } = preparation;
  const chat = new ChatClient({ address, token, timeoutMs: PATIENCE_MS });
  const dir = resolve(given);
  try {
    await restoreOnce(chat, dir, choice, preparation);
  } catch (error) {
    const cause = problemOf(cannot(`read ${dir}`, error));
    throw new StartupError(`chat-store does not start, since its restore failed: ${cause}`);
  } finally {
    await chat.close();
  }
}

async function restoreOnce(
  chat: ChatClient,
  dir: string,
  choice: Choice,
  { log, signal, restoreNote }: Preparation,
): Promise<void> {
  const earlier = restoreNote && (await awaitNote(restoreNote, signal));
  const wanted = { dir, choice: JSON.stringify(choice) };
  const done =
    earlier?.finished && earlier.dir === dir && earlier.choice === wanted.choice ? earlier : undefined;
  // The flag may be left in a unit file long after its folder has gone.
  const backup = await findManifest(dir)
    .then(hashOfManifest)
    .catch((error: unknown) => done?.backup ?? Promise.reject(error));
  if (backup === done?.backup) return log.info({ dir }, "restored already");

  const problems: string[] = [];
  let loggedMs = performance.now();
  setMaxListeners(0, signal);
  const run: Run = {
    chat,
    call: { signal },
    dir,
    prefix: "",
    patienceMs: PATIENCE_MS,
    progress: {
      update(progress) {
        if (performance.now() - loggedMs < PROGRESS_LOG_MS) return;
        loggedMs = performance.now();
        log.info({ progress }, "restoring");
      },
      warn: (problem) => log.warn({ problem }, "not restored"),
    },
  };
  const pass = async (check: boolean): Promise<object> => {
    const onFailure = (problem: string): unknown =>
      problems.length < PROBLEMS_SHOWN_MAX && problems.push(problem);
    const counts = await new Restore(run, { ...choice, check, onFailure }).run();
    if (counts.failed === 0) return counts;
    throw new Error(["mend the cause, or give --skip or --skip-group", ...problems].join("\n"));
  };

  log.info({ dir }, "restoring");
  await pass(true);
  // A store that has rooms of its own can serve without the backup's, so a failure must not keep it from starting.
  const isEmpty = (await chat.listRooms({ pageSize: 1 }, run.call).next()).done;
  if (isEmpty) await restoreNote?.write({ ...wanted, backup, finished: false });
  const counts = await pass(false);
  await restoreNote?.write({ ...wanted, backup, finished: true });
  log.info({ dir, ...counts }, "restored");
}
