import { systemError } from "./node-fs.js";

/**
 * What one LMDB file holds. A transaction makes a new one. `entries` are sorted by `order`, which is their key as
 * text. `pages` has all that was ever written, since LMDB wipes nothing.
 */
const EMPTY = { entries: [], pages: [], size: 8192 };

/**
 * Stands in for the `lmdb` package. LMDB's own promise is taken on trust: a transaction is whole and durable, or
 * absent. It can be slow, fail, or be stored just before a crash that nobody hears of it.
 */
export function lmdb(disk, device, process, fs) {
  return {
    open(path) {
      fs.closeSync(fs.openSync(path, "a"));
      const file = disk.names.get(path);
      file.database ??= EMPTY;
      let isClosed = false;
      let batch;
      let lastWrite;
      let writing = 0;
      const entries = () => {
        if (isClosed) throw new Error("Can not read from a closed database");
        return file.database.entries;
      };
      const get = (key) => {
        const order = key.toString("latin1");
        const entry = entries()[indexOf(entries(), order)];
        return entry?.order === order ? Buffer.from(entry.value) : undefined;
      };
      const commit = (changes) => {
        const after = withChanges(file.database, changes);
        process.diskCall();
        if (device.fails("transaction") || after.size - file.size > device.freeBytes(disk))
          throw Object.assign(new Error("Commit failed"), {
            commitError: Promise.reject(systemError("EIO")),
          });
        file.database = after;
        process.diskCall();
      };
      const transact = (changes) => {
        entries();
        writing++;
        lastWrite = Promise.allSettled([lastWrite])
          .then(() => process.inThread(device.transactionMs(), () => commit(changes)))
          .finally(() => writing--);
        return lastWrite;
      };
      const write = (change) => (batch ? batch.push(change) : transact([change]));
      return {
        path,
        get,
        getBinaryFast: get,
        doesExist: (key) => get(key) !== undefined,
        getRange: (range) =>
          within(entries(), range).map(({ key, value }) => ({
            key: Buffer.from(key),
            value: Buffer.from(value),
          })),
        getKeys: (range) => within(entries(), range).map(({ key }) => Buffer.from(key)),
        getKeysCount: (range) => within(entries(), range).length,
        put: (key, value) => write({ key: Buffer.from(key), value: Buffer.from(value) }),
        remove: (key) => write({ key: Buffer.from(key) }),
        batch(steps) {
          const changes = [];
          batch = changes;
          steps();
          batch = undefined;
          return transact(changes);
        },
        async close() {
          if (writing > 0) await Promise.allSettled([lastWrite]);
          isClosed = true;
        },
        resetReadTxn() {},
        useReadTransaction: () => ({ done() {} }),
        readerCheck() {},
        readerList: () => "",
      };
    },
  };
}

export function withChanges(database = EMPTY, changes) {
  const entries = [...database.entries];
  for (const { key, value } of changes) {
    const order = key.toString("latin1");
    const at = indexOf(entries, order);
    entries.splice(at, entries[at]?.order === order ? 1 : 0, ...(value ? [{ order, key, value }] : []));
  }
  const page = Buffer.concat(changes.flatMap(({ key, value }) => (value ? [key, value] : [])));
  return { entries, pages: [...database.pages, page], size: database.size + page.length };
}

export function within(entries, { start, end, limit, reverse, exclusiveStart, inclusiveEnd }) {
  const at = (key, isPast) => key && indexOf(entries, key.toString("latin1") + (isPast ? "\0" : ""));
  const found = reverse
    ? entries.slice(at(end, !inclusiveEnd), at(start, !exclusiveStart)).reverse()
    : entries.slice(at(start, exclusiveStart), at(end, inclusiveEnd));
  return found.slice(0, limit);
}

/** Of the first entry that is not before `order`. */
function indexOf(entries, order) {
  let [low, high] = [0, entries.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (entries[middle].order < order) low = middle + 1;
    else high = middle;
  }
  return low;
}
