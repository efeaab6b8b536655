// Leaves 5 MiB on the disk FILLED_DISK just as a compaction starts to copy.
import { appendFileSync, statfsSync } from "node:fs";
import { FileCopy } from "@postroom/chat-store/storage/embedded/file-copy";

const { run } = FileCopy.prototype;
FileCopy.prototype.run = function (...args) {
  const { bavail, bsize } = statfsSync(process.env.FILLED_DISK);
  appendFileSync(
    `${process.env.FILLED_DISK}/filler`,
    Buffer.alloc(Math.max(0, bavail * bsize - 5 * 2 ** 20)),
  );
  return run.apply(this, args);
};
