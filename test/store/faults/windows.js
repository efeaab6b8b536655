// Has the process take itself for one on Windows, and refuses the calls on files that Windows refuses.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { resolve } from "node:path";
// It picks its binary by the platform.
import "lmdb";

Object.defineProperty(process, "platform", { value: "win32" });

function refuse(syscall) {
  throw Object.assign(new Error(`EPERM: operation not permitted, ${syscall}`), {
    code: "EPERM",
    errno: -1,
    syscall,
  });
}

function checkWritable(fd) {
  const [, flags] = /^flags:\s*(\d+)/m.exec(fs.readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"));
  if ((Number.parseInt(flags, 8) & (fs.constants.O_WRONLY | fs.constants.O_RDWR)) === 0) refuse("fsync");
}

const isMapped = (path) => fs.readFileSync("/proc/self/maps", "utf8").includes(` ${resolve(path)}\n`);

function isOpen(path) {
  return fs.readdirSync("/proc/self/fd").some((fd) => {
    try {
      return fs.readlinkSync(`/proc/self/fd/${fd}`) === resolve(path);
    } catch {
      return false;
    }
  });
}

function guard(owner, names, check) {
  for (const name of names) {
    const original = owner[name];
    owner[name] = function (...args) {
      check.apply(this, args);
      return original.apply(this, args);
    };
  }
}

const checkRename = (from, to) => (isMapped(from) || isMapped(to) || isOpen(to)) && refuse("rename");
const checkRemoval = (path) => isMapped(`${path}`) && refuse("unlink");
const handle = await fs.promises.open(process.execPath);
await handle.close();

guard(fs, ["fsync", "fsyncSync", "fdatasync", "fdatasyncSync"], checkWritable);
guard(Object.getPrototypeOf(handle), ["sync", "datasync"], function () {
  checkWritable(this.fd);
});
guard(fs, ["rename", "renameSync"], checkRename);
guard(fs.promises, ["rename"], checkRename);
guard(fs, ["rm", "rmSync", "unlink", "unlinkSync"], checkRemoval);
guard(fs.promises, ["rm", "unlink"], checkRemoval);
syncBuiltinESMExports();
