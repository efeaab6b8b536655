import { join } from "node:path";
import { ChatClient } from "postroom";
import { startReplica as startReplicaService } from "../../cluster/support.js";
import { startService } from "../../support/service.js";
import { appendRound, drive } from "../measure.js";
import { startDatabase } from "./postgres.js";

export function chatClient(scope, address) {
  const chat = new ChatClient({ address });
  scope.defer(() => chat.close());
  return chat;
}

/** Embedded chat-store with the shipped conf, through the public client. */
export async function startPostroom(scope, { rows, ...options } = {}) {
  const service = await startService(scope, "chat-store", rows, options);
  return { ...callsTo(scope, service), dir: service.rows.store_root };
}

/** The same on PostgreSQL. Its `dir` has the tables and their indexes, and not the WAL. */
export async function startReplica(scope, database, rows) {
  const service = await startReplicaService(scope, database.url, rows);
  return { ...callsTo(scope, service), database, dir: join(database.primary.dataDir, "base") };
}

export const BACK_ENDS = {
  embedded: startPostroom,
  PostgreSQL: async (scope, { rows } = {}) => startReplica(scope, await startDatabase(scope), rows),
};

/** A row of a table for each back end. */
export const onBothStores = (title, run) =>
  Object.keys(BACK_ENDS).map((backEnd) => ({
    title: `${title}, ${backEnd}`,
    run: (scope, plan) => run(scope, plan, backEnd),
  }));

function callsTo(scope, service) {
  const chat = chatClient(scope, service.address);
  const append = (room, body) => chat.append({ room, kind: 1, sender: "alice", body });
  return {
    service,
    chat,
    children: [service.child],
    open: (rooms) => drive({ inFlight: 100, count: rooms.length }, (n) => chat.openRoom({ room: rooms[n] })),
    fill: (rooms, count) => appendRound(append, rooms, count),
    append,
    ack: (receipt) => chat.ack(receipt),
    join: (room, member) => chat.joinRoom({ room, member }),
    deliveredSeq: async ({ room, member }) => (await chat.ack({ room, member })).cursor.deliveredSeq,
    newest: async (room, limit) =>
      (await chat.fetch({ room, limit, newestFirst: true })).messages.map(({ body }) => body),
    async history(room) {
      const bodies = [];
      for await (const { body } of chat.history({ room })) bodies.push(body);
      return bodies;
    },
    async drain(group, take) {
      for await (const event of chat.consume({ group })) {
        if (event.type === "caught_up") break;
        take(event.room, event.body);
      }
    },
    async uncommitted(group) {
      for await (const { name, lag } of chat.listGroups()) if (name === group) return lag;
    },
    async read(room, _count, member = "bob") {
      const returning = new ChatClient({ address: service.address });
      const bodies = [];
      for await (const event of returning.subscribe({ room, member })) {
        if (event.type === "caught_up") break;
        bodies.push(event.body);
      }
      await returning.close();
      return bodies;
    },
  };
}
