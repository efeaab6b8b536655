const PLENTY_BYTES = 2 ** 40;

/** How a run's disk behaves: its speed, the unit in which it tears, and the faults that it has just now. */
export class Device {
  /** The size of the disk, while it is small. */
  capacityBytes = PLENTY_BYTES;
  /** The share of changes and flushes that fail. */
  errorRate = 0;
  #flushMsMax;
  #transactionMsMax;

  /** A flush of a path that fits `ignoredFlushes` does nothing. */
  constructor(random, ignoredFlushes) {
    Object.assign(this, { random, ignoredFlushes, sectorBytes: random.pick([64, 512, 512, 4096]) });
    this.#flushMsMax = random.pick([0.5, 4]);
    this.#transactionMsMax = random.pick([0.5, 4, 20]);
  }

  get isFaulty() {
    return this.errorRate > 0 || this.capacityBytes < PLENTY_BYTES;
  }

  mend() {
    Object.assign(this, { errorRate: 0, capacityBytes: PLENTY_BYTES });
  }

  fails() {
    return this.errorRate > 0 && this.random.chance(this.errorRate);
  }

  freeBytes(disk) {
    return Math.max(0, this.capacityBytes - disk.usedBytes);
  }

  flushMs() {
    return (this.#flushMsMax * this.random.between(1, 10)) / 10;
  }

  transactionMs() {
    return (this.#transactionMsMax * this.random.between(1, 10)) / 10;
  }
}
