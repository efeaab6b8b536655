/** One follower's copy of one room, built from its events as an indexer would build it. */
export class FollowerCopy {
  /** Ids by seq. */
  held = new Map();
  /** [rule, problem] for each event that should not have come. */
  objections = [];
  #mayRepeat;
  #reachedSeq;
  /** The next room of the name goes on from a head that this follower may not have reached. */
  #mayJump = false;
  #trimmedSeq = 0;
  #deleted = new Set();
  /** The `createdMs` of the room that the last message was from. */
  #life = 0;

  constructor(mayRepeat, startsAfterSeq) {
    this.#reachedSeq = startsAfterSeq;
    this.#mayRepeat = mayRepeat;
  }

  message({ seq, id }, life) {
    if (life < this.#life || seq <= this.#trimmedSeq || this.#deleted.has(seq))
      this.objections.push(["brought back", `was sent ${id} after it was told that seq ${seq} is gone`]);
    if (life > this.#life && this.held.size > 0)
      this.objections.push(["namesake", `was sent ${id} with no word that the old room was destroyed`]);
    else if (seq <= this.#reachedSeq && !this.#mayRepeat)
      this.objections.push(["reordered", `was sent seq ${seq} after ${this.#reachedSeq}`]);
    this.#life = life;
    this.#reach(seq);
    this.held.set(seq, id);
  }

  deleted({ seq }) {
    this.#reach(seq);
    this.#deleted.add(seq);
    this.held.delete(seq);
  }

  trimmed({ seq }) {
    this.#trimmedSeq = Math.max(this.#trimmedSeq, seq);
    this.#reachedSeq = Math.max(this.#reachedSeq, seq);
    for (const heldSeq of this.held.keys()) if (heldSeq <= seq) this.held.delete(heldSeq);
  }

  destroyed() {
    this.#mayJump = true;
    this.held.clear();
  }

  left() {}

  damaged({ seq }) {
    this.objections.push(["audit", `was told of damage at seq ${seq}`]);
  }

  #reach(seq) {
    if (seq > this.#reachedSeq + 1 && !this.#mayJump)
      this.objections.push(["reordered", `went from seq ${this.#reachedSeq} to ${seq}`]);
    this.#mayJump = false;
    this.#reachedSeq = Math.max(this.#reachedSeq, seq);
  }
}
