import { ChatClient } from "postroom";
import { startService } from "../../support/service.js";
import { drive } from "../measure.js";
import { startBrokers } from "./jetstream.js";

export function chatClient(scope, address) {
  const chat = new ChatClient({ address });
  scope.defer(() => chat.close());
  return chat;
}

/** chat-store with the shipped conf, through the public client. */
export async function startPostroom(
  scope,
  { onJetStream = false, copies = 1, bin, shards = 1, rows, ...options } = {},
) {
  const brokers = onJetStream ? await startBrokers(scope, { copies, bin }) : [];
  const [broker] = brokers;
  const service = await startService(
    scope,
    "chat-store",
    { ...(broker && { store: "jetstream", nats_url: broker.url, nats_replicas: copies, shards }), ...rows },
    options,
  );
  const chat = chatClient(scope, service.address);
  return {
    service,
    chat,
    children: [service, ...brokers].map(({ child }) => child),
    dir: broker?.storeDir ?? service.rows.store_root,
    open: (rooms) => drive({ inFlight: 100, count: rooms.length }, (n) => chat.openRoom({ room: rooms[n] })),
    append: (room, body) => chat.append({ room, kind: 1, sender: "alice", body }),
    ack: (receipt) => chat.ack(receipt),
    readSeq: async ({ room, member }) => (await chat.ack({ room, member })).cursor.readSeq,
    newest: async (room, limit) =>
      (await chat.fetch({ room, limit, newestFirst: true })).messages.map(({ body }) => body),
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
