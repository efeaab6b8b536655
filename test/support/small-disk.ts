import { closeSync, openSync, rmSync, statfsSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Child } from "./child.js";

export const [KIB, MIB] = [1024, 1024 * 1024];

/**
 * A real file system of `bytes`, which can be filled. It is mounted in a namespace of its own and reached through the
 * process that holds it, so no mount outlives the test.
 */
export async function smallDisk(scope, bytes) {
  const mountPoint = scope.tempDir();
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const script = `mount -t tmpfs -o size=${bytes} tmpfs "$0" && echo mounted && exec cat`;
  const holder = new Child(scope, "unshare", [...asRoot, "--mount", "sh", "-c", script, mountPoint]);
  await holder.printed(/^mounted$/m);
  const path = `/proc/${holder.process.pid}/root${mountPoint}`;
  const filler = join(path, "filler");
  const freeBytes = () => {
    const { bavail, bsize } = statfsSync(path);
    return bavail * bsize;
  };
  const clear = () => rmSync(filler, { force: true });
  const leave = (left) => {
    clear();
    const fd = openSync(filler, "w");
    writeSync(fd, Buffer.alloc(freeBytes() - left));
    closeSync(fd);
  };
  return { path, root: join(path, "data"), freeBytes, leave, clear };
}
