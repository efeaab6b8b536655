import { constants } from "node:fs";
import { basename, dirname } from "node:path";
import { FOLDER } from "./disk.js";
import { File } from "./file.js";

export const systemError = (code) => Object.assign(new Error(`${code}: simulated`), { code });

/** As much of node:fs as the store uses, for one process. `device` has the timing and the faults. */
export function nodeFs(disk, device, process) {
  const opened = new Map();
  let lastFd = 2;
  const fileAt = (path) => {
    const file = typeof path === "number" ? opened.get(path)?.file : disk.names.get(path);
    if (!file) throw systemError(typeof path === "number" ? "EBADF" : "ENOENT");
    return file;
  };
  /** The process can die just before or after a change, and the change can fail. */
  const changing =
    (change) =>
    (...args) => {
      process.diskCall();
      if (device.fails()) throw systemError("EIO");
      const result = change(...args);
      process.diskCall();
      return result;
    };
  const create = changing((path) => {
    fileAt(dirname(path));
    disk.rename([path, new File()]);
  });
  const beginFlush = (fd) => {
    const { path, file } = opened.get(fd);
    const flush = file === FOLDER ? { succeed: () => disk.flushFolder(path) } : file.beginFlush();
    return () => {
      process.diskCall();
      if (device.fails()) {
        flush.fail?.(device.random, device.sectorBytes);
        throw systemError("EIO");
      }
      if (!device.ignoredFlushes?.test(path)) flush.succeed();
      process.diskCall();
    };
  };
  const statOf = (file) => ({
    size: file.size ?? 0,
    blocks: Math.ceil(file.size / 512),
    nlink: [...disk.names.values()].filter((one) => one === file).length,
    isDirectory: () => file === FOLDER,
  });
  const write = changing((file, bytes, offset) => {
    const room = Math.max(0, file.size - offset) + device.freeBytes(disk);
    if (room === 0 && bytes.length > 0) throw systemError("ENOSPC");
    const fitting = Buffer.from(bytes.subarray(0, room));
    file.change({ offset, bytes: fitting });
    return fitting.length;
  });

  const fs = {
    constants,
    accessSync: fileAt,
    existsSync: (path) => disk.names.has(path),
    statSync: (path, options) =>
      options?.throwIfNoEntry === false && !disk.names.has(path) ? undefined : statOf(fileAt(path)),
    statfsSync: () => ({ blocks: 1, bsize: 1, bavail: device.freeBytes(disk) }),
    readdirSync: (folder) =>
      [...disk.names.keys()].filter((path) => dirname(path) === folder).map((path) => basename(path)),
    readFileSync: (path, encoding) =>
      encoding ? fileAt(path).bytes.toString(encoding) : Buffer.from(fileAt(path).bytes),
    openSync(path, flags) {
      const creates = typeof flags === "number" ? flags & constants.O_CREAT : /[wa]/.test(flags);
      if (creates && !disk.names.has(path)) create(path);
      else if (flags === "w") fileAt(path).change({ size: 0 });
      opened.set(++lastFd, { path, file: fileAt(path) });
      return lastFd;
    },
    closeSync: (fd) => void (fileAt(fd) && opened.delete(fd)),
    writeSync(fd, data, start, length, position) {
      if (fd === 2) return process.stderr.push(data);
      if (typeof data === "string") return write(fileAt(fd), Buffer.from(data), start);
      return write(fileAt(fd), data.subarray(start, length && start + length), position);
    },
    appendFileSync(path, data, { flush }) {
      const fd = fs.openSync(path, "a");
      for (let left = Buffer.from(data); left.length > 0; )
        left = left.subarray(write(fileAt(fd), left, fileAt(fd).size));
      if (flush) fs.fsyncSync(fd);
    },
    copyFileSync: (from, to) => fs.appendFileSync(to, fileAt(from).bytes, {}),
    ftruncateSync: changing((fd, size) => fileAt(fd).change({ size })),
    mkdirSync(path) {
      if (disk.names.has(path)) return;
      fs.mkdirSync(dirname(path));
      changing(() => disk.rename([path, FOLDER]))();
    },
    renameSync: changing((from, to) => disk.rename([to, fileAt(from)], [from])),
    rmSync: changing((path) => disk.names.has(path) && disk.rename([path])),
    fsyncSync(fd) {
      process.block(device.flushMs());
      beginFlush(fd)();
    },
    fdatasyncSync: (fd) => fs.fsyncSync(fd),
    fdatasync: (fd, done) => void process.inThread(device.flushMs(), beginFlush(fd)).then(() => done(), done),
  };

  const promised =
    (call) =>
    (...args) =>
      process.inThread(device.random.between(1, 20) / 100, () => call(...args));
  const promises = {
    rm: promised(fs.rmSync),
    readdir: promised(fs.readdirSync),
    stat: promised(fs.statSync),
    open: promised((path, flags) => {
      const fd = fs.openSync(path, flags);
      return { stat: promised(() => statOf(fileAt(fd))), close: promised(() => fs.closeSync(fd)) };
    }),
  };
  return { fs, promises };
}
