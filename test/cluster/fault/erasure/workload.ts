import { ChatClient } from "@postroom/client";
import { fetchAll } from "../../../chat/support.js";
import { until } from "../../support.js";
import { Callers, PERSISTENT } from "../callers.js";
import { Random } from "../random.js";
import {
  compactor,
  destroyer,
  FOLLOWER,
  leaver,
  open,
  PREFIX,
  ROOMS,
  reader,
  send,
  trimmer,
  writer,
} from "./actors.js";
import { ErasureHistory, undeleted } from "./history.js";

const GROUP = "indexer";

/** Rooms that are trimmed, erased from and destroyed while an inbox and a group of workers follow them. */
export class ErasureWorkload {
  history = new ErasureHistory();
  #seed;
  #replicas;
  #cluster;
  /** Each starts on a replica of its own. */
  #clients;
  #callers;

  constructor(scope, seed, { chats: replicas, cluster }) {
    this.#cluster = cluster;
    this.#seed = seed;
    this.#replicas = replicas;
    const addresses = replicas.map(({ address }) => address);
    this.#clients = [addresses, addresses.toReversed()].map(
      (address) => new ChatClient({ address, ...PERSISTENT }),
    );
    scope.defer(() => Promise.all(this.#clients.map((client) => client.close())));
    this.#callers = new Callers(scope);
  }

  async start() {
    const { history } = this;
    const [first, second] = this.#clients;
    await Promise.all(ROOMS.map((room) => open({ history, client: first }, room)));
    this.#follow(FOLLOWER, second.inbox({ member: FOLLOWER }), history.following(FOLLOWER, "inbox"));
    const toGroup = history.following(GROUP, "group");
    for (const [index, client] of this.#clients.entries()) {
      this.#follow(GROUP, client.consume({ group: GROUP, prefix: PREFIX }), (event) => toGroup(event, index));
      for (const actor of [
        writer,
        reader,
        trimmer,
        ...(client === first ? [destroyer] : [leaver, compactor]),
      ]) {
        const random = new Random(this.#seed, `erasure ${actor.name} ${index}`);
        this.#callers.repeat(actor({ history, replicas: this.#replicas, random, client }), actor.name);
      }
    }
  }

  /** Waits for a trim and a destroy that began after this call, and for each follower to hear from every room. */
  async progress() {
    const { removals, followers } = this.history;
    const now = this.history.tick();
    const wasDone = (wanted) => removals.some(({ how, start }) => how === wanted && start > now);
    await this.#callers.until("trims and destroys go on", () => wasDone("trim") && wasDone("destroy"));
    for (const [name, { events }] of Object.entries(followers)) {
      const hasNews = (room) => events.findLast((event) => event.room === room)?.at > now;
      await this.#callers.until(`${name} hears from every room`, () => ROOMS.every(hasNews));
    }
  }

  /** Stops the actors, lets the followers catch up, and adds to the history what every replica now holds. */
  async finish() {
    await this.#callers.stop();
    const { history } = this;
    // A follower that has a room's last message has been told of all that went before it.
    const last = await Promise.all(
      ROOMS.map((room) => send({ history, client: this.#clients[0] }, room, "alice")),
    );
    await this.#callers.until("the inbox and the workers catch up", () =>
      Object.values(history.followers).every(({ events }) =>
        last.every((sent) => events.some(({ id }) => id === sent.id)),
      ),
    );
    for (const { chat } of this.#replicas) {
      for (const room of ROOMS)
        history.ends.push(await until(`${room} is read`, () => this.#readOut(chat, room)));
    }
    await this.#clients[0].compact();
    await this.#readTable();
  }

  /** A destroyed room's rows have no name, so each body is traced to the room that it was sent to. */
  async #readTable() {
    const roomOf = new Map(this.history.appends.map(({ id, room }) => [id, room]));
    const bodies = await this.#cluster.primary.query(
      "select body from postroom.messages where length(body) < 32",
    );
    for (const id of bodies.map(({ body }) => body.toString()))
      if (roomOf.has(id)) this.history.rows.push({ room: roomOf.get(id), id });
  }

  async #readOut(chat, room) {
    const start = this.history.tick();
    const { firstSeq } = (await chat.getRoom({ room })).room;
    const { problems } = await chat.auditRoom({ room });
    return { room, start, firstSeq, problems, messages: undeleted(await fetchAll(chat, room)) };
  }

  #follow(who, events, record) {
    const loop = async () => {
      for await (const event of events) record(event);
    };
    this.#callers.guard(loop(), who);
  }
}
