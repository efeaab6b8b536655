import { dirname } from "node:path";
import { File } from "./file.js";

export const FOLDER = Symbol("folder");

/** Files by their paths. A new, renamed or removed name lasts through a power cut only once its folder is flushed. */
export class Disk {
  names = new Map([["/", FOLDER]]);
  #durable = new Map(this.names);
  /** Each is a list of `[path, file]` that takes effect as one. A path with no file is removed. */
  #unflushed = [];

  get usedBytes() {
    return [...this.names.values()].reduce((sum, file) => sum + (file.size ?? 0), 0);
  }

  rename(...entries) {
    assign(this.names, entries);
    this.#unflushed.push(entries);
  }

  flushFolder(folder) {
    const isInside = ([[path]]) => dirname(path) === folder;
    assign(this.#durable, this.#unflushed.filter(isInside).flat());
    this.#unflushed = this.#unflushed.filter((entries) => !isInside(entries));
  }

  /** What the next process finds. It is a copy, since the killed one runs on to the end of its turn. */
  afterKill() {
    const copies = new Map();
    const copyOf = ([path, file]) => {
      if (!copies.has(file)) copies.set(file, file instanceof File ? file.copy() : file);
      return [path, copies.get(file)];
    };
    const disk = Object.assign(new Disk(), { names: new Map([...this.names].map(copyOf)) });
    disk.#durable = new Map([...this.#durable].map(copyOf));
    disk.#unflushed = this.#unflushed.map((entries) => entries.map(copyOf));
    return disk;
  }

  afterPowerCut(random, sectorBytes) {
    const names = new Map(this.#durable);
    assign(names, this.#unflushed.filter(() => random.chance(0.5)).flat());
    const disk = new Disk();
    for (const [path, file] of [...names].sort(([a], [b]) => a.length - b.length)) {
      if (!disk.names.has(dirname(path))) continue;
      disk.names.set(path, file === FOLDER ? file : file.afterPowerCut(random, sectorBytes));
    }
    disk.#durable = new Map(disk.names);
    return disk;
  }

  /** All that someone who has the disk could read, by path. */
  *contents() {
    for (const [path, file] of this.names)
      for (const bytes of file.database?.pages ?? [file.bytes]) if (bytes) yield { path, bytes };
  }
}

function assign(names, entries) {
  for (const [path, file] of entries) file ? names.set(path, file) : names.delete(path);
}
