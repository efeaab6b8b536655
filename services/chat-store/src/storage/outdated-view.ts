import { Refusal } from "@postroom/shared/refusal";

/** No read loses this many races in a row, unless its room is trimmed without a pause. */
const READS_MAX = 16;

/** A view was asked for what has been trimmed, destroyed or hidden since it was taken. A new view will do. */
export class OutdatedView extends Refusal {
  constructor(room: string, cause: "trimmed" | "destroyed" | "joined anew") {
    super("CHAT_RETRY", `the room was ${cause} while it was read`, { room });
  }
}

/** Runs `read`, which takes its own views and writes nothing, again whenever one of those is outdated. */
export async function rereading<Result>(read: () => Result | Promise<Result>): Promise<Result> {
  for (let reads = 1; ; reads++) {
    try {
      return await read();
    } catch (error) {
      if (!(error instanceof OutdatedView) || reads === READS_MAX) throw error;
    }
  }
}

export function unlessOutdated(error: unknown): undefined {
  if (error instanceof OutdatedView) return undefined;
  throw error;
}
