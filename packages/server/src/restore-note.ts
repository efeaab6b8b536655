import { setTimeout as delay } from "node:timers/promises";
import { isRefusal } from "@postroom/shared/refusal";
import { StartupError } from "@postroom/shared/startup-error";
import { printable } from "@postroom/shared/text";

const RETRY_MS = 100;

/** What a store keeps of the latest `serve --restore`. */
export interface RestoreNote {
  readonly dir: string;
  /** The hash of the backup's manifest. */
  readonly backup: string;
  /** The flags that chose among its rooms and groups. */
  readonly choice: string;
  readonly finished: boolean;
}

export interface RestoreNoteStore {
  read(): Promise<RestoreNote | undefined>;
  write(note: RestoreNote): Promise<void>;
}

/** Reads the note, and waits for a store that is away. */
export async function awaitNote(
  notes: RestoreNoteStore,
  signal: AbortSignal,
): Promise<RestoreNote | undefined> {
  for (; ; await delay(RETRY_MS, undefined, { signal })) {
    try {
      return await notes.read();
    } catch (error) {
      if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    }
  }
}

/** Throws if the store holds half a backup. A store that is away is asked until it answers, and `fail` is then told. */
export async function refuseIfHalfRestored(
  notes: RestoreNoteStore,
  signal: AbortSignal,
  fail: (error: Error) => void,
): Promise<void> {
  const check = (note: RestoreNote | undefined): void => {
    if (!note || note.finished) return;
    const problem = `this store holds only a part of the backup in ${note.dir}; serve it with --restore to finish`;
    throw new StartupError(printable(problem));
  };
  try {
    check(await notes.read());
  } catch (error) {
    if (!isRefusal(error, "STORE_UNAVAILABLE")) throw error;
    awaitNote(notes, signal)
      .then(check)
      .catch((late: Error) => signal.aborted || fail(late));
  }
}
