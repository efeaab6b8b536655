/** A session's share of the memory. */
export interface Tenant {
  /** The heap that its posts take, and that their outlines take. */
  readonly heldBytes: number;
  readonly outlineBytes: number;
  /** Lets go of its oldest posts, until `bytes` are freed or it has none that it can do without. */
  shedPosts(bytes: number): void;
  /** Lets go of its outlines too, unless they are in use. Its next use then reads the record again. */
  shedOutlines(): void;
}

/** Outlines cost a whole load to get back, so they go only when they leave less than an eighth for posts. */
const OUTLINES_SHARE = 7 / 8;
/** Shedding goes this far below the bound, so that the next post does not call for it again. */
const SLACK_SHARE = 1 / 64;

/** Keeps what all sessions hold in memory within view_bytes_max. */
export class ViewBudget {
  readonly #bytesMax: number;
  /** What each was last counted at, the one that has gone unused for longest first. */
  readonly #counted = new Map<Tenant, { held: number; outlines: number }>();
  #heldBytes = 0;
  #outlineBytes = 0;

  constructor(bytesMax: number) {
    this.#bytesMax = bytesMax;
  }

  get usedBytes(): number {
    return this.#heldBytes + this.#outlineBytes;
  }

  /** Counts a tenant that has been used or has changed, and makes room for it. */
  update(tenant: Tenant): void {
    this.remove(tenant);
    this.#count(tenant);
    if (this.usedBytes <= this.#bytesMax) return;
    for (const other of this.#counted.keys()) {
      if (other === tenant || this.#outlineBytes <= this.#bytesMax * OUTLINES_SHARE) break;
      other.shedOutlines();
      this.#count(other);
    }
    this.#shedPosts();
  }

  remove(tenant: Tenant): void {
    this.#subtract(tenant);
    this.#counted.delete(tenant);
  }

  /** The tenant that holds the most gives first, so a busy session does not cost a quiet one its posts. */
  #shedPosts(): void {
    const slack = this.#bytesMax * SLACK_SHARE;
    const givers = new Set([...this.#counted.keys()].filter(({ heldBytes }) => heldBytes > 0));
    while (givers.size > 0 && this.usedBytes > this.#bytesMax - slack) {
      const largest = [...givers].reduce((a, b) => (b.heldBytes > a.heldBytes ? b : a));
      const before = this.usedBytes;
      largest.shedPosts(Math.min(slack, largest.heldBytes / 4));
      this.#count(largest);
      if (this.usedBytes === before) givers.delete(largest);
    }
  }

  #count(tenant: Tenant): void {
    const { heldBytes: held, outlineBytes: outlines } = tenant;
    this.#subtract(tenant);
    this.#counted.set(tenant, { held, outlines });
    this.#heldBytes += held;
    this.#outlineBytes += outlines;
  }

  #subtract(tenant: Tenant): void {
    const counted = this.#counted.get(tenant);
    this.#heldBytes -= counted?.held ?? 0;
    this.#outlineBytes -= counted?.outlines ?? 0;
  }
}
