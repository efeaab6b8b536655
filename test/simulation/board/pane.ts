import assert from "node:assert/strict";
import { sleep } from "./clock.js";

const ATTEMPTS_MAX = 3;
/** After these the caller cannot tell whether its write was stored. */
const UNSURE = ["CRASHED", "OUTCOME_UNKNOWN", "STORE_UNAVAILABLE"];
const EXPECTED = [
  ...UNSURE,
  "LIMIT_REACHED",
  "CLAIM_HELD",
  "TASK_NOT_READY",
  "INVALID_FIELD",
  "HISTORY_CHANGED",
  "SEQ_OUT_OF_RANGE",
];

/** One caller, whose every call goes to a replica of chance. */
export class Pane {
  id;
  world;
  fleet;
  model;
  /** The ids of the tasks that it has been given, and may have lost since. */
  taken = [];
  /** The posts that were shown but not stored, each with the replica that has promised to store it. */
  promised = [];
  #serial = 0;

  constructor(id, { world, fleet, model }) {
    Object.assign(this, { id, world, fleet, model });
  }

  /** A text that no other call has. */
  unique() {
    return `#${this.id}-${++this.#serial}`;
  }

  /** Undefined if the call was refused. */
  async call(rpc, fields, replica = this.fleet.any()) {
    return (await this.#attempt(rpc, fields, replica)).answer;
  }

  /** Sends a request with a key, and may send it again while its outcome is unknown. */
  async callWithKey(rpc, fields) {
    const request = { idempotencyKey: this.unique(), ...fields };
    for (let attempts = 1; ; attempts++) {
      const { answer, refused } = await this.#attempt(rpc, request, this.fleet.any());
      if (!UNSURE.includes(refused) || attempts === ATTEMPTS_MAX) return answer;
      await sleep(this.world.random.below(100));
      this.world.note(this.id, "retry");
    }
  }

  async #attempt(rpc, fields, replica) {
    this.world.note(this.id, `call: ${rpc}`, { at: replica.name, ...fields });
    const { answer, refused } = await replica.call(rpc, { paneId: this.id, ...fields });
    this.world.note(this.id, refused ? `refused: ${refused}` : "answered", { rpc, ...answer });
    assert.ok(!refused || EXPECTED.includes(refused), `${rpc} was refused with ${refused}`);
    return { answer, refused };
  }
}
