import { create } from "@bufbuild/protobuf";
import { Refusal } from "@postroom/shared/refusal";
import { pino } from "pino";
import { Registry } from "prom-client";
import { openBoard } from "../../../services/board/src/open.js";
import { SESSION } from "./broker.js";
import { FailingStore } from "./store.js";

const log = pino({ enabled: false });
const GRANT = { level: "admin", allows: () => true, covers: () => true };

/** One life of one board process, from its start to its crash. Calls go straight to its handlers. */
export class Replica {
  name;
  store;
  /** When it last said that its store was failing. It is Infinity while it does. */
  troubledMs = 0;
  #world;
  #board;
  #death = new AbortController();
  /** The functions that end the calls in progress. */
  #calls = new Set();

  static async start(world, broker, conf, name) {
    const replica = new Replica(world, name);
    const reportPart = (_, isDurable) => {
      replica.troubledMs = isDurable ? Math.min(replica.troubledMs, Date.now()) : Infinity;
    };
    const host = { log, metrics: new Registry(), health: { report() {}, reportPart }, fail: world.fail };
    replica.#board = await openBoard(conf, host, (_conf, _link, health) => {
      replica.store = new FailingStore(world, broker, replica, health);
      return replica.store;
    });
    return replica;
  }

  constructor(world, name) {
    this.#world = world;
    this.name = name;
  }

  get isAlive() {
    return !this.#death.signal.aborted;
  }

  /** Nothing more that it does reaches the broker or a caller. Closing it only stops its timers. */
  crash = () => {
    this.store.isCutOff = true;
    this.store.broker.stores.delete(this.store);
    this.#death.abort();
    for (const end of this.#calls) end({ refused: "CRASHED" });
    return this.#board.close();
  };

  /** Gives the `answer`, or why it was `refused`. Any other error fails the run. */
  call(rpc, fields, reader) {
    if (!this.isAlive) return Promise.resolve({ refused: "CRASHED" });
    const route = this.#board.routes.find(({ method }) => method.localName === rpc);
    const request = create(route.method.input, { session: SESSION, ...fields });
    const handle = async () => route.handle(request, this.#callOf(reader));
    return new Promise((end) => {
      this.#calls.add(end);
      handle()
        .then((answer) => end({ answer }))
        .catch((error) => {
          if (error instanceof Refusal) end({ refused: error.reason });
          else if (this.isAlive) this.#world.fail(error);
        })
        .finally(() => this.#calls.delete(end));
    });
  }

  /** What the server would give a handler, for a stream that waits for its `turn` and for its reader to `take` a frame. */
  #callOf(reader) {
    const { signal } = this.#death;
    const { random } = this.#world;
    return {
      signal,
      grant: GRANT,
      page: async (build) => build(),
      hold: async () => () => {},
      turn: () => reader.turn(),
      async sendNext(_lane, build) {
        const draft = await build(random.pick([500, 1e6]));
        signal.throwIfAborted();
        draft?.advance?.();
        if (draft?.reply) await reader.take(draft.reply);
      },
    };
  }
}
