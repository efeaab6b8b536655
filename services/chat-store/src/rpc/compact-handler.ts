import pLimit from "p-limit";
import { Compaction } from "../erase/compaction.js";
import { checkEraseAllowed } from "../rules/checks.js";
import type { Job } from "../storage/compactor.js";
import type { ChatHandlers, Context } from "./context.js";

const REPORT_MS = 250;

export function compactHandler({
  conf,
  host,
  storage,
  writer,
  departures,
  feed,
}: Context): ChatHandlers<"compact"> {
  // A run that began earlier may have passed a room before its latest erasure, so each call has a run of its own.
  const oneAtATime = pLimit(1);
  return {
    compact: {
      access: { level: "admin", scope: "handler" },
      async handle(_, call) {
        call.grant.requireEveryName();
        checkEraseAllowed(conf);
        const bytesBefore = await storage.compactor.storedBytes();
        let processedBytes = 0;
        let reportAtMs = 0;
        const frame = () => ({ ...compaction.progress, processedBytes, bytesBefore });
        /** The work does not wait for a caller that is slow to read. Such a caller gets fewer frames. */
        const report = async (): Promise<void> => {
          reportAtMs = Infinity;
          await call.send(frame());
          reportAtMs = performance.now() + REPORT_MS;
        };
        let reporting = Promise.resolve();
        const job: Job = {
          signal: call.signal,
          processed: (bytes) => {
            processedBytes += bytes;
          },
          turn: () => {
            if (performance.now() >= reportAtMs) reporting = report().catch(() => {});
            return call.turn("bulk");
          },
        };
        const compaction = new Compaction(storage, writer, departures, job, (markers) =>
          feed.releaseNames(markers),
        );
        await report();
        await oneAtATime(() => compaction.run());
        const bytesAfter = await storage.compactor.storedBytes();
        const rooms = compaction.progress.scrubbedRooms;
        host.log.info(
          { token: call.grant.name, rooms, bytes_before: bytesBefore, bytes_after: bytesAfter },
          "compacted the store",
        );
        await reporting;
        await call.send({ ...frame(), bytesAfter, done: true });
      },
    },
  };
}
