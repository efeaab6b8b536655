// The first flush after a compaction's new file has taken the name of the old one fails.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const { fsyncSync, renameSync } = fs;
const handle = await fs.promises.open(process.execPath);
const handles = Object.getPrototypeOf(handle);
await handle.close();

fs.renameSync = (from, to) => {
  renameSync(from, to);
  const { sync } = handles;
  fs.fsyncSync = handles.sync = () => {
    [fs.fsyncSync, handles.sync] = [fsyncSync, sync];
    syncBuiltinESMExports();
    throw Object.assign(new Error("a made-up fault"), { code: "EIO" });
  };
  syncBuiltinESMExports();
};
syncBuiltinESMExports();
