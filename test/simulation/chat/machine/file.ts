const NOTHING = Buffer.alloc(0);

/** A file's bytes as a reader sees them, and as they are on the disk. */
export class File {
  bytes = NOTHING;
  /** What LMDB keeps here, in place of bytes. */
  database;
  #durable = NOTHING;
  /** Each is `{ offset, bytes }`, or `{ size }` for a truncation. */
  #unflushed = [];

  static of(bytes, database) {
    const file = Object.assign(new File(), { bytes: Buffer.from(bytes), database });
    file.#durable = Buffer.from(bytes);
    return file;
  }

  get size() {
    return this.database?.size ?? this.bytes.length;
  }

  change(change) {
    this.bytes = changed(this.bytes, change);
    this.#unflushed.push(change);
  }

  /** A flush covers the changes that were made before it began. */
  beginFlush() {
    const covered = new Set(this.#unflushed);
    const end = (write) => {
      const ended = this.#unflushed.filter((change) => covered.has(change));
      this.#unflushed = this.#unflushed.filter((change) => !covered.has(change));
      this.#durable = write(ended);
    };
    return {
      succeed: () => end((changes) => changes.reduce(changed, this.#durable)),
      // Linux marks the pages clean, so readers go on seeing them and no later flush writes them.
      fail: (random, sectorBytes) =>
        end((changes) => {
          const writes = changes.filter(({ bytes }) => bytes);
          this.#unflushed.unshift(...changes.filter(({ bytes }) => !bytes));
          return partlyChanged(this.#durable, writes, random, sectorBytes);
        }),
    };
  }

  /** A file of its own, for a process that follows a killed one. */
  copy() {
    const file = Object.assign(File.of(this.#durable, this.database), { bytes: Buffer.from(this.bytes) });
    file.#unflushed = [...this.#unflushed];
    return file;
  }

  afterPowerCut(random, sectorBytes) {
    return File.of(partlyChanged(this.#durable, this.#unflushed, random, sectorBytes), this.database);
  }
}

/** It may reuse `before`. */
function changed(before, { offset, bytes, size = Math.max(before.length, offset + bytes.length) }) {
  const after = size === before.length ? before : Buffer.concat([before], size);
  bytes?.copy(after, offset);
  return after;
}

/** Each sector, and the size, is as it was after some number of the changes. So writes are lost, torn and reordered. */
function partlyChanged(durable, changes, random, sectorBytes) {
  if (changes.length === 0) return durable;
  const versions = [durable];
  for (const change of changes) versions.push(changed(Buffer.from(versions.at(-1)), change));
  const usual = random.pick(versions);
  const oddness = random.pick([0, 0.1, 0.9]);
  const result = Buffer.concat([usual], random.pick([usual, versions.at(-1), ...versions]).length);
  for (let start = 0; start < result.length; start += sectorBytes) {
    if (!random.chance(oddness)) continue;
    const sector = random.pick(versions).subarray(start, start + sectorBytes);
    result.fill(0, start, Math.min(start + sectorBytes, result.length));
    sector.copy(result, start);
  }
  return result;
}
