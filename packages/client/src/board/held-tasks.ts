import { setTimeout as delay } from "node:timers/promises";
import { BoardService } from "@postroom/contracts/board";
import type { Connection } from "../transport/connection.js";
import type { Lifetime } from "../transport/lifetime.js";

/** How long the board keeps a task for a client that has stopped looking at it. */
export const UNSEEN_MS = 40_000;
const LOOK_EVERY_MS = 10_000;
/** Time to turn from a replica that has frozen. It is also how long a look can keep the process running. */
const LOOK_TIMEOUT_MS = 20_000;

interface Holding {
  readonly session?: string;
  readonly project?: string;
  readonly paneId: string;
  readonly id: string;
}

/** Keeps the holders of tasks seen, by looking at each task in its holder's name until that no longer has it. */
export class HeldTasks {
  readonly #connection: Connection;
  readonly #stoppers = new Map<string, () => void>();

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  keep(holding: Holding): void {
    const key = keyOf(holding);
    const lifetime = this.#connection.lifetime();
    const stop = (): void => {
      lifetime.abort(undefined);
      lifetime.release();
      if (this.#stoppers.get(key) === stop) this.#stoppers.delete(key);
    };
    this.#stoppers.get(key)?.();
    this.#stoppers.set(key, stop);
    this.#lookWhileHeld(holding, lifetime).then(stop, stop);
  }

  /** What stops the looks at a task, if there are any. It does not stop those that a later `keep` starts. */
  stopperOf(holding: Holding): (() => void) | undefined {
    return this.#stoppers.get(keyOf(holding));
  }

  async #lookWhileHeld(holding: Holding, { signal }: Lifetime): Promise<void> {
    do await delay(LOOK_EVERY_MS, undefined, { signal, ref: false });
    while (await this.#mayBeHeld(holding, signal));
  }

  async #mayBeHeld({ session, project, paneId, id }: Holding, signal: AbortSignal): Promise<boolean> {
    const request = { session, project, paneId, ids: [id], brief: true };
    const options = { signal, timeoutMs: LOOK_TIMEOUT_MS };
    try {
      const { tasks } = await this.#connection.unary(BoardService.method.listTasks, request, options);
      return tasks[0]?.paneId === paneId;
    } catch {
      // A look that fails says nothing of the task.
      return true;
    }
  }
}

function keyOf({ session, project = "", paneId, id }: Holding): string {
  return JSON.stringify([session || "default", project, paneId, id]);
}
