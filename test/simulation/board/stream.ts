/** About what a broker adds to each message. */
const OVERHEAD_BYTES = 100;

const bytesOf = ({ key, value }) => key.length + value.length + OVERHEAD_BYTES;
const isTask = ({ key }) => key.startsWith("task.");

/** One session's entries as a broker keeps them: numbered, the newest of each key, within an age and a size. */
export class Stream {
  #conf;
  #observer;
  /** By key, oldest first. */
  #messages = new Map();
  #hasHadTasks = false;
  lastSeq = 0;
  bytes = 0;
  /** Rises when the stream is removed, after which seqs start again. */
  generation = 0;
  /** These two outlast a removal. */
  head = 0;
  deletion;

  /** `observer` hears of each entry that is `stored` or `dropped`, and when the stream is `removed`. */
  constructor(conf, observer) {
    this.#conf = conf;
    this.#observer = observer;
  }

  /** Oldest first. */
  messages(prefix = "") {
    if (!this.#hasHadTasks) this.#dropExpired();
    return [...this.#messages.values()].filter(({ key }) => key.startsWith(prefix));
  }

  get firstSeq() {
    return this.messages()[0]?.seq ?? this.lastSeq + 1;
  }

  add(entry) {
    if (!this.#hasHadTasks) this.#dropExpired();
    const message = { ...entry, seq: ++this.lastSeq, storedMs: Date.now() };
    this.#take(entry.key);
    this.#messages.set(entry.key, message);
    this.bytes += bytesOf(message);
    this.#hasHadTasks ||= isTask(entry);
    this.head = Math.max(this.head, JSON.parse(entry.value).head);
    this.#observer?.stored(message);
    this.#dropWhile(() => this.bytes > this.#conf.retention_bytes_max);
  }

  sweep() {
    this.#dropExpired();
    if (this.lastSeq > 0 && this.bytes === 0) this.remove();
  }

  remove() {
    this.#messages.clear();
    this.#hasHadTasks = false;
    this.lastSeq = 0;
    this.bytes = 0;
    this.generation++;
    this.#observer?.removed();
  }

  /** A task's entry waits for its renewal, and holds back those after it. */
  #dropExpired() {
    const beforeMs = Date.now() - this.#conf.retention_seconds * 1000;
    this.#dropWhile((oldest) => oldest.storedMs < beforeMs && (!isTask(oldest) || oldest.deleted));
  }

  #dropWhile(mustGo) {
    for (const oldest of this.#messages.values()) {
      if (!mustGo(oldest)) return;
      this.#take(oldest.key);
      this.#observer?.dropped(oldest);
    }
  }

  #take(key) {
    const message = this.#messages.get(key);
    if (message) this.bytes -= bytesOf(message);
    this.#messages.delete(key);
  }
}
