import { ChatClient } from "@postroom/client";
import { isRefusal } from "@postroom/shared/refusal";
import pLimit from "p-limit";
import { until } from "../../support.js";
import { Callers, isOutage, PERSISTENT, soon } from "../callers.js";
import { Random } from "../random.js";
import {
  ACKERS,
  acker,
  keylessWriter,
  MOVERS,
  mover,
  newMessage,
  recordAck,
  recordAppend,
  retryingWriter,
  subscriber,
} from "./actors.js";
import { ChatHistory, idOf } from "./history.js";
import { RoomSeries } from "./room-series.js";
import { chunkSent } from "./uplink.js";

const MIB = 1024 * 1024;
export const BUDGET = { msgs: 500, bytes: 4 * MIB };
/** The largest body that the shipped conf allows. */
export const LARGE_BYTES = MIB;
/** Only a large body is sent to the database in chunks of this size. */
const LARGE_CHUNK_BYTES = 32 * 1024;

/** The first fills by count and the second by bytes. */
const SHAPES = [
  { prefix: "chatter", bodySizes: [16, 100, 1000], burstMax: 12, pauseMsMax: 150 },
  {
    prefix: "files",
    bodySizes: [16, 5000, 5000, 70_000, 70_000, 300_000, LARGE_BYTES],
    burstMax: 1,
    pauseMsMax: 1500,
  },
];
const ROOMS_READ_AT_ONCE = 8;
const INBOXES = ["inbox 0", "inbox 1"];
/** Appends that show the store to be working. */
const PROGRESS_APPENDS = 60;

/** Concurrent writers, ackers and subscribers on all replicas, and the history of what they see. */
export class ChatWorkload {
  history = new ChatHistory(BUDGET);
  #seed;
  #replicas;
  #clients;
  /** One client for each replica alone. */
  #readers;
  #series;
  /** A room for the large bodies of each fault. */
  #largeSeries;
  #probeRandom;
  #callers;
  #proxies;

  constructor(scope, seed, { chats: replicas, uplinks }) {
    this.#proxies = uplinks.flat();
    this.#seed = seed;
    this.#probeRandom = new Random(seed, "probes");
    this.#replicas = replicas;
    const addresses = replicas.map(({ address }) => address);
    this.#clients = [addresses, addresses.toReversed()].map(
      (address) => new ChatClient({ address, ...PERSISTENT }),
    );
    this.#readers = addresses.map((address) => new ChatClient({ address, ...PERSISTENT }));
    this.#series = SHAPES.map((shape) => new RoomSeries(this.#clients[0], INBOXES, shape));
    this.#largeSeries = new RoomSeries(this.#clients[0], INBOXES, {
      prefix: "large",
      bodySizes: [LARGE_BYTES],
    });
    scope.defer(() => Promise.all([...this.#clients, ...this.#readers].map((client) => client.close())));
    this.#callers = new Callers(scope);
  }

  async start() {
    for (const series of this.#series) await series.moveOn(undefined);
    for (const [index, client] of this.#clients.entries()) {
      this.#callers.guard(this.#followInbox(client, INBOXES[index]), INBOXES[index]);
      for (const series of this.#series) {
        for (const actor of [retryingWriter, keylessWriter, acker, mover, subscriber]) {
          const random = new Random(this.#seed, `${actor.name} ${series.prefix} ${index}`);
          const step = actor({ history: this.history, replicas: this.#replicas, random, client }, series);
          this.#callers.repeat(step, actor.name);
        }
      }
    }
  }

  /** Waits until a good many appends that began after this call are acknowledged. */
  progress() {
    const { appends } = this.history;
    const [from, now] = [appends.length, this.history.tick()];
    const fresh = ({ start, outcome }) => start > now && outcome === "stored";
    return this.#callers.until(
      "appends go on",
      () => appends.slice(from).filter(fresh).length >= PROGRESS_APPENDS,
    );
  }

  /** Starts to append large bodies through both replicas, and returns while one is on its way to the database. */
  async sendLargeBodies() {
    const series = this.#largeSeries;
    await series.moveOn(series.current);
    const random = new Random(this.#seed, series.current);
    for (const client of this.#clients) {
      const message = newMessage(series.current, series, random);
      this.#callers.add(recordAppend(this.history, message, client.append(message), () => false));
    }
    await chunkSent(this.#proxies, LARGE_CHUNK_BYTES);
  }

  /** Waits until this replica answers an append with a refusal that says the store is away. */
  isRefusedBy(replica) {
    return this.#probeUntil(`${replica.address} refuses appends`, replica, (error) =>
      isRefusal(error, "STORE_UNAVAILABLE", "OUTCOME_UNKNOWN"),
    );
  }

  isStoredBy(replica) {
    return this.#probeUntil(`${replica.address} stores appends`, replica, (error) => !error);
  }

  /** Makes keyless appends to the room of the latest large bodies, until one's error, or lack of one, is `wanted`. */
  #probeUntil(what, { chat }, wanted) {
    const probe = async () => {
      const message = newMessage(this.#largeSeries.current, { bodySizes: [16] }, this.#probeRandom);
      return wanted(await recordAppend(this.history, message, chat.append(message, soon()), isOutage));
    };
    return this.#callers.until(what, () => this.#callers.guard(probe()));
  }

  /** Stops the actors, and adds to the history what every replica now holds. */
  async finish() {
    await this.#callers.stop();
    const names = [...this.#series, this.#largeSeries].flatMap((series) => series.names);
    await pLimit(ROOMS_READ_AT_ONCE).map(names, (room) => this.#readOut(room));
    const { reads, rooms } = this.history;
    for (const member of [...MOVERS, ...INBOXES]) {
      for await (const { room } of this.#readers[0].listInbox({ member })) rooms[room].inboxes.push(member);
    }
    const lengths = Object.values(rooms).reduce((sum, { log }) => sum + log.length, 0);
    const readBy = (member) =>
      reads.filter(({ reader }) => reader === member).reduce((sum, { seen }) => sum + seen.length, 0);
    await this.#callers.until("the inboxes catch up", () =>
      INBOXES.every((member) => readBy(member) >= lengths),
    );
  }

  async #readOut(room) {
    const { history } = this;
    const [client, other] = this.#readers;
    // As the room's last write, this also settles any append that was left without an answer.
    const { bodyBytes } = await client.closeRoom({ room });
    const log = [];
    for await (const { seq, body } of client.history({ room })) {
      log.push({ seq, id: idOf(body), bytes: body.length });
    }
    const members = [];
    for await (const { member } of other.listMembers({ room })) members.push(member);
    const { problems } = await other.auditRoom({ room });
    history.rooms[room] = { log, bodyBytes, members, inboxes: [], problems };
    const see = history.reading("the other replica", room, 0, true);
    for await (const message of other.history({ room })) see(message);
    for (const replica of this.#replicas) {
      for (const member of ACKERS) {
        const stale = { deliveredSeq: 0, readSeq: 0 };
        await until("a cursor is read", () =>
          recordAck(history, replica, room, member, stale).then(() => true),
        );
      }
    }
  }

  async #followInbox(client, member) {
    const seeIn = new Map();
    for await (const { type, room, ...message } of client.inbox({ member })) {
      if (type !== "message") continue;
      if (!seeIn.has(room)) seeIn.set(room, this.history.reading(member, room, 0, true));
      seeIn.get(room)(message);
    }
  }
}
