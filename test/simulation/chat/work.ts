// The random calls. They look at the model, so that most of them succeed.

import { NO_LINKS } from "../../chat/model-log.js";

export const MEMBERS = ["ann", "bob", "zoë"];
export const DEVICES = ["phone", "laptop"];
/** It joins rooms, never leaves, and follows its inbox. */
export const READER = "reader";
/** Each body of a message that is no reaction begins with this and the id of its append. */
export const BODY_MARK = "\u00a7body ";

const WEIGHTS = {
  append: 45,
  retry: 5,
  deleteMessage: 6,
  eraseMessages: 5,
  trimRoom: 3,
  ack: 10,
  joinRoom: 6,
  leaveRoom: 2,
  updateMember: 2,
  updateRoom: 2,
  closeRoom: 1,
  destroyRoom: 1,
};

export class Work {
  #random;
  #appends = new Map();
  #lastId = 0;

  constructor(random) {
    this.#random = random;
  }

  /** A call that writes to a room, as `{ rpc, request }`. */
  write({ room, model }) {
    const random = this.#random;
    const call = (rpc, fields) => ({ rpc, request: { room, ...fields } });
    const member = random.pick(MEMBERS);
    const seq = () => this.#seq(model);
    if (model.isDestroyed && random.chance(0.8))
      return call("openRoom", { members: random.pick([[], [READER], [READER, ...MEMBERS]]) });
    if (model.closed && random.chance(0.5)) return call("reopenRoom");
    if (!model.cursors.get(READER)?.joined && random.chance(0.3)) return call("joinRoom", { member: READER });
    const rpc = random.weighted(WEIGHTS);
    if (rpc === "retry" && this.#appends.has(room))
      return call("append", random.pick(this.#appends.get(room)));
    if (rpc === "append" || rpc === "retry") return this.append({ room, model });
    const fields = {
      deleteMessage: () => ({ seq: seq() }),
      eraseMessages: () => ({ seqs: [seq(), seq()] }),
      trimRoom: () => ({ throughSeq: random.between(1, seq()) }),
      ack: () => ({
        member,
        device: random.pick(["", ...DEVICES]),
        deliveredSeq: seq(),
        readSeq: random.pick([0, seq()]),
      }),
      joinRoom: () => ({ member, fromNow: random.chance(0.3) }),
      leaveRoom: () => ({ member }),
      updateMember: () => ({ member, muted: random.chance(0.5), metadata: random.bytes(2) }),
      updateRoom: () => ({ metadata: random.bytes(3) }),
    };
    return call(rpc, fields[rpc]?.());
  }

  append({ room, model }) {
    const random = this.#random;
    const id = ++this.#lastId;
    const link = random.weighted({ none: 6, replacesSeq: 1, parentSeq: 1, reactsToSeq: 1 });
    const target = model.messages[this.#seq(model) - 1];
    const filler = Buffer.alloc(random.pick([0, 20, 20, 200, 1500]), random.bytes(7));
    const request = {
      ...{ room, id, kind: 1, ...NO_LINKS, silent: random.chance(0.1) },
      sender: link === "replacesSeq" && target ? target.sender : random.pick(MEMBERS),
      body: Buffer.concat([Buffer.from(`${BODY_MARK}${id};`), filler]),
      mentions: random.chance(0.2) ? [random.pick(MEMBERS)] : [],
      idempotencyKey: random.pick(["", `rising-${1000 + id}`, random.bytes(4).toString("hex")]),
      ...(link !== "none" && target && { [link]: target.seq }),
    };
    if (request.reactsToSeq)
      Object.assign(request, { body: Buffer.from(random.pick(["+", "👍"])), mentions: [] });
    if (request.idempotencyKey)
      this.#appends.set(room, [...(this.#appends.get(room) ?? []).slice(-4), request]);
    return { rpc: "append", request };
  }

  /** The fields of a Fetch. */
  page(model) {
    const random = this.#random;
    return {
      ...{ sinceMs: 0, untilMs: 0, limit: random.between(1, 9), newestFirst: random.chance(0.5) },
      afterSeq: random.pick([0, 0, this.#seq(model)]),
      beforeSeq: random.pick([0, 0, this.#seq(model)]),
      parentSeq: random.pick([0, 0, 0, this.#seq(model)]),
      skipDeleted: false,
      timeline: random.chance(0.5),
      asMember: random.pick([undefined, ...MEMBERS]),
    };
  }

  /** Now and then it is trimmed, or past the head. */
  #seq({ firstSeq, messages }) {
    if (firstSeq > messages.length || this.#random.chance(0.1))
      return this.#random.between(1, messages.length + 1);
    return this.#random.between(firstSeq, messages.length);
  }
}
